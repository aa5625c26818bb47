/* The frame of a page that is one file and uses no network. */
#ifndef TOOLS_PAGE_HTML_H
#define TOOLS_PAGE_HTML_H

#include <jansson.h>
#include <stdio.h>

/* Everything up to the body, with page.css. The title may hold any bytes. */
void html_print_start(FILE *stream, const char *title);
/* Any bytes, as the text of an element or of a quoted attribute. */
void html_print_text(FILE *stream, const char *text);
/* A whole page, which the scripts in this folder draw from the data, which it releases. */
void html_print_scripted_page(FILE *stream, json_t *data);

#endif
