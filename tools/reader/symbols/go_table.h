/* The table of functions and lines that Go's runtime reads, and so stripping leaves. Go 1.18 on. */
#ifndef TOOLS_READER_SYMBOLS_GO_TABLE_H
#define TOOLS_READER_SYMBOLS_GO_TABLE_H

#include "tools/reader/symbols/address_ranges.h"
#include "tools/reader/symbols/catalog.h"

#include <libelf.h>

struct go_table {
    struct span bytes;
    struct address_ranges functions; /* a range's rank is the offset of the function's record */
};

/* It has no functions if the file is not Go's. Free `functions.items`. */
struct go_table go_table_read(Elf *elf);

const char *go_table_name(const struct go_table *table, struct catalog *catalog,
                          const struct address_range *function);
/* Only the file and the line; zeros if they are unknown. */
struct location go_table_line(const struct go_table *table, struct catalog *catalog,
                              uint64_t address, struct extent *extent);

#endif
