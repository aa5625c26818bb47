#include "tools/render/markdown.h"

#include "tools/base/unicode.h"

#include <ctype.h>
#include <string.h>

enum { WIDEST_CELL = 100 };

static void print_escaped(FILE *stream, const char *text)
{
    char *const printable = unicode_printable(text);
    for (const char *at = printable; *at; at++) {
        /* An underscore between letters or digits cannot start emphasis. */
        const bool within_word =
            *at == '_' && at > printable && isalnum((uint8_t)at[-1]) && isalnum((uint8_t)at[1]);
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", stream);
        else if (*at == '@')
            fputs("@&#8203;", stream);
        else if (strchr("\\`*_[]|~$#", *at) && !within_word)
            fprintf(stream, "\\%c", *at);
        else
            fputc(*at, stream);
    }
    free(printable);
}

void markdown_print_line(FILE *stream, const char *text, const char *markup_format, ...)
{
    char *markup;
    FORMAT_ARGUMENTS(markup, markup_format);
    fputs(markup, stream);
    print_escaped(stream, text);
    fputc('\n', stream);
    free(markup);
}

/* `cells` is NULL for the headings. */
static void print_row(const struct table *table, const struct table_cell *cells,
                      const size_t *widths, FILE *stream)
{
    for (size_t at = 0; at < table->column_count; at++) {
        const struct column *const column = &table->columns[at];
        if (widths[at] == 0)
            continue;
        char *const text =
            column_fitted_text(column, cells ? cells[at].text : column->heading, WIDEST_CELL);
        fputs("| ", stream);
        print_escaped(stream, text);
        fputc(' ', stream);
        free(text);
    }
    fputs("|\n", stream);
}

void markdown_print_table(const struct table *table, FILE *stream)
{
    size_t *const widths = table_natural_widths(table, OUTPUT_MARKDOWN);
    print_row(table, NULL, widths, stream);
    for (size_t at = 0; at < table->column_count; at++)
        if (widths[at] > 0)
            fputs(column_is_numeric(&table->columns[at]) ? "|--:" : "|:--", stream);
    fputs("|\n", stream);
    for (size_t row = 0; row < table_row_count(table); row++)
        print_row(table, table_row(table, row), widths, stream);
    free(widths);
}
