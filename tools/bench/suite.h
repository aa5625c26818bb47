/* The benchmarks that a command stands for, and the programs that hold them. */
#ifndef TOOLS_BENCH_SUITE_H
#define TOOLS_BENCH_SUITE_H

#include "tools/bench/words.h"
#include "tools/launch/environment.h"

#include <stdint.h>

struct program {
    const struct harness *harness;
    char *path;
    struct words words;
    bool is_wrapper;        /* its harness was named and not recognised, so all its words matter */
    char *folder;           /* to start in; NULL for this process's */
    char *title;            /* tells its benchmarks from other programs' namesakes */
    struct words variables; /* NAME=VALUE; what it needs beyond the user's environment */
};

struct benchmark {
    const struct program *program;
    char *name;     /* the harness's own */
    char *row_name; /* the same, unless several programs have it */
    char *selector; /* for the harness to find it by; may be NULL */
};

/* Starts zeroed but for the first three fields. */
struct suite {
    const struct harness *named_harness; /* by the user, or NULL */
    uint64_t iterations;
    uint64_t warm_passes;

    struct words command;
    char *scratch; /* a folder that lasts as long as the suite */
    struct program **programs;
    size_t program_count;
    struct benchmark *benchmarks;
    size_t benchmark_count;
};

void suite_free(struct suite *suite);

void suite_add_benchmark(struct suite *suite, const struct program *program, const char *name,
                         const char *selector);

/* Sets each NAME=VALUE. */
void suite_set_variables(struct environment *environment, const struct words *variables);

/* A new, empty file without a name, and all that has been written to it. The second closes it. */
int32_t suite_open_capture(const struct suite *suite);
char *suite_take_capture(int32_t file, size_t *size);

/* Prints the end of a program's output on stderr. */
void suite_show_output(const char *output);

#endif
