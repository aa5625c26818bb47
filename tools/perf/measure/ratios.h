/* What follows from the counts: CPI, miss ratios and events per thousand instructions. */
#ifndef TOOLS_PERF_MEASURE_RATIOS_H
#define TOOLS_PERF_MEASURE_RATIOS_H

#include "tools/perf/measure/plan.h"
#include "tools/perf/measure/reading.h"

struct ratio {
    const char *name;  /* in JSON and CSV */
    const char *label; /* follows the value, for people */
    double value;      /* a percentage where the label starts with % */
    bool together;     /* both events were counted over the same time */
};

/* Puts the two events of each ratio into one group, unless the user has grouped either. */
void ratios_group(struct count_plan *plan);

bool ratios_is_instructions(const struct event_spec *event);

/* `readings` has an entry for each event of the plan. Both are false if the event at `index` has
 * no such ratio, or a count that it needs is missing. */
bool ratios_own(const struct count_plan *plan, const struct reading *readings, size_t index,
                struct ratio *ratio);
bool ratios_per_thousand_instructions(const struct count_plan *plan, const struct reading *readings,
                                      size_t index, struct ratio *ratio);

#endif
