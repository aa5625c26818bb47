/* One run of a program under a plan. */
#ifndef TOOLS_PERF_MEASURE_MEASURE_H
#define TOOLS_PERF_MEASURE_MEASURE_H

#include "tools/analysis/topdown.h"
#include "tools/base/warnings.h"
#include "tools/launch/child.h"
#include "tools/perf/measure/plan.h"
#include "tools/perf/measure/reading.h"

/* The totals at one moment, an entry for each event of the plan. */
struct snapshot {
    uint64_t time; /* nanoseconds since the program started */
    struct reading *readings;
};

struct measurement {
    /* Set by the caller. */
    struct count_plan plan;
    struct child_request request;
    uint64_t interval; /* nanoseconds between snapshots; 0 for none */
    bool keeps_snapshots;
    void (*on_interval)(const struct measurement *measurement, const struct snapshot *earlier,
                        const struct snapshot *later, void *context); /* may be NULL */
    void *context;

    struct child child;
    struct snapshot total;
    struct snapshot *snapshots; /* from the start, at which all is zero, to the end */
    size_t snapshot_count;
    bool includes_translator; /* its work is in every other event */
    struct warnings warnings;
};

/* False, after a message, if the program could not be started. `child.outcome.status` is set either
 * way. */
bool measurement_run(struct measurement *measurement);
void measurement_free(struct measurement *measurement);

/* The readings of one interval, or since the start if `earlier` is NULL. Free them. */
struct reading *snapshots_difference(const struct count_plan *plan, const struct snapshot *earlier,
                                     const struct snapshot *later);

/* Whether there is a number to show: the event is supported and had a counter. */
bool measurement_has_count(const struct count_plan *plan, const struct reading *readings,
                           size_t index);

/* NULL on success, else why there are no shares. */
const char *measurement_topdown(const struct count_plan *plan, const struct reading *readings,
                                struct topdown_shares *shares);

#endif
