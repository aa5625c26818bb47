/* Finding what covers an address. libdw's own searches for a symbol or a scope are linear, which
 * is too slow for the tens of thousands of frames of a compiler. */
#ifndef TOOLS_READER_SYMBOLS_ADDRESS_RANGES_H
#define TOOLS_READER_SYMBOLS_ADDRESS_RANGES_H

#include <stddef.h>
#include <stdint.h>

struct address_range {
    uint64_t start;
    uint64_t end;
    uint64_t rank; /* of ranges with one start, the highest wins */
    const void *owner;
};

struct address_ranges {
    struct address_range *items;
    size_t count;
};

/* Drops an empty range, and one at 0, where linkers put the code that they discard. */
void address_ranges_add(struct address_ranges *ranges, struct address_range range);
void address_ranges_sort(struct address_ranges *ranges);
/* The owner of the last range that starts at or before the address, if it covers it; else NULL. */
const void *address_ranges_find(const struct address_ranges *ranges, uint64_t address);

#endif
