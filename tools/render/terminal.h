/* Text for people: how wide it may be, and whether it may be coloured. */
#ifndef TOOLS_RENDER_TERMINAL_H
#define TOOLS_RENDER_TERMINAL_H

#include <stddef.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD };

/* COLUMNS if it is set, else the terminal's width, else a width that suits a log. */
size_t terminal_width(FILE *stream);

/* Like fprintf. Colour is used only on a terminal, and never under NO_COLOR or TERM=dumb. */
void terminal_print(FILE *stream, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A label, then any bytes made printable and wrapped at spaces, then a newline. A log gets whole
 * lines, which can be searched, unless COLUMNS is set. */
void terminal_paragraph(FILE *stream, enum style label_style, const char *label, const char *format,
                        ...) __attribute__((format(printf, 4, 5)));

#endif
