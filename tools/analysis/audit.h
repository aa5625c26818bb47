/* Whether a run can be trusted: it decides `exact` and `complete`, and gives the warnings. */
#ifndef TOOLS_ANALYSIS_AUDIT_H
#define TOOLS_ANALYSIS_AUDIT_H

#include "tools/analysis/filter.h"
#include "tools/analysis/regions.h"
#include "tools/reader/trace/run.h"

enum { INTERVAL_FLAG_BITS = 32 };

struct audit {
    const struct run *run;
    const struct filter *filter;
    struct region_table *regions;
    struct number_map images;             /* their keys */
    struct number_map unstarted;          /* the keys of the run's notices */
    struct number_map execs;              /* the keys of the threads whose exec was followed */
    bool allocator_used;                  /* set by the caller */
    uint64_t flagged[INTERVAL_FLAG_BITS]; /* intervals, by the flag's bit */
    struct subjects untranslated;
    struct subjects unfollowed;
    struct subjects untraced;
    struct subjects lost_children;

    /* Set by audit_finish. */
    bool exact;
    bool complete;
    struct warnings warnings;
};

struct audit audit_start(const struct run *run, const struct filter *filter,
                         struct region_table *regions);
/* For an event with a flagged interval, or with no interval. */
void audit_event(struct audit *audit, const struct thread *thread, const struct event *event);
/* After the last record. Frees all but the warnings. */
void audit_finish(struct audit *audit, uint64_t flagged_intervals);

#endif
