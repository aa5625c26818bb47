/* The bounds of functions in stripped code, from the tables that exceptions are unwound with. */
#ifndef TOOLS_READER_SYMBOLS_UNWIND_ENTRIES_H
#define TOOLS_READER_SYMBOLS_UNWIND_ENTRIES_H

#include "tools/reader/symbols/address_ranges.h"

#include <libelf.h>

/* Sorted. A range's rank is the function's shape; see struct function. */
struct address_ranges unwind_entries_read(Elf *elf);

#endif
