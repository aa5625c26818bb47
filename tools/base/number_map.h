/* A hash table from numbers other than 0, for work that is done for every record. It has open
 * addressing because uthash, with an allocation and 56 bytes of links for each entry, would
 * dominate both the time and the memory of a report. */
#ifndef TOOLS_BASE_NUMBER_MAP_H
#define TOOLS_BASE_NUMBER_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct number_entry {
    uint64_t key; /* 0 in an empty slot */
    uint64_t number;
    void *pointer;
};

/* Starts zeroed. */
struct number_map {
    struct number_entry *slots;
    size_t capacity; /* a power of two */
    size_t count;
};

/* Whether the next insertion would enlarge it. */
static inline bool number_map_is_full(const struct number_map *map)
{
    return 8 * map->count >= 5 * map->capacity;
}

void number_map_grow(struct number_map *map);

/* Keys are often addresses of heap blocks, and neighbours are used together, so bits 5 to 7 pass
 * through unmixed to keep their slots close. The table's address salts the hash: a file cannot
 * be made to collide. */
static inline size_t number_map_home(const struct number_map *map, uint64_t key)
{
    const uint64_t near_bits = 0xe0;
    uint64_t mixed = ((key & ~near_bits) ^ (uintptr_t)map->slots) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return ((mixed >> 32) + ((key & near_bits) >> 5)) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it belongs. */
static inline struct number_entry *number_map_probe(const struct number_map *map, size_t slot,
                                                    uint64_t key)
{
    while (map->slots[slot].key != key && map->slots[slot].key != 0)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->slots[slot];
}

/* Starts to bring the key's slot into the CPU's cache. Unless it is inlined early, gcc takes it for
 * a function without effects and drops the call. */
__attribute__((always_inline)) static inline void number_map_prefetch(const struct number_map *map,
                                                                      uint64_t key)
{
    enum { PREFETCHED_CAPACITY = 1 << 14, CACHE_LINE_SIZE = 64 };
    if (map->capacity < PREFETCHED_CAPACITY)
        return;
    const struct number_entry *const slot = &map->slots[number_map_home(map, key)];
    __builtin_prefetch(slot);
    __builtin_prefetch((const char *)slot + CACHE_LINE_SIZE);
}

/* An entry lasts until the next insertion or removal. */
static inline struct number_entry *number_map_find(const struct number_map *map, uint64_t key)
{
    struct number_entry *const entry =
        map->count ? number_map_probe(map, number_map_home(map, key), key) : NULL;
    return entry && entry->key ? entry : NULL;
}

/* A new entry has zeros for its values.
 *
 * The entry is swapped into its home slot, since it is likely to be used again soon. No empty slot
 * lies between the two places, so a probe still finds the entry that it displaced. */
static inline struct number_entry *number_map_insert(struct number_map *map, uint64_t key)
{
    if (number_map_is_full(map))
        number_map_grow(map);
    const size_t slot = number_map_home(map, key);
    struct number_entry *const home = &map->slots[slot];
    if (home->key == key)
        return home;
    struct number_entry *const place = number_map_probe(map, slot, key);
    const struct number_entry entry = place->key ? *place : (struct number_entry){.key = key};
    map->count += place->key == 0;
    *place = *home;
    *home = entry;
    return home;
}

void number_map_remove(struct number_map *map, struct number_entry *entry);
/* Each entry in turn, in no repeatable order, then NULL. `cursor` starts at 0. */
struct number_entry *number_map_next(const struct number_map *map, size_t *cursor);
void number_map_free(struct number_map *map);

#endif
