#include "tools/render/text.h"

#include "tools/base/unicode.h"

enum { COLUMN_GAP = 2, NARROWEST_TEXT = 6, READABLE_TEXT = 10, COMFORTABLE_TEXT = 16 };

static bool may_shrink(const struct column *column)
{
    return !column_is_numeric(column) && column->kind != COLUMN_LABEL;
}

/* How readily a column gives up room. A symbol says the most, so it keeps twice as much. */
static size_t surplus_of(const struct column *column, size_t width, size_t narrowest)
{
    const size_t weighed = column->kind == COLUMN_SYMBOL ? width : 2 * width;
    return may_shrink(column) && weighed > 2 * narrowest ? weighed : 0;
}

/* Narrows the widest column, one step at a time. Returns whether the table came to fit. */
static bool shrink_widths(const struct table *table, size_t *widths, size_t room, size_t narrowest)
{
    size_t total = 0;
    for (size_t column = 0; column < table->column_count; column++)
        total += widths[column] ? widths[column] + COLUMN_GAP : 0;
    for (; total > room + COLUMN_GAP; total--) {
        size_t giver = 0;
        size_t most = 0;
        for (size_t column = 0; column < table->column_count; column++) {
            const size_t surplus = surplus_of(&table->columns[column], widths[column], narrowest);
            giver = surplus > most ? column : giver;
            most = MAX(most, surplus);
        }
        if (most == 0)
            return false;
        widths[giver]--;
    }
    return true;
}

static bool would_fit(const struct table *table, const size_t *widths, size_t room,
                      size_t narrowest)
{
    const size_t size = table->column_count * sizeof *widths;
    size_t *const trial = xmemdup(widths, size, size);
    const bool fits = shrink_widths(table, trial, room, narrowest);
    free(trial);
    return fits;
}

/* Drops columns of the kind, from the right, until the rest would fit. */
static void drop_columns(const struct table *table, size_t *widths, size_t room,
                         enum column_kind kind, size_t narrowest)
{
    for (size_t column = table->column_count; column-- > 0;)
        if (table->columns[column].kind == kind && !would_fit(table, widths, room, narrowest))
            widths[column] = 0;
}

static size_t *fitted_widths(const struct table *table, size_t room)
{
    size_t *const widths = table_natural_widths(table, OUTPUT_TEXT);
    drop_columns(table, widths, room, COLUMN_DETAIL, COMFORTABLE_TEXT);
    drop_columns(table, widths, room, COLUMN_EXTRA, READABLE_TEXT);
    shrink_widths(table, widths, room, NARROWEST_TEXT);
    return widths;
}

/* `cells` is NULL for the headings. Blanks are held back so that no line ends in them. */
static void print_row(const struct table *table, const struct table_cell *cells,
                      const size_t *widths, FILE *stream)
{
    size_t blanks = 0;
    for (size_t index = 0; index < table->column_count; index++) {
        const struct column *const column = &table->columns[index];
        if (widths[index] == 0)
            continue;
        char *const text =
            column_fitted_text(column, cells ? cells[index].text : column->heading, widths[index]);
        const size_t padding = widths[index] - unicode_width(text);
        blanks += column_is_numeric(column) ? padding : 0;
        if (*text) {
            terminal_print(stream, STYLE_PLAIN, "%*s", (int32_t)blanks, "");
            terminal_print(stream, cells ? cells[index].style : STYLE_BOLD, "%s", text);
            blanks = 0;
        }
        blanks += COLUMN_GAP + (column_is_numeric(column) ? 0 : padding);
        free(text);
    }
    fputc('\n', stream);
}

void table_print(struct table *table, FILE *stream)
{
    size_t *const widths = fitted_widths(table, terminal_width(stream));
    if (table->cell_count > 0)
        print_row(table, NULL, widths, stream);
    for (size_t row = 0; row < table_row_count(table); row++)
        print_row(table, table_row(table, row), widths, stream);
    free(widths);
    table_free(table);
}
