/* What a page shows, gathered as JSON for its script. The script knows how to draw cards, tables
 * and charts; what they mean for each command is decided here. Texts may hold any bytes. */
#ifndef TOOLS_PAGE_PAGE_H
#define TOOLS_PAGE_PAGE_H

#include "tools/analysis/flame.h"
#include "tools/render/json.h"

enum { PAGE_MOST_ROWS = 10000 };

enum tone { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD };

struct page {
    json_t *data;
    const struct run *run;   /* the one that names it */
    json_t *names;           /* those of the charts, which refer to them by index */
    struct number_map known; /* a name's address to its index, plus 1 */
};

struct page page_start(const char *command, const struct run *run, const struct filter *filter);
/* Adds the warnings and the catalog's, writes the page and releases it. */
void page_finish(struct page *page, const struct warnings *warnings, FILE *stream);

/* A line under the title. */
void page_add_fact(struct page *page, const char *label, const char *text);
void page_add_counter(struct page *page, bool exact, bool complete);
/* A headline figure. */
void page_add_card(struct page *page, enum tone tone, const char *label, const char *value,
                   const char *note_format, ...) __attribute__((format(printf, 5, 6)));
/* Returns it, for `page_set_stack`. */
json_t *page_add_notice(struct page *page, enum tone tone, const char *label, const char *text);
void page_set_stack(json_t *notice, const struct stack *stack);

/* Printable. */
json_t *page_text(const char *text);
/* The same, or [short form, whole] for a long C++ or Rust name. */
json_t *page_symbol(const char *symbol);
/* Likewise, for a narrow column. */
json_t *page_brief_symbol(const char *symbol);
json_t *page_place(const char *place);
/* The index of a text that stays at its address. */
json_t *page_name(struct page *page, const char *name);

enum cell_type {
    CELL_NAME,   /* page_symbol; it takes the room that is left */
    CELL_TEXT,   /* any of the kinds of text above */
    CELL_NOTE,   /* page_text, in the colour of a warning */
    CELL_NUMBER, /* for this and the rest, null is an empty cell */
    CELL_SHARE,  /* a fraction */
    CELL_NOISE,  /* max - min */
    CELL_CHANGE, /* signed */
    CELL_CHANGE_SHARE,
};

struct page_column {
    const char *heading; /* NULL ends a list */
    enum cell_type type;
};

/* Returns its rows, of which the first PAGE_MOST_ROWS should be added. A table without rows is not
 * shown, nor is a column of empty cells. */
json_t *page_add_table(struct page *page, const char *title, const struct page_column *columns,
                       size_t rows_in_all);

/* Takes over the cells, up to a NULL. */
void page_add_cells(json_t *rows, json_t *const *cells);
#define PAGE_ADD_ROW(rows, ...) page_add_cells((rows), (json_t *const[]){__VA_ARGS__, NULL})

json_t *page_count_unless_zero(uint64_t count);
/* Null if the whole is 0. */
json_t *page_share(double part, uint64_t whole);

/* A flame graph of the base's runs, or a differential one if the new side has any. */
void page_add_flame(struct page *page, const struct run *const *const runs[SIDES],
                    const size_t run_counts[SIDES], struct filter filter);
void page_add_timeline(struct page *page, const struct totals *totals);

#endif
