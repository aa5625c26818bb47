#include "tools/render/table.h"

#include "tools/base/memory.h"
#include "tools/base/numbers.h"
#include "tools/base/unicode.h"
#include "tools/render/markdown.h"
#include "tools/render/shorten.h"

enum {
    COLUMN_GAP = 2,
    NARROWEST_TEXT = 6,
    READABLE_TEXT = 10,
    COMFORTABLE_TEXT = 16,
    MARKDOWN_TEXT_WIDTH = 100
};

void table_add(struct table *table, const char *text)
{
    APPEND(table->cells, table->cell_count,
           (struct table_cell){unicode_printable(text), STYLE_PLAIN});
}

void table_add_number(struct table *table, uint64_t number)
{
    table_add(table, number_grouped(number).text);
}

void table_add_format(struct table *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *const text = string_format_list(format, values);
    va_end(values);
    table_add(table, text);
    free(text);
}

void table_style_last(struct table *table, enum style style)
{
    table->cells[table->cell_count - 1].style = style;
}

/* The width that each column would like; 0 for one that is empty. */
static size_t *natural_widths(const struct table *table)
{
    size_t *const widths = NEW_ARRAY(widths, table->column_count);
    for (size_t index = 0; index < table->cell_count; index++) {
        const size_t column = index % table->column_count;
        const size_t width = unicode_width(table->cells[index].text);
        if (width > 0)
            widths[column] =
                MAX(MAX(widths[column], width), unicode_width(table->columns[column].heading));
    }
    return widths;
}

static bool is_numeric(const struct column *column)
{
    return column->kind == COLUMN_NUMBER || column->kind == COLUMN_EXTRA;
}

static bool may_shrink(const struct column *column)
{
    return !is_numeric(column) && column->kind != COLUMN_LABEL;
}

/* How readily a column gives up room. A symbol says the most, so it keeps twice as much. */
static size_t surplus_of(const struct column *column, size_t width, size_t narrowest)
{
    const size_t weighed = column->kind == COLUMN_SYMBOL ? width : 2 * width;
    return may_shrink(column) && weighed > 2 * narrowest ? weighed : 0;
}

/* Takes from the widest column that can give, and returns whether the table came to fit. */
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

/* From the right, until the others would fit. */
static void drop_columns(const struct table *table, size_t *widths, size_t room,
                         enum column_kind kind, size_t narrowest)
{
    for (size_t column = table->column_count; column-- > 0;)
        if (table->columns[column].kind == kind && !would_fit(table, widths, room, narrowest))
            widths[column] = 0;
}

static size_t *fitted_widths(const struct table *table, size_t room)
{
    size_t *const widths = natural_widths(table);
    drop_columns(table, widths, room, COLUMN_DETAIL, COMFORTABLE_TEXT);
    drop_columns(table, widths, room, COLUMN_EXTRA, READABLE_TEXT);
    shrink_widths(table, widths, room, NARROWEST_TEXT);
    return widths;
}

static char *fitted_text(const struct column *column, const char *text, size_t width)
{
    return column->kind == COLUMN_TEXT ? shorten_text(text, width) : shorten_symbol(text, width);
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
            fitted_text(column, cells ? cells[index].text : column->heading, widths[index]);
        const size_t padding = widths[index] - unicode_width(text);
        blanks += is_numeric(column) ? padding : 0;
        if (*text) {
            terminal_print(stream, STYLE_PLAIN, "%*s", (int32_t)blanks, "");
            terminal_print(stream, cells ? cells[index].style : STYLE_BOLD, "%s", text);
            blanks = 0;
        }
        blanks += COLUMN_GAP + (is_numeric(column) ? 0 : padding);
        free(text);
    }
    fputc('\n', stream);
}

static void print_markdown_row(const struct table *table, const struct table_cell *cells,
                               const size_t *widths, FILE *stream)
{
    for (size_t index = 0; index < table->column_count; index++) {
        const struct column *const column = &table->columns[index];
        if (widths[index] == 0)
            continue;
        fputs("| ", stream);
        if (cells && may_shrink(column)) {
            char *const text = fitted_text(column, cells[index].text, MARKDOWN_TEXT_WIDTH);
            markdown_print_text(stream, text);
            free(text);
        } else {
            fputs(cells ? cells[index].text : column->heading, stream);
        }
        fputc(' ', stream);
    }
    fputs("|\n", stream);
}

static void table_free(struct table *table)
{
    for (size_t index = 0; index < table->cell_count; index++)
        free(table->cells[index].text);
    free(table->cells);
    table->cells = NULL;
    table->cell_count = 0;
}

void table_print(struct table *table, FILE *stream)
{
    size_t *const widths = fitted_widths(table, terminal_width(stream));
    if (table->cell_count > 0)
        print_row(table, NULL, widths, stream);
    for (size_t end = table->column_count; end <= table->cell_count; end += table->column_count)
        print_row(table, table->cells + end - table->column_count, widths, stream);
    free(widths);
    table_free(table);
}

void table_print_markdown(struct table *table, FILE *stream)
{
    size_t *const widths = natural_widths(table);
    if (table->cell_count > 0) {
        print_markdown_row(table, NULL, widths, stream);
        for (size_t index = 0; index < table->column_count; index++)
            if (widths[index] > 0)
                fputs(is_numeric(&table->columns[index]) ? "|--:" : "|:--", stream);
        fputs("|\n", stream);
    }
    for (size_t end = table->column_count; end <= table->cell_count; end += table->column_count)
        print_markdown_row(table, table->cells + end - table->column_count, widths, stream);
    free(widths);
    table_free(table);
}
