#include "tools/render/table.h"

#include "tools/base/unicode.h"
#include "tools/render/shorten.h"

static void add_cell(struct table *table, enum cell_type type, uint64_t first, uint64_t second,
                     const char *text)
{
    APPEND(table->cells, table->cell_count,
           (struct table_cell){type, {first, second}, xstrdup(text)});
}

void table_add(struct table *table, const char *text)
{
    add_cell(table, CELL_TEXT, 0, 0, text);
}

void table_add_format(struct table *table, const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text, format);
    table_add(table, text);
    free(text);
}

void table_add_number(struct table *table, uint64_t number)
{
    add_cell(table, CELL_COUNT, number, 0, number_grouped(number).text);
}

void table_add_unless_zero(struct table *table, uint64_t number)
{
    add_cell(table, CELL_COUNT, number, 0, number ? number_grouped(number).text : "");
}

void table_add_pair(struct table *table, enum cell_type type, uint64_t first, uint64_t second)
{
    add_cell(table, type, first, second,
             type == CELL_FLAG       ? (first ? "yes" : "no")
             : type == CELL_SHARE    ? number_share(first, second).text
             : type == CELL_MIDPOINT ? number_halved(first, second - first).text
             : type == CELL_NOISE    ? number_noise(second - first).text
             : type == CELL_CHANGE   ? number_change(first, second).text
                                     : number_change_share(first, second).text);
}

void table_add_value(struct table *table, json_t *value, const char *text)
{
    add_cell(table, CELL_VALUE, 0, 0, text);
    table->cells[table->cell_count - 1].value = value;
}

void table_style_last(struct table *table, enum style style)
{
    table->cells[table->cell_count - 1].style = style;
}

void table_reword_last(struct table *table, const char *text)
{
    struct table_cell *const cell = &table->cells[table->cell_count - 1];
    free(cell->text);
    cell->text = xstrdup(text);
}

json_t *table_row_details(struct table *table)
{
    if (table->format != OUTPUT_JSON)
        return NULL;
    table->details = table->details ? table->details : json_array();
    return json_append_object(table->details);
}

bool column_is_shown(const struct column *column, enum output_format format)
{
    return (format & (OUTPUT_CSV | OUTPUT_JSON) ? column->key : column->heading) &&
           (column->formats == 0 || column->formats & format);
}

size_t *table_natural_widths(const struct table *table, enum output_format format)
{
    size_t *const widths = NEW_ARRAY(widths, table->column_count);
    for (size_t index = 0; index < table->cell_count; index++) {
        const size_t at = index % table->column_count;
        if (!*table->cells[index].text || !column_is_shown(&table->columns[at], format))
            continue;
        char *const text = unicode_printable(table->cells[index].text);
        const size_t width = MAX(unicode_width(text), unicode_width(table->columns[at].heading));
        widths[at] = MAX(widths[at], width);
        free(text);
    }
    return widths;
}

char *column_fitted_text(const struct column *column, const char *text, size_t width)
{
    return column->kind == COLUMN_TEXT ? shorten_text(text, width) : shorten_symbol(text, width);
}

static json_t *json_of_cell(const struct table_cell *cell)
{
    const uint64_t *const numbers = cell->numbers;
    if (cell->type == CELL_VALUE)
        return cell->value ? json_incref(cell->value) : json_null();
    if (cell->type == CELL_MIDPOINT)
        return json_count_pair("min", numbers[0], "max", numbers[1]);
    if (cell->type == CELL_CHANGE)
        return json_count_pair("base", numbers[0], "new", numbers[1]);
    if (cell->type == CELL_FLAG)
        return json_boolean(numbers[0]);
    return cell->type == CELL_TEXT ? json_text(cell->text) : json_count(numbers[0]);
}

void table_add_to_json(const struct table *table, json_t *items)
{
    for (size_t row = 0; row < table_row_count(table); row++) {
        json_t *const item = json_append_object(items);
        for (size_t at = 0; at < table->column_count; at++)
            if (column_is_shown(&table->columns[at], OUTPUT_JSON))
                json_object_set_new(item, table->columns[at].key,
                                    json_of_cell(&table_row(table, row)[at]));
        json_object_update(item, json_array_get(table->details, row));
    }
}

void table_free(struct table *table)
{
    for (size_t index = 0; index < table->cell_count; index++) {
        free(table->cells[index].text);
        json_decref(table->cells[index].value);
    }
    free(table->cells);
    json_decref(table->details);
    *table = (struct table){table->columns, table->column_count, table->format};
}
