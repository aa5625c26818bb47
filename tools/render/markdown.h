#ifndef TOOLS_RENDER_MARKDOWN_H
#define TOOLS_RENDER_MARKDOWN_H

#include "tools/render/table.h"

/* The markup, then any bytes as text that Markdown shows as it is: on one line, and never as
 * markup, a table's edge or a mention. */
void markdown_print_line(FILE *stream, const char *text, const char *markup_format, ...)
    __attribute__((format(printf, 3, 4)));
void markdown_print_table(const struct table *table, FILE *stream);

#endif
