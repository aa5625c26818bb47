/* Finding the causes that keep a run from being complete or exact; see causes.h. */
#ifndef TOOLS_ANALYSIS_AUDIT_H
#define TOOLS_ANALYSIS_AUDIT_H

#include "tools/analysis/causes.h"
#include "tools/analysis/filter.h"
#include "tools/base/number_map.h"

struct audit {
    const struct run *run;
    const struct filter *filter;
    struct number_map images;    /* their keys */
    struct number_map unstarted; /* the keys of the run's notices */
    struct number_map execs;     /* the keys of the threads whose exec was followed */
    struct number_map reaped;    /* pids */
    struct number_map flags;     /* by thread, the interval flags that it has causes for */
    struct subjects untranslated;
    struct causes causes;
};

struct audit audit_start(const struct run *run, const struct filter *filter);
/* For an event with a flagged interval, or with no interval. */
void audit_event(struct audit *audit, const struct thread *thread, const struct event *event);
/* After the last record. Adds their warnings, and the shim's own. Free the items. */
struct causes audit_finish(struct audit *audit, struct warnings *warnings);

#endif
