/* The benchmarks of a run that `detshim bench` made: the regions that have iterations. */
#ifndef TOOLS_ANALYSIS_BENCHMARKS_H
#define TOOLS_ANALYSIS_BENCHMARKS_H

#include "tools/analysis/regions.h"
#include "tools/reader/trace/run.h"

/* Then most of its total is the harness's own work. */
static inline bool run_is_suite(const struct run *run)
{
    return *run_fact(run, TRACE_FACT_HARNESS);
}

/* Those of all the passes that the image measured. */
uint64_t benchmarks_iterations_in(const struct image *image);

/* After a walk: gives the benchmarks that it met their iterations, and returns them in the order of
 * the suite. Free the array. */
struct region **benchmarks_find(const struct run *run, struct region_table *regions, size_t *count);

#endif
