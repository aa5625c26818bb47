/* The stubs through which x86-64 code calls other modules. No symbol table has them. */
#ifndef TOOLS_READER_SYMBOLS_IMPORT_STUBS_H
#define TOOLS_READER_SYMBOLS_IMPORT_STUBS_H

#include "tools/reader/symbols/symbol_table.h"

/* Sorted. A range's owner is the mangled name of the stub's target, valid while the file is open.
 * It is NULL for the code that all stubs share to call the loader. */
struct address_ranges import_stubs_read(Elf *elf, const struct symbol_table *symbols);

#endif
