/* Files, lines and inlined functions from DWARF. A unit is indexed when an address first falls in
 * it. */
#ifndef TOOLS_READER_SYMBOLS_DEBUG_INFO_H
#define TOOLS_READER_SYMBOLS_DEBUG_INFO_H

#include "tools/reader/symbols/catalog.h"

#include <elfutils/libdw.h>

struct debug_info *debug_info_open(struct catalog *catalog, Dwarf *dwarf);
void debug_info_close(struct debug_info *debug_info);

/* See binary_locate. */
size_t debug_info_locate(struct debug_info *debug_info, uint64_t address,
                         struct location locations[MAX_LOCATIONS]);

#endif
