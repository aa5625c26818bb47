/* The schedule of runs that took turns. Nothing is added for other runs. */
#ifndef TOOLS_VIEWS_SCHEDULE_H
#define TOOLS_VIEWS_SCHEDULE_H

#include "tools/analysis/summary.h"
#include "tools/render/document.h"

void schedule_view_add(const struct document *document, const struct run *run);

/* The range of each figure over the runs. `key` is the JSON member's, and `label` is for people. */
void schedule_view_add_ranges(const struct document *document, const struct summary *summary,
                              const char *key, const char *label);

#endif
