#include "tools/render/markdown.h"

#include "tools/base/unicode.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void markdown_print_text(FILE *stream, const char *text)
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
