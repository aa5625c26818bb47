#include "tools/page/html.h"

#include "tools/base/embed.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/unicode.h"

#include <string.h>

#define FILE_TEXT(name) TEXT_OF_FILE("tools/page/" name)

/* clang-format off */
EMBED(page_style, FILE_TEXT("page.css"));
/* They form one module, in which main.js comes last. */
EMBED(page_script, FILE_TEXT("common.js") FILE_TEXT("search.js") FILE_TEXT("address.js")
                   FILE_TEXT("tables.js") FILE_TEXT("flame_tree.js") FILE_TEXT("flame_search.js")
                   FILE_TEXT("flame_frames.js") FILE_TEXT("flame.js") FILE_TEXT("timeline_plot.js")
                   FILE_TEXT("timeline.js") FILE_TEXT("histogram.js") FILE_TEXT("main.js"));
/* clang-format on */

void html_print_text(FILE *stream, const char *text)
{
    char *const valid = unicode_valid(text);
    for (const char *letter = valid; *letter; letter++) {
        if (strchr("<>&\"'", *letter))
            fprintf(stream, "&#%d;", *letter);
        else
            fputc(*letter, stream);
    }
    free(valid);
}

void html_print_start(FILE *stream, const char *title)
{
    progress_clear();
    fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
          stream);
    char *const printable = unicode_printable(title);
    html_print_text(stream, printable);
    free(printable);
    fprintf(stream, "</title>\n<style>\n%s</style>\n", page_style);
}

/* In JSON a `<` can stand only in a string, and without any the data cannot end its element. */
static int print_json_piece(const char *piece, size_t size, void *stream)
{
    for (size_t index = 0; index < size; index++) {
        if (piece[index] == '<')
            fputs("\\u003c", stream);
        else
            fputc_unlocked(piece[index], stream);
    }
    return 0;
}

void html_print_scripted_page(FILE *stream, json_t *data)
{
    char *const title =
        string_format("%s: detshim %s", json_string_value(json_object_get(data, "program")),
                      json_string_value(json_object_get(data, "command")));
    html_print_start(stream, title);
    free(title);
    fputs("<body>\n<noscript>This page is drawn by a script. Allow it, or use --json.</noscript>\n"
          "<script id=\"data\" type=\"application/json\">\n",
          stream);
    json_dump_callback(data, print_json_piece, stream, JSON_COMPACT);
    json_decref(data);
    fprintf(stream, "\n</script>\n<script type=\"module\">\n%s</script>\n</html>\n", page_script);
}
