/* The HTML back end. It gathers JSON, which the scripts in tools/page/ draw, so that a page can
 * sort and filter thousands of rows. Texts may hold any bytes. */
#ifndef TOOLS_RENDER_HTML_H
#define TOOLS_RENDER_HTML_H

#include "tools/render/table.h"

/* A printable string. */
json_t *html_text(const char *text);
/* The same, or [short form, whole] for a long C++ or Rust name. */
json_t *html_symbol(const char *symbol);

/* Appends {tone, label, text} to the list of that name, and returns it. */
json_t *html_add_item(json_t *data, const char *list, enum style style, const char *label,
                      const char *text);
void html_add_table(json_t *data, const struct table *table);

#endif
