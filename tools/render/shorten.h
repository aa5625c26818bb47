/* Making any bytes into printable text that fits a width. Free each result. */
#ifndef TOOLS_RENDER_SHORTEN_H
#define TOOLS_RENDER_SHORTEN_H

#include <stddef.h>

/* Drops the middle. */
char *shorten_text(const char *whole, size_t width);

/* For C++ and Rust names. Drops, only as far as needed: parameters, modules within a Rust type,
 * template arguments from the deepest, outer scopes, and then the middle. */
char *shorten_symbol(const char *symbol, size_t width);

#endif
