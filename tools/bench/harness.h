/* A harness of benchmarks or tests. A file in this folder describes one and names it in
 * REGISTER_HARNESS.
 *
 * `detshim bench` has the harness list a program's benchmarks, outside the shim. It then runs the
 * program once for each, with a plan that tells the shim which part to measure. */
#ifndef TOOLS_BENCH_HARNESS_H
#define TOOLS_BENCH_HARNESS_H

#include "shim/common/benchmark_plan.h"
#include "tools/bench/suite.h"

#define CAVEAT_OF_SET_UP "with set-up"
#define ADVICE_ON_REPEATS "it runs alone in its process, and more than once unless --warmup is 0"

/* One start of a benchmark's program under the shim. */
struct attempt {
    struct words words;
    struct words variables;     /* NAME=VALUE; the program sees them whatever is defused */
    struct benchmark_plan plan; /* starts with one measured pass of one iteration */
    const char *advice;         /* for a failure, or NULL */

    /* How it went. */
    int32_t status;
    char *output;        /* stdout and stderr */
    bool reached_pass;   /* the one that was to be measured */
    uint64_t iterations; /* 0 if the plan's functions were not called as it says */
};

enum review {
    REVIEW_AS_IT_SEEMS, /* from the status and the iterations */
    REVIEW_FAILED,
    REVIEW_SKIPPED,
    REVIEW_AGAIN, /* with the changes that were made to the attempt */
};

struct harness {
    const char *name;  /* for --harness */
    uint32_t position; /* the lowest that recognises a program takes it */
    bool builds;       /* it lists by adding other harnesses' programs */
    bool (*recognises)(const struct program *program);
    /* Adds the benchmarks that the command line selects. False if it has said why it cannot. If it
     * is NULL, the program runs once, and each region that it makes is a benchmark. */
    bool (*list)(struct suite *suite, struct program *program);
    void (*prepare)(const struct suite *suite, const struct benchmark *benchmark,
                    struct attempt *attempt);
    enum review (*review)(struct attempt *attempt); /* may be NULL */
};

/* Sorted by position. */
extern const struct harness **harnesses;
extern size_t harness_count;

void harness_register(const struct harness *harness);
/* Of all. Free the text. */
char *harness_names(const char *separator);

#define REGISTER_HARNESS(harness)                                                                  \
    __attribute__((constructor(101))) static void register_##harness(void)                         \
    {                                                                                              \
        harness_register(&(harness));                                                              \
    }

/* Whether the program is a binary with those bytes in it, as a symbol or a text. */
bool harness_finds_in(const struct program *program, const char *text);

/* The program's command line without its arguments, unless it is a wrapper. */
struct words harness_bare_command(const struct program *program);

/* A regular expression that matches the text, in POSIX's, ECMAScript's and Rust's syntax. Free it.
 */
char *harness_quote_pattern(struct span text);

#endif
