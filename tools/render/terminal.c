#include "tools/render/terminal.h"

#include "shim/common/text.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/unicode.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { NARROWEST = 40, WIDEST = 10000, WIDTH_OF_A_LOG = 120 };

size_t terminal_width(FILE *stream)
{
    const char *const columns = getenv("COLUMNS");
    uint64_t width = 0;
    struct winsize window;
    if (!columns || !span_to_number(span_of(columns), &width) || width == 0)
        width = ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
    if (width == 0)
        return WIDTH_OF_A_LOG;
    return width < NARROWEST ? NARROWEST : width > WIDEST ? WIDEST : width;
}

static bool takes_colour(FILE *stream)
{
    const char *const refusal = getenv("NO_COLOR");
    const char *const kind = getenv("TERM");
    return !(refusal && *refusal) && !(kind && strcmp(kind, "dumb") == 0) && isatty(fileno(stream));
}

void terminal_print(FILE *stream, enum style style, const char *format, ...)
{
    static const char *const codes[] = {[STYLE_BOLD] = "1",
                                        [STYLE_DIM] = "2",
                                        [STYLE_GOOD] = "32",
                                        [STYLE_WARNING] = "33",
                                        [STYLE_BAD] = "31"};
    const bool coloured = style != STYLE_PLAIN && takes_colour(stream);
    progress_clear();
    if (coloured)
        fprintf(stream, "\033[%sm", codes[style]);
    va_list values;
    va_start(values, format);
    vfprintf(stream, format, values);
    va_end(values);
    if (coloured)
        fputs("\033[0m", stream);
}

/* Ends at the last space that fits, or failing that at the first. */
static size_t line_size(const char *text, size_t columns)
{
    const size_t fitting = unicode_prefix_size(text, columns);
    if (text[fitting] == '\0')
        return fitting;
    const char *const space = memrchr(text, ' ', fitting + 1);
    return space && space > text ? (size_t)(space - text) : fitting + strcspn(text + fitting, " ");
}

void terminal_paragraph(FILE *stream, enum style label_style, const char *label, const char *format,
                        ...)
{
    char *raw;
    FORMAT_ARGUMENTS(raw, format);
    char *const text = unicode_printable(raw);
    const size_t indent = unicode_width(label);
    const size_t width =
        isatty(fileno(stream)) || getenv("COLUMNS") ? terminal_width(stream) : SIZE_MAX;
    terminal_print(stream, label_style, "%s", label);
    for (const char *rest = text;;) {
        const size_t size = line_size(rest, width > indent ? width - indent : width);
        fprintf(stream, "%.*s\n", (int32_t)size, rest);
        rest += size + strspn(rest + size, " ");
        if (*rest == '\0')
            break;
        fprintf(stream, "%*s", (int32_t)indent, "");
    }
    free(text);
    free(raw);
}
