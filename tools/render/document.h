/* A command's result on its way to one format. A view adds facts, remarks and tables without
 * regard to the format, and each back end shows those that it has a form for. Texts may hold any
 * bytes. */
#ifndef TOOLS_RENDER_DOCUMENT_H
#define TOOLS_RENDER_DOCUMENT_H

#include "tools/render/table.h"

struct document {
    enum output_format format;
    FILE *stream; /* text, Markdown and CSV are written as they are added */
    size_t top;   /* the most rows in a table */
    json_t *data; /* JSON gathers here, and so does the data from which a page's script draws */
};

/* A line of the heading, such as the counter. One with an empty text is left out. */
void document_fact(const struct document *document, enum style style, const char *label,
                   const char *format, ...) __attribute__((format(printf, 4, 5)));
/* A sentence after a label, such as "warning". Returns its object in a page, else NULL. */
json_t *document_remark(const struct document *document, enum style style, const char *label,
                        const char *format, ...) __attribute__((format(printf, 4, 5)));
/* A headline figure, which only a page shows. */
void document_card(const struct document *document, enum style style, const char *label,
                   const char *figure, const char *note_format, ...)
    __attribute__((format(printf, 5, 6)));
/* A blank line in text and Markdown. */
void document_break(const struct document *document);

struct table table_start(const struct document *document, const char *title, const char *key,
                         const struct column *columns, size_t column_count, size_t rows_in_all);
#define TABLE_IN(document, title, key, columns, rows_in_all)                                       \
    table_start((document), (title), (key), COLUMNS_OF(columns), (rows_in_all))
/* Adds the table to its document, with a line about any rows that were left out, and frees it.
 * People are not shown a table without rows, nor a column with nothing in it. */
void table_finish(struct table *table);

#endif
