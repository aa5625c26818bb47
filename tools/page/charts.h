/* The data of a page's charts. */
#ifndef TOOLS_PAGE_CHARTS_H
#define TOOLS_PAGE_CHARTS_H

#include "tools/analysis/alignment.h"
#include "tools/analysis/flame.h"

#include <jansson.h>

/* A flame graph and a timeline. */
void charts_add_run(json_t *data, const struct totals *totals);
/* A differential flame graph. */
void charts_add_diff(json_t *data, const struct diff *diff);
void charts_add_histogram(json_t *data, const struct alignment *alignment);

#endif
