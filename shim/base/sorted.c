#include "shim/base/sorted.h"

#include <string.h>

void *sorted_from(const struct sorted *sorted, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = sorted->area.used / sorted->record_size; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (*(const uintptr_t *)(sorted->area.base + middle * sorted->record_size) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return sorted->area.base + low * sorted->record_size;
}

void *sorted_find(const struct sorted *sorted, uintptr_t address)
{
    uintptr_t *const record = sorted_from(sorted, address);
    return record != sorted_end(sorted) && *record == address ? record : NULL;
}

void *sorted_append(struct sorted *sorted)
{
    return area_take(&sorted->area, sorted->record_size);
}

static void swap(uint8_t *one, uint8_t *other, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t moved;
        memcpy(&moved, one + at, sizeof moved);
        memcpy(one + at, other + at, sizeof moved);
        memcpy(other + at, &moved, sizeof moved);
    }
}

void sort_records(void *records, size_t count, size_t size,
                  bool (*precedes)(const void *one, const void *other))
{
    uint8_t *const base = records;
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 | 1;
        for (size_t next = gap; next < count; next++)
            for (size_t at = next;
                 at >= gap && precedes(base + at * size, base + (at - gap) * size); at -= gap)
                swap(base + at * size, base + (at - gap) * size, size);
    }
}

static bool has_lower_words(const void *one_record, const void *other_record)
{
    const uintptr_t *const one = one_record;
    const uintptr_t *const other = other_record;
    return one[0] != other[0] ? one[0] < other[0] : one[1] < other[1];
}

void sorted_settle(struct sorted *sorted)
{
    sort_records(sorted->area.base, sorted->area.used / sorted->record_size, sorted->record_size,
                 has_lower_words);
}

void *sorted_put(struct sorted *sorted, uintptr_t address)
{
    const size_t size = sorted->record_size;
    uint8_t *record = sorted_find(sorted, address);
    if (record || !area_has_room(&sorted->area, size))
        return record;
    record = sorted_from(sorted, address);
    memmove(record + size, record, (size_t)((uint8_t *)sorted_end(sorted) - record));
    sorted->area.used += size;
    *(uintptr_t *)memset(record, 0, size) = address;
    return record;
}

void sorted_remove(struct sorted *sorted, uintptr_t start, uintptr_t end)
{
    uint8_t *const first = sorted_from(sorted, start);
    const uint8_t *const after = sorted_from(sorted, end);
    if (first == after)
        return;
    memmove(first, after, (size_t)((uint8_t *)sorted_end(sorted) - after));
    sorted->area.used -= (size_t)(after - first);
}
