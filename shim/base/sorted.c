#include "shim/base/sorted.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_RECORDS = 1 << 20 };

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

static bool has_room(struct sorted *sorted)
{
    if (!sorted->area.base)
        area_open(&sorted->area, MOST_RECORDS * sorted->record_size, PROT_READ | PROT_WRITE);
    return area_has_room(&sorted->area, sorted->record_size);
}

void *sorted_append(struct sorted *sorted)
{
    return has_room(sorted) ? area_take(&sorted->area, sorted->record_size) : NULL;
}

static uintptr_t *record_at(const struct sorted *sorted, size_t index)
{
    return (uintptr_t *)(sorted->area.base + index * sorted->record_size);
}

static bool precedes(const uintptr_t *one, const uintptr_t *other)
{
    return one[0] != other[0] ? one[0] < other[0] : one[1] < other[1];
}

/* Shell's sort, since it needs no memory. */
void sorted_settle(struct sorted *sorted)
{
    const size_t count = sorted->area.used / sorted->record_size;
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 | 1;
        for (size_t next = gap; next < count; next++) {
            for (size_t at = next;
                 at >= gap && precedes(record_at(sorted, at), record_at(sorted, at - gap));
                 at -= gap) {
                for (size_t word = 0; word < sorted->record_size / sizeof(uintptr_t); word++) {
                    const uintptr_t moved = record_at(sorted, at)[word];
                    record_at(sorted, at)[word] = record_at(sorted, at - gap)[word];
                    record_at(sorted, at - gap)[word] = moved;
                }
            }
        }
    }
}

void *sorted_put(struct sorted *sorted, uintptr_t address)
{
    const size_t size = sorted->record_size;
    uint8_t *record = sorted_find(sorted, address);
    if (record || !has_room(sorted))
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
