#include "tools/reader/symbols/address_ranges.h"

void address_ranges_add(struct address_ranges *ranges, struct address_range range)
{
    if (range.start != 0 && range.start < range.end)
        APPEND(ranges->items, ranges->count, range);
}

static int compare_ranges(const void *left_range, const void *right_range)
{
    const struct address_range *const left = left_range;
    const struct address_range *const right = right_range;
    return left->start != right->start ? COMPARE(left->start, right->start)
                                       : COMPARE(left->rank, right->rank);
}

void address_ranges_sort(struct address_ranges *ranges)
{
    SORT(ranges->items, ranges->count, compare_ranges);
    uint64_t reach = 0;
    for (size_t index = 0; index < ranges->count; index++)
        ranges->items[index].reach = reach = MAX(reach, ranges->items[index].end);
}

/* Among the first `count`, all of which start at or before the address. */
static const struct address_range *last_covering(const struct address_ranges *ranges, size_t count,
                                                 uint64_t address, struct extent *extent)
{
    while (count-- > 0) {
        const struct address_range *const range = &ranges->items[count];
        if (address < range->end) {
            extent_narrow(extent, range->start, range->end);
            return range;
        }
        if (range->reach <= address) {
            extent_narrow(extent, range->reach, UINT64_MAX);
            break;
        }
        extent_narrow(extent, range->end, UINT64_MAX);
    }
    return NULL;
}

const struct address_range *address_ranges_find(const struct address_ranges *ranges,
                                                uint64_t address, struct extent *extent)
{
    struct extent unwanted = EVERY_ADDRESS;
    extent = extent ? extent : &unwanted;
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < ranges->count)
        extent_narrow(extent, 0, ranges->items[low].start);
    return last_covering(ranges, low, address, extent);
}

const struct address_range *address_ranges_find_next(const struct address_ranges *ranges,
                                                     const struct address_range *found,
                                                     uint64_t address, struct extent *extent)
{
    return last_covering(ranges, (size_t)(found - ranges->items), address, extent);
}
