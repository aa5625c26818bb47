#include "tools/render/csv.h"

#include "tools/base/unicode.h"

#include <inttypes.h>
#include <string.h>

/* A spreadsheet would run a field that starts like a formula, so such a field gets an apostrophe
 * first. So does one that starts with an apostrophe, to keep different names different. */
char *csv_field(const char *text)
{
    if (*text == '\0')
        return xstrdup("");
    char *const printable = unicode_printable(text);
    char *const field = xmalloc(2 * strlen(printable) + sizeof "\"'\"");
    const char first = printable[strspn(printable, " ")];
    char *end = stpcpy(field, first && strchr("=+-@'", first) ? "\"'" : "\"");
    for (const char *letter = printable; *letter; letter++) {
        if (*letter == '"')
            *end++ = '"';
        *end++ = *letter;
    }
    memcpy(end, "\"", sizeof "\"");
    free(printable);
    return field;
}

/* `cells` is NULL for the keys. */
static void print_row(const struct table *table, const struct table_cell *cells, FILE *stream)
{
    const char *separator = "";
    for (size_t at = 0; at < table->column_count; at++) {
        if (!column_is_shown(&table->columns[at], OUTPUT_CSV))
            continue;
        char *const field =
            !cells                         ? xstrdup(table->columns[at].key)
            : cells[at].type == CELL_VALUE ? xstrdup(cells[at].value ? cells[at].text : "")
            : cells[at].type == CELL_TEXT  ? csv_field(cells[at].text)
                                           : string_format("%" PRIu64, cells[at].numbers[0]);
        fprintf(stream, "%s%s", separator, field);
        separator = ",";
        free(field);
    }
    fputc('\n', stream);
}

void csv_print_table(const struct table *table, FILE *stream)
{
    if (!table->is_sequel)
        print_row(table, NULL, stream);
    for (size_t row = 0; row < table_row_count(table); row++)
        print_row(table, table_row(table, row), stream);
}
