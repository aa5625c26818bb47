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

void *sorted_put(struct sorted *sorted, uintptr_t address)
{
    const size_t size = sorted->record_size;
    if (!sorted->area.base)
        area_open(&sorted->area, MOST_RECORDS * size, PROT_READ | PROT_WRITE);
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
