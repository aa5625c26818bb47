#include "tools/reader/symbols/address_ranges.h"

#include "tools/base/memory.h"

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
}

const void *address_ranges_find(const struct address_ranges *ranges, uint64_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < ranges->items[low - 1].end ? ranges->items[low - 1].owner : NULL;
}
