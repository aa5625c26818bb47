/* The pages that --html writes. */
#ifndef TOOLS_VIEWS_PAGES_H
#define TOOLS_VIEWS_PAGES_H

#include "tools/analysis/aggregate.h"
#include "tools/analysis/gate.h"

/* Each does nothing if the path is NULL. On failure it prints one line and returns false. */
bool page_write_report(const char *path, const struct totals *totals);
bool page_write_diff(const char *path, const struct diff *diff, const struct gate *gate);
bool page_write_aggregate(const char *path, const struct aggregate *aggregate);

#endif
