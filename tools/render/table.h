/* Tables whose columns line up and whose lines fit the terminal. */
#ifndef TOOLS_RENDER_TABLE_H
#define TOOLS_RENDER_TABLE_H

#include "tools/render/terminal.h"

#include <stdint.h>

enum column_kind {
    COLUMN_NUMBER, /* to the right, never shortened */
    COLUMN_EXTRA,  /* likewise, but left out if the table cannot fit with it */
    COLUMN_LABEL,  /* to the left, never shortened */
    COLUMN_TEXT,   /* to the left; loses its middle if it must */
    COLUMN_SYMBOL, /* to the left; loses parameters, template arguments and scopes first */
    COLUMN_DETAIL, /* likewise, but left out where there is little room */
};

struct column {
    const char *heading;
    enum column_kind kind;
};

struct table_cell {
    char *text;
    enum style style;
};

struct table {
    const struct column *columns;
    size_t column_count;
    struct table_cell *cells; /* row by row */
    size_t cell_count;
};

#define TABLE_OF(column_array)                                                                     \
    ((struct table){.columns = (column_array),                                                     \
                    .column_count = sizeof(column_array) / sizeof((column_array)[0])})

/* Each adds the next cell, and takes any bytes. */
void table_add(struct table *table, const char *text);
void table_add_number(struct table *table, uint64_t number);
void table_add_format(struct table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void table_style_last(struct table *table, enum style style);

/* Both print the table and free it. A column with nothing in it is left out. */
void table_print(struct table *table, FILE *stream);
void table_print_markdown(struct table *table, FILE *stream);

#endif
