/* CSV after RFC 4180, in UTF-8, with one line to a row. */
#ifndef TOOLS_RENDER_CSV_H
#define TOOLS_RENDER_CSV_H

#include "tools/render/table.h"

/* Any bytes as a quoted field, or nothing for an empty text. Free it. */
char *csv_field(const char *text);
/* A column with a key must hold texts, or cells of one number. */
void csv_print_table(const struct table *table, FILE *stream);

#endif
