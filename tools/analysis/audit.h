/* Whether a run can be trusted: it decides a totals's `exact` and `complete`, and its warnings. */
#ifndef TOOLS_ANALYSIS_AUDIT_H
#define TOOLS_ANALYSIS_AUDIT_H

#include "tools/analysis/totals.h"

enum { INTERVAL_FLAG_BITS = 32 };

struct audit {
    const struct run *run;
    struct number_map images;             /* their keys */
    struct number_map unstarted;          /* the keys of the run's notices */
    struct number_map execs;              /* the keys of the threads whose exec was followed */
    bool allocator_used;                  /* set by the caller */
    uint64_t flagged[INTERVAL_FLAG_BITS]; /* intervals, by the flag's bit */
    struct subjects untranslated;
    struct subjects unfollowed;
    struct subjects untraced;
    struct subjects lost_children;
};

struct audit audit_start(const struct run *run);
/* For an event with a flagged interval, or with no interval. */
void audit_event(struct audit *audit, const struct thread *thread, const struct event *event);
/* After the last record. Frees the audit. */
void audit_finish(struct audit *audit, struct totals *totals);

#endif
