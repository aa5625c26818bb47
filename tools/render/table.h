/* The one model of a table. A view declares the columns once and adds typed cells, row by row;
 * the document's back end decides how they look.
 *
 *     const struct column columns[] = {{"Mark", COLUMN_SYMBOL, "name"},
 *                                      {"Hits", COLUMN_NUMBER, "calls"}};
 *     struct table table = TABLE_IN(document, "Marks", "marks", columns, mark_count);
 *     for (size_t index = 0; index < table.rows_wanted; index++) {
 *         table_add(&table, marks[index].name);
 *         table_add_number(&table, marks[index].hits);
 *     }
 *     table_finish(&table);
 */
#ifndef TOOLS_RENDER_TABLE_H
#define TOOLS_RENDER_TABLE_H

#include "tools/base/memory.h"
#include "tools/base/numbers.h"
#include "tools/render/json.h"
#include "tools/render/terminal.h"

/* Bits, so that a column can name several. */
enum output_format {
    OUTPUT_TEXT = 1,
    OUTPUT_MARKDOWN = 2,
    OUTPUT_HTML = 4,
    OUTPUT_CSV = 8,
    OUTPUT_JSON = 16,
};

/* How a column gives way where there is little room. */
enum column_kind {
    COLUMN_NUMBER, /* to the right, never shortened */
    COLUMN_EXTRA,  /* likewise, but left out if the table cannot fit with it */
    COLUMN_LABEL,  /* to the left, never shortened; with an empty heading, it holds warnings */
    COLUMN_TEXT,   /* to the left; loses its middle if it must */
    COLUMN_SYMBOL, /* to the left; loses parameters, template arguments and scopes first */
    COLUMN_DETAIL, /* likewise, but left out where there is little room */
};

/* NOLINTNEXTLINE(*.Padding): the fields that declarations most often leave out come last */
struct column {
    const char *heading; /* for people; NULL leaves it out of text, Markdown and HTML */
    enum column_kind kind;
    const char *key;  /* for programs; NULL leaves it out of CSV and JSON */
    uint32_t formats; /* of enum output_format: only these show it; 0 for all */
};

enum cell_type {
    CELL_TEXT,
    CELL_COUNT,        /* a count */
    CELL_FLAG,         /* 1 for yes */
    CELL_SHARE,        /* a part and the whole */
    CELL_MIDPOINT,     /* the least and the most: 4.5, or {min, max} in JSON */
    CELL_NOISE,        /* the least and the most: ±0.5 */
    CELL_CHANGE,       /* the base and the new: +412, or {base, new} in JSON */
    CELL_CHANGE_SHARE, /* the base and the new: +0.30% */
    CELL_VALUE,        /* see table_add_value */
};

struct table_cell {
    enum cell_type type;
    uint64_t numbers[2];
    char *text; /* what text and Markdown show; if it is empty, a page shows nothing either */
    enum style style;
    json_t *value;
};

struct table {
    const struct column *columns;
    size_t column_count;
    enum output_format format;
    const struct document *document;
    const char *title; /* in a page; NULL leaves the table out of it */
    const char *key;   /* in JSON; likewise */
    size_t rows_in_all;
    size_t rows_wanted;       /* by the document: the first so many */
    struct table_cell *cells; /* row by row */
    size_t cell_count;
    json_t *details; /* see table_row_details */
    bool is_sequel;  /* of a table that is already printed, so CSV repeats no keys */
};

#define COLUMNS_OF(array) (array), sizeof(array) / sizeof((array)[0])

/* A table outside any document, for table_print. */
#define TABLE_OF(columns) ((struct table){COLUMNS_OF(columns), OUTPUT_TEXT})
void table_free(struct table *table);

/* Each adds the next cell. Texts may hold any bytes. */
void table_add(struct table *table, const char *text);
void table_add_format(struct table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void table_add_number(struct table *table, uint64_t number);
/* People see nothing for 0, so a column of zeros goes. */
void table_add_unless_zero(struct table *table, uint64_t number);
void table_add_pair(struct table *table, enum cell_type type, uint64_t first, uint64_t second);
/* JSON gets the value, which the table takes over; NULL is null. People get the text, and so does
 * CSV, without quotes, unless the value is null. */
void table_add_value(struct table *table, json_t *value, const char *text);
void table_style_last(struct table *table, enum style style);
/* People see this text in place of the last cell's numbers. */
void table_reword_last(struct table *table, const char *text);

/* After a row's last cell: an object for further fields of its JSON, such as a stack. NULL in
 * every other format. */
json_t *table_row_details(struct table *table);

/* The rest is for the back ends. */
void table_add_to_json(const struct table *table, json_t *items);
bool column_is_shown(const struct column *column, enum output_format format);

static inline bool column_is_numeric(const struct column *column)
{
    return column->kind == COLUMN_NUMBER || column->kind == COLUMN_EXTRA;
}

static inline size_t table_row_count(const struct table *table)
{
    return table->column_count ? table->cell_count / table->column_count : 0;
}

static inline struct table_cell *table_row(const struct table *table, size_t row)
{
    return table->cells + row * table->column_count;
}

/* The width that each column would like: 0 for one that is empty or not shown. Free it. */
size_t *table_natural_widths(const struct table *table, enum output_format format);
/* Printable, and shortened as the column's kind allows. Free it. */
char *column_fitted_text(const struct column *column, const char *text, size_t width);

#endif
