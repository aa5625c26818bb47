/* An aggregate, for people and as JSON. */
#ifndef TOOLS_VIEWS_AGGREGATE_H
#define TOOLS_VIEWS_AGGREGATE_H

#include "tools/analysis/aggregate.h"

#include <stdio.h>

void aggregate_print_text(const struct aggregate *aggregate, size_t top, FILE *stream);
void aggregate_print_json(const struct aggregate *aggregate, FILE *stream);

/* The texts last as long as the catalog. */
/* "in `typeck`, between malloc at a.c:10 and free". */
const char *aggregate_place_text(const struct interval_place *place);
/* "the sizes differ: 16 bytes in run 1, 24 in run 3". */
const char *aggregate_difference_text(const struct difference *difference);

#endif
