/* Finding what covers an address. libdw's own searches for a symbol or a scope are linear, which
 * is too slow for the tens of thousands of frames of a compiler. */
#ifndef TOOLS_READER_SYMBOLS_ADDRESS_RANGES_H
#define TOOLS_READER_SYMBOLS_ADDRESS_RANGES_H

#include "tools/base/memory.h"

/* The addresses around one for which an answer holds. Each search that adds to the answer narrows
 * it. */
struct extent {
    uint64_t start;
    uint64_t end;
};

#define EVERY_ADDRESS ((struct extent){0, UINT64_MAX})

static inline void extent_narrow(struct extent *extent, uint64_t start, uint64_t end)
{
    *extent = (struct extent){MAX(extent->start, start), MIN(extent->end, end)};
}

struct address_range {
    uint64_t start;
    uint64_t end;
    uint64_t rank; /* of ranges with one start, the highest wins */
    const void *owner;
    uint64_t reach; /* set by sorting: the highest end of this range and those before it */
};

struct address_ranges {
    struct address_range *items;
    size_t count;
};

/* Drops an empty range, and one at 0, where linkers put the code that they discard. */
void address_ranges_add(struct address_ranges *ranges, struct address_range range);
void address_ranges_sort(struct address_ranges *ranges);

/* Of the ranges that cover the address, the one that starts last; or NULL. `extent` may be NULL. */
const struct address_range *address_ranges_find(const struct address_ranges *ranges,
                                                uint64_t address, struct extent *extent);
/* The next one that covers it, before `found`; or NULL. */
const struct address_range *address_ranges_find_next(const struct address_ranges *ranges,
                                                     const struct address_range *found,
                                                     uint64_t address, struct extent *extent);

#endif
