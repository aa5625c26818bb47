/* What `detshim bench` shows: a row for each benchmark. */
#ifndef TOOLS_VIEWS_BENCHMARKS_H
#define TOOLS_VIEWS_BENCHMARKS_H

#include "tools/views/view.h"

/* The table. `series` is NULL, or has the runs of which the totals are the first. */
void benchmarks_add_table(const struct document *document, const struct totals *totals,
                          const struct summary *series);

/* In text. */
void benchmarks_show(const struct summary *series, FILE *stream);

#endif
