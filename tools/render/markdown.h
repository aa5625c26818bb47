#ifndef TOOLS_RENDER_MARKDOWN_H
#define TOOLS_RENDER_MARKDOWN_H

#include <stdio.h>

/* Any bytes, as text that Markdown shows as it is: on one line, and never as markup, a table's
 * edge or a mention. */
void markdown_print_text(FILE *stream, const char *text);

#endif
