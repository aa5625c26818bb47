/* What `detshim bench` tells the shim about the one benchmark that a process is to measure, in the
 * setting DETSHIM_BENCHMARK.
 *
 * A harness runs a benchmark in passes, each of some iterations. The plan names the harness's
 * functions that frame a pass, and says which passes count. */
#ifndef SHIM_COMMON_BENCHMARK_PLAN_H
#define SHIM_COMMON_BENCHMARK_PLAN_H

#include "shim/common/text.h"

#define BENCHMARK_VARIABLE "DETSHIM_BENCHMARK"

/* What a call of one of the harness's functions means. A function may have several roles. */
enum benchmark_role {
    ROLE_PASS,  /* a pass begins, and ends with the return unless there is a ROLE_TALLY */
    ROLE_BODY,  /* it is measured from the call to the return */
    ROLE_START, /* measuring starts at its return */
    ROLE_STOP,  /* measuring stops at the call */
    /* The pass ends. Its iterations are the second plus the third word that the first argument
     * points at. */
    ROLE_TALLY,
    ROLE_SETTLE,          /* the first call brings the heap into a fixed state */
    ROLE_COUNT_IN_SECOND, /* that argument is replaced with the plan's `iterations` */
    ROLE_COUNT_IN_THIRD,
    BENCHMARK_ROLES,
};

struct benchmark_plan {
    const char *harness;
    const char *command; /* that `detshim bench` was given, in one line; may be NULL */
    const char *caveat;  /* a few words on what else the region holds, or NULL */
    const char *name;    /* of its region; empty if the program makes the regions itself */
    uint64_t run_id;     /* which all the benchmarks of a suite share */
    uint64_t ordinal;    /* in the suite, from 1 */
    uint64_t warm_passes;
    uint64_t measured_passes; /* which follow, or run at once on several threads */
    uint64_t iterations;      /* in each pass */
    uint64_t ends_process;    /* 1 to exit when a pass begins after the measured ones */
    const char *functions[BENCHMARK_ROLES]; /* as in DETSHIM_MARKERS; NULL for none */
};

/* The text's length does not depend on the numbers. */
void benchmark_plan_spell(const struct benchmark_plan *plan, struct text *text);

/* The plan's texts point at what `keep` returns for them. False if it is not a plan. */
bool benchmark_plan_read(const char *spelling, char *(*keep)(const char *text, size_t length),
                         struct benchmark_plan *plan);

#endif
