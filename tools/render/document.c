#include "tools/render/document.h"

#include "tools/base/memory.h"
#include "tools/render/html.h"
#include "tools/render/markdown.h"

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
