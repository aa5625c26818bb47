/* An area used as an array of records, each of which starts with an address that it is sorted by.
 */
#ifndef SHIM_BASE_SORTED_H
#define SHIM_BASE_SORTED_H

#include "shim/base/memory.h"

struct sorted {
    struct area area;
    size_t record_size;
};

#define SORTED_OF(type)                                                                            \
    {                                                                                              \
        .area.moves = true, .record_size = sizeof(type)                                            \
    }

static inline void *sorted_end(const struct sorted *sorted)
{
    return sorted->area.base + sorted->area.used;
}

/* The first record at or above the address, or the end. */
void *sorted_from(const struct sorted *sorted, uintptr_t address);

/* The record for exactly that address, or NULL. */
void *sorted_find(const struct sorted *sorted, uintptr_t address);

/* Finds the record, or adds one that is zeroed but for the address. NULL without memory. */
void *sorted_put(struct sorted *sorted, uintptr_t address);

/* For many records in no order: this adds one at the end, and sorted_settle then sorts them all by
 * their first two words. Nothing else may be done in between. */
void *sorted_append(struct sorted *sorted);
void sorted_settle(struct sorted *sorted);

void sorted_remove(struct sorted *sorted, uintptr_t start, uintptr_t end);

/* Sorts any array whose records' size is a multiple of 8. It is Shell's sort, which needs no
 * memory. */
void sort_records(void *records, size_t count, size_t size,
                  bool (*precedes)(const void *one, const void *other));

#endif
