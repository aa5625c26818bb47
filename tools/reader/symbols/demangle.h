/* Symbols and build ids, as people read them. */
#ifndef TOOLS_READER_SYMBOLS_DEMANGLE_H
#define TOOLS_READER_SYMBOLS_DEMANGLE_H

#include "tools/reader/symbols/catalog.h"

/* A C++ or Rust name as it is written in the source, without what compilers add for clones. */
const char *symbol_demangled(struct catalog *catalog, const char *symbol);
const char *build_id_text(struct catalog *catalog, struct span raw);

#endif
