/* What `detshim annotate` shows: source, with each line's count or its change. */
#ifndef TOOLS_VIEWS_ANNOTATE_H
#define TOOLS_VIEWS_ANNOTATE_H

#include "tools/analysis/annotation.h"
#include "tools/views/view.h"

struct annotate_view {
    const struct annotation *annotation;
    const struct run *runs[SIDES]; /* no base for a single run */
    const struct filter *filter;
    const struct warnings *warnings;
    bool exact;
    bool complete;
    uint64_t total;            /* of which a single run's lines are shares */
    uint32_t context;          /* lines of source around each that is shown */
    bool changes_only;         /* lines whose count is the same are only context */
    const char *source_folder; /* may be NULL */
};

bool annotate_show(const struct annotate_view *view, struct view_request request);

#endif
