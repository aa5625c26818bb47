/* The names that a runtime gives to the code that it generates, in the file that it writes for
 * perf. Each line has a start and a size in hexadecimal, and a name. */
#ifndef TOOLS_READER_SYMBOLS_PERF_MAP_H
#define TOOLS_READER_SYMBOLS_PERF_MAP_H

#include "tools/reader/symbols/address_ranges.h"
#include "tools/reader/symbols/catalog.h"
#include "tools/reader/symbols/naming.h"

/* Closes the descriptor. Sorted; free the items. */
struct address_ranges perf_map_read(struct catalog *catalog, int32_t descriptor);

/* Every function that was ever at the address, since the map does not say when each was there.
 * The first is the latest, and `latest` gets its file and line. */
struct naming perf_map_names(const struct address_ranges *map, uint64_t address,
                             struct extent *extent, struct location *latest);

#endif
