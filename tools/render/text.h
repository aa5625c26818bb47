/* Tables as text, in columns that line up and lines that fit the terminal. */
#ifndef TOOLS_RENDER_TEXT_H
#define TOOLS_RENDER_TEXT_H

#include "tools/render/table.h"

/* Prints nothing if there are no rows. Frees the table. */
void table_print(struct table *table, FILE *stream);

#endif
