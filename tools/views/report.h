/* A totals, for people and as JSON. */
#ifndef TOOLS_VIEWS_REPORT_H
#define TOOLS_VIEWS_REPORT_H

#include "tools/analysis/callers.h"

#include <stdio.h>

struct report_layout {
    size_t top; /* rows in each table */
    enum caller_order order;
    bool stacks; /* a whole stack for each call site */
};

void report_print_text(const struct totals *totals, struct report_layout layout, FILE *stream);
void report_print_json(const struct totals *totals, FILE *stream);

#endif
