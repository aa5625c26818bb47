/* The part of a report that comes from DETSHIM_EVENTS. A run without it gets nothing. */
#ifndef TOOLS_VIEWS_REGION_EVENTS_H
#define TOOLS_VIEWS_REGION_EVENTS_H

#include "tools/analysis/region_events.h"
#include "tools/analysis/totals.h"
#include "tools/render/document.h"

/* Sets `events`, `calls_without_events` and, if it was recorded, `topdown`. */
void region_events_to_json(json_t *object, const struct event_columns *columns,
                           const struct region *region);

/* Tables of the costliest regions. */
void region_events_print(const struct totals *totals, const struct document *document);

#endif
