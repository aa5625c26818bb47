/* A hash table from pairs of words to words, for look-ups on hot paths. It has open addressing,
 * where uthash would follow two pointers and keep 56 bytes of links for each entry. */
#ifndef SHIM_BASE_PAIR_MAP_H
#define SHIM_BASE_PAIR_MAP_H

#include "shim/common/system.h"

struct pair_entry {
    uintptr_t first; /* 0 in an empty slot, so never in a key */
    uintptr_t second;
    union {
        uintptr_t number;
        void *pointer;
    };
};

/* Starts zeroed. */
struct pair_map {
    struct pair_entry *slots;
    size_t capacity; /* a power of two */
    size_t count;
};

/* For the first word, from an address that may be 0. */
static inline uintptr_t pair_key(uintptr_t address)
{
    return address | UINT64_C(1) << 63;
}

static inline size_t pair_hash(uintptr_t first, uintptr_t second)
{
    return (first + second * UINT64_C(0x632be59bd9b4e019)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* Unless a function that only prefetches is inlined at once, GCC finds it idle and drops its calls.
 */
static ALWAYS_INLINE void pair_map_prefetch(const struct pair_map *map, uintptr_t first,
                                            uintptr_t second)
{
    if (map->capacity)
        __builtin_prefetch(&map->slots[pair_hash(first, second) & (map->capacity - 1)]);
}

/* The key's slot, or the empty one where it would go. The map must have a capacity. */
static inline struct pair_entry *pair_map_slot(const struct pair_map *map, uintptr_t first,
                                               uintptr_t second)
{
    for (size_t index = pair_hash(first, second);; index++) {
        struct pair_entry *const entry = &map->slots[index & (map->capacity - 1)];
        if ((entry->first == first && entry->second == second) || !entry->first)
            return entry;
    }
}

/* NULL if the key is not there. */
static inline void *pair_map_find(const struct pair_map *map, uintptr_t first, uintptr_t second)
{
    return map->capacity ? pair_map_slot(map, first, second)->pointer : NULL;
}

/* Finds the entry, or adds one whose value is 0. It lasts until the next is added. NULL without
 * memory. */
struct pair_entry *pair_map_put(struct pair_map *map, uintptr_t first, uintptr_t second);

/* False without memory. */
bool pair_map_set(struct pair_map *map, uintptr_t first, uintptr_t second, void *pointer);

void pair_map_clear(struct pair_map *map);

#endif
