/* Files, lines and inlined functions from DWARF. A unit is indexed when an address first falls in
 * it. Strings are the catalog's, and what is unknown is NULL or 0. */
#ifndef TOOLS_READER_SYMBOLS_DEBUG_INFO_H
#define TOOLS_READER_SYMBOLS_DEBUG_INFO_H

#include "tools/reader/symbols/address_ranges.h"
#include "tools/reader/symbols/catalog.h"

#include <elfutils/libdwfl.h>

/* Never NULL: it answers with nothing if the file has no debug information. */
struct debug_info *debug_info_open(struct module *module, Dwfl_Module *file);
void debug_info_close(struct debug_info *debug_info);

/* The file and line of the instruction. */
struct location debug_info_line(struct debug_info *debug_info, uint64_t address,
                                struct extent *extent);
/* The name of the real function, and where it is defined. */
struct location debug_info_function(struct debug_info *debug_info, uint64_t address);
/* See struct locations. Returns how many there are. */
size_t debug_info_locate(struct debug_info *debug_info, uint64_t address,
                         struct location locations[MAX_LOCATIONS]);

#endif
