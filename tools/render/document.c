#include "tools/render/document.h"

#include "tools/render/csv.h"
#include "tools/render/html.h"
#include "tools/render/markdown.h"
#include "tools/render/text.h"

#include <ctype.h>

enum { FACT_LABEL_WIDTH = 10 };

void document_fact(const struct document *document, enum style style, const char *label,
                   const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text, format);
    char *const padded = string_format("%-*s ", FACT_LABEL_WIDTH, label);
    if (*text && document->format == OUTPUT_TEXT)
        terminal_paragraph(document->stream, STYLE_DIM, padded, "%s", text);
    if (*text && document->format == OUTPUT_MARKDOWN)
        markdown_print_line(document->stream, text, "\n%s: ", label);
    if (*text && document->format == OUTPUT_HTML)
        html_add_item(document->data, "facts", style, label, text);
    free(padded);
    free(text);
}

json_t *document_remark(const struct document *document, enum style style, const char *label,
                        const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text, format);
    char *const with_colon = string_format("%s: ", label);
    char *const capitalized = string_format("%c%s", toupper((uint8_t)*label), label + 1);
    json_t *item = NULL;
    if (document->format == OUTPUT_TEXT)
        terminal_paragraph(document->stream, style, with_colon, "%s", text);
    if (document->format == OUTPUT_MARKDOWN)
        markdown_print_line(document->stream, text, "- **%s:** ", capitalized);
    if (document->format == OUTPUT_HTML)
        item = html_add_item(document->data, "remarks", style, capitalized, text);
    free(capitalized);
    free(with_colon);
    free(text);
    return item;
}

void document_card(const struct document *document, enum style style, const char *label,
                   const char *figure, const char *note_format, ...)
{
    char *note;
    FORMAT_ARGUMENTS(note, note_format);
    if (document->format == OUTPUT_HTML)
        json_object_set_new(html_add_item(document->data, "cards", style, label, figure), "note",
                            html_text(note));
    free(note);
}

void document_break(const struct document *document)
{
    if (document->format & (OUTPUT_TEXT | OUTPUT_MARKDOWN))
        fputc('\n', document->stream);
}

struct table table_start(const struct document *document, const char *title, const char *key,
                         const struct column *columns, size_t column_count, size_t rows_in_all)
{
    const bool left_out =
        (document->format == OUTPUT_HTML && !title) || (document->format == OUTPUT_JSON && !key);
    struct table table = {columns, column_count, document->format, document, title, key};
    table.rows_in_all = rows_in_all;
    table.rows_wanted = left_out ? 0 : MIN(rows_in_all, document->top);
    return table;
}

static void print_for_people(struct table *table, const struct document *document)
{
    const size_t more = table->rows_in_all - MIN(table->rows_in_all, table_row_count(table));
    fputc('\n', document->stream);
    if (document->format == OUTPUT_MARKDOWN)
        markdown_print_table(table, document->stream);
    else
        table_print(table, document->stream);
    if (more == 0)
        return;
    if (document->format == OUTPUT_MARKDOWN)
        fprintf(document->stream, "\nand %s more", number_grouped(more).text);
    else
        terminal_print(document->stream, STYLE_DIM, "and %s more; see --top",
                       number_grouped(more).text);
    fputc('\n', document->stream);
}

void table_finish(struct table *table)
{
    const struct document *const document = table->document;
    if (document->format == OUTPUT_CSV)
        csv_print_table(table, document->stream);
    if (document->format == OUTPUT_JSON && table->key)
        table_add_to_json(table, json_add_array(document->data, table->key));
    if (document->format == OUTPUT_HTML && table->title && table->cell_count > 0)
        html_add_table(document->data, table);
    if (document->format & (OUTPUT_TEXT | OUTPUT_MARKDOWN) && table->cell_count > 0)
        print_for_people(table, document);
    table_free(table);
}
