/* Names come from the recorded program and may hold any bytes. These make text of them. */
#ifndef TOOLS_BASE_UNICODE_H
#define TOOLS_BASE_UNICODE_H

#include <stddef.h>
#include <stdint.h>

/* The size of the valid UTF-8 sequence that the string starts with, or 0. */
size_t unicode_decode(const char *string, uint32_t *code_point);

/* A copy that is valid UTF-8: each stray byte becomes the four characters \xNN. Free it. */
char *unicode_valid(const char *string);
/* The same, with control characters escaped too, so that it is one line and safe on a terminal. */
char *unicode_printable(const char *string);

/* How many columns a printable string takes on a terminal. */
size_t unicode_width(const char *string);
/* The size in bytes of the longest start of a printable string that fits the columns. */
size_t unicode_prefix_size(const char *string, size_t columns);

#endif
