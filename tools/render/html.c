#include "tools/render/html.h"

#include "tools/base/unicode.h"
#include "tools/render/shorten.h"

#include <string.h>

enum { SYMBOL_WIDTH = 72, BRIEF_WIDTH = 30 };

/* Frees the text. */
static json_t *string_from(char *text)
{
    json_t *const value = json_string(text);
    free(text);
    return value;
}

json_t *html_text(const char *text)
{
    return string_from(unicode_printable(text));
}

/* Frees the shortened text. */
static json_t *both_forms(const char *text, char *shortened)
{
    json_t *const whole = html_text(text);
    if (strcmp(json_string_value(whole), shortened) != 0)
        return json_pack("[oo]", string_from(shortened), whole);
    free(shortened);
    return whole;
}

json_t *html_symbol(const char *symbol)
{
    return both_forms(symbol, shorten_symbol(symbol, SYMBOL_WIDTH));
}

json_t *html_add_item(json_t *data, const char *list, enum style style, const char *label,
                      const char *text)
{
    static const char *const tones[] = {
        [STYLE_GOOD] = "good", [STYLE_WARNING] = "warning", [STYLE_BAD] = "bad"};
    json_t *const item = json_pack("{s:s, s:o, s:o}", "tone", tones[style] ? tones[style] : "plain",
                                   "label", html_text(label), "text", html_text(text));
    json_array_append_new(json_object_get(data, list), item);
    return item;
}

/* The first column takes the room that is left, and other texts are kept brief. */
static json_t *text_value(const struct column *column, const char *text, bool is_first)
{
    if (column->kind == COLUMN_SYMBOL)
        return html_symbol(text);
    return is_first || column->kind == COLUMN_LABEL
               ? html_text(text)
               : both_forms(text, column_fitted_text(column, text, BRIEF_WIDTH));
}

static json_t *number_value(const struct table_cell *cell)
{
    const uint64_t first = cell->numbers[0];
    const uint64_t second = cell->numbers[1];
    const double change = (double)second - (double)first;
    if (*cell->text == '\0')
        return json_null();
    switch (cell->type) {
    case CELL_SHARE:
        return json_real((double)first / (double)second);
    case CELL_MIDPOINT:
        return json_real((double)first + change / 2);
    case CELL_NOISE:
        return json_count(second - first);
    case CELL_CHANGE:
        return json_real(change);
    case CELL_CHANGE_SHARE:
        return first != 0 && first != second ? json_real(change / (double)first) : json_null();
    default:
        return json_count(first);
    }
}

/* See CELL_TEXTS in tables.js. */
static const char *column_type(const struct column *column, enum cell_type type, bool is_first)
{
    static const char *const types[] = {
        [CELL_TEXT] = "text",     [CELL_COUNT] = "number",
        [CELL_FLAG] = "text",     [CELL_SHARE] = "share",
        [CELL_NOISE] = "noise",   [CELL_MIDPOINT] = "number",
        [CELL_CHANGE] = "change", [CELL_CHANGE_SHARE] = "changeShare"};
    return is_first ? "name" : *column->heading ? types[type] : "note";
}

void html_add_table(json_t *data, const struct table *table)
{
    json_t *const object = json_append_object(json_object_get(data, "tables"));
    json_set_text(object, "title", table->title);
    json_set_count(object, "rowsInAll", MAX(table->rows_in_all, table_row_count(table)));
    json_t *const columns = json_add_array(object, "columns");
    json_t *const rows = json_add_array(object, "rows");
    for (size_t row = 0; row < table_row_count(table); row++)
        json_array_append_new(rows, json_array());
    for (size_t at = 0; at < table->column_count; at++) {
        const struct column *const column = &table->columns[at];
        const bool is_first = json_array_size(columns) == 0;
        if (!column_is_shown(column, OUTPUT_HTML))
            continue;
        json_t *const item = json_append_object(columns);
        json_set_text(item, "heading", *column->heading ? column->heading : "Note");
        json_set_text(item, "type", column_type(column, table->cells[at].type, is_first));
        for (size_t row = 0; row < table_row_count(table); row++) {
            const struct table_cell *const cell = &table_row(table, row)[at];
            json_array_append_new(json_array_get(rows, row),
                                  cell->type == CELL_TEXT || cell->type == CELL_FLAG
                                      ? text_value(column, cell->text, is_first)
                                      : number_value(cell));
        }
    }
}
