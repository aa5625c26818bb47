/* What DETSHIM_EVENTS counted in a region. */
#ifndef TOOLS_ANALYSIS_REGION_EVENTS_H
#define TOOLS_ANALYSIS_REGION_EVENTS_H

#include "tools/analysis/regions.h"
#include "tools/analysis/topdown.h"
#include "tools/reader/trace/run.h"

enum { MAX_EVENT_COLUMNS = (TRACE_MAX_EVENTS - 1) / TRACE_EVENT_STRIDE };

/* The events that a run's markers carry. */
struct event_columns {
    const char *names[MAX_EVENT_COLUMNS];
    size_t count;
    size_t named_count; /* the rest are TopDown's */
    enum topdown_method topdown_method;
    bool mixed; /* processes differ in their events, so no sum means anything and all is zero */
};

struct event_columns event_columns_of(const struct run *run);

struct region_event {
    uint64_t count; /* over the stretches that were not dropped */
    uint64_t stretches;
    uint64_t dropped;
    bool known; /* some stretch was kept */
    bool whole; /* no stretch or call is missing */
};

struct region_event region_event_at(const struct region *region, size_t column);

struct region_topdown {
    struct region_event slots; /* for its stretches; `known` says whether there are shares */
    struct topdown_shares shares;
    bool too_short;
};

struct region_topdown region_topdown_of(const struct event_columns *columns,
                                        const struct region *region);

#endif
