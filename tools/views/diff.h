/* A diff and its gate's verdict. A gate with no limits is not shown. */
#ifndef TOOLS_VIEWS_DIFF_H
#define TOOLS_VIEWS_DIFF_H

#include "tools/analysis/gate.h"

#include <stdio.h>

void diff_print_text(const struct diff *diff, const struct gate *gate, size_t top, FILE *stream);
void diff_print_markdown(const struct diff *diff, const struct gate *gate, size_t top,
                         FILE *stream);
void diff_print_json(const struct diff *diff, const struct gate *gate, FILE *stream);

/* "region 'parse' grew by 412 instructions (+0.30%), above the limit of 0.1%". The catalog's. */
const char *diff_breach_text(const struct diff *diff, const struct breach *breach);

#endif
