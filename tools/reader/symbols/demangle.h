/* Symbols and build ids, as people read them. */
#ifndef TOOLS_READER_SYMBOLS_DEMANGLE_H
#define TOOLS_READER_SYMBOLS_DEMANGLE_H

#include "tools/reader/symbols/catalog.h"

/* For grow.lto_priv.1.cold, the lengths of "grow" and of "grow.lto_priv.1". Neither takes in a
 * version, such as @GLIBC_2.2.5. */
struct symbol_parts {
    size_t plain_length;
    size_t origin_length; /* the symbol of the function that this is a part or a clone of */
};

struct symbol_parts symbol_split(const char *symbol);

/* A C++ or Rust name as it is written in the source, without what compilers add for clones. */
const char *symbol_demangled(struct catalog *catalog, const char *symbol);
const char *build_id_text(struct catalog *catalog, struct span raw);

#endif
