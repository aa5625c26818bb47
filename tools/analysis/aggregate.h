/* How repeatable some runs are, and if they differ, why that may be. */
#ifndef TOOLS_ANALYSIS_AGGREGATE_H
#define TOOLS_ANALYSIS_AGGREGATE_H

#include "tools/analysis/alignment.h"
#include "tools/analysis/conditions.h"

struct aggregate {
    struct summary summary;
    struct alignment alignment;
    const struct summary_row **regions; /* from the largest self count */
    size_t region_count;
    struct condition_changes changes; /* from the first run to some other */
    struct warnings suggestions;      /* none if the runs are identical */
    /* Every interval is at ±0 and every size agrees. Addresses alone are no noise. */
    bool noiseless;
    bool functions_differ; /* in their self counts, which may cancel within an interval */
};

/* The runs must have one counter. */
struct aggregate aggregate_build(struct run *const *runs, size_t run_count, struct filter filter,
                                 size_t noisiest_wanted);
void aggregate_free(struct aggregate *aggregate);

#endif
