/* What changed between two sets of runs. Rows are matched by name, never by address or line. */
#ifndef TOOLS_ANALYSIS_DIFF_H
#define TOOLS_ANALYSIS_DIFF_H

#include "tools/analysis/profile_diff.h"

struct diff {
    struct summary sides[SIDES];
    struct change total; /* only MEASURE_COUNT */
    struct changes regions;
    struct changes allocator;
    struct changes callers;
    struct change heap[HEAP_FIGURES];
    struct changes leaks;
    struct profile_diff profile;
    struct warnings warnings;
    struct warnings suggestions; /* what else than the user's change may have moved the counts */
    bool one_build;              /* both sides ran the same programs and libraries */
    /* Why the sides cannot be judged against each other, or NULL. The catalog's. */
    const char *unfit_for_gate;
};

/* Which of the heap's rows the change is, or HEAP_FIGURES. */
static inline enum heap_figure diff_heap_figure(const struct diff *diff,
                                                const struct change *change)
{
    enum heap_figure figure = HEAP_PEAK;
    while (figure < HEAP_FIGURES && change != &diff->heap[figure])
        figure++;
    return figure;
}

/* Names the run whose count is farthest from its side's median, for a row that both sides have. The
 * text is the catalog's. */
const char *diff_describe_outlier(const struct diff *diff, const struct change *change);

/* The first `base_count` runs are the base and the rest the new. They must have one counter. */
struct diff diff_build(struct run *const *runs, size_t base_count, size_t run_count,
                       struct filter filter);
void diff_free(struct diff *diff);

#endif
