#include "tools/base/number_map.h"

#include "tools/base/memory.h"

enum { FIRST_CAPACITY = 8, PREFETCHED_CAPACITY = 1 << 14, CACHE_LINE_SIZE = 64 };

/* Keys are often addresses of heap blocks, and neighbours are used together, so bits 5 to 7 pass
 * through unmixed to keep their slots close. The table's address salts the hash: a file cannot
 * be made to collide. */
static size_t home_slot(const struct number_map *map, uint64_t key)
{
    const uint64_t near_bits = 0xe0;
    uint64_t mixed = ((key & ~near_bits) ^ (uintptr_t)map->slots) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return ((mixed >> 32) + ((key & near_bits) >> 5)) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it belongs. */
static inline struct number_entry *probe(const struct number_map *map, size_t slot, uint64_t key)
{
    while (map->slots[slot].key != key && map->slots[slot].key != 0)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->slots[slot];
}

static void grow(struct number_map *map)
{
    struct number_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    map->slots = NEW_ARRAY(map->slots, map->capacity);
    size_t cursor = 0;
    for (const struct number_entry *entry; (entry = number_map_next(&old, &cursor));)
        *probe(map, home_slot(map, entry->key), entry->key) = *entry;
    free(old.slots);
}

void number_map_prefetch(const struct number_map *map, uint64_t key)
{
    if (map->capacity < PREFETCHED_CAPACITY)
        return;
    const struct number_entry *const slot = &map->slots[home_slot(map, key)];
    __builtin_prefetch(slot);
    __builtin_prefetch((const char *)slot + CACHE_LINE_SIZE);
}

struct number_entry *number_map_find(const struct number_map *map, uint64_t key)
{
    struct number_entry *const entry = map->count ? probe(map, home_slot(map, key), key) : NULL;
    return entry && entry->key ? entry : NULL;
}

/* The entry is swapped into its home slot, since it is likely to be used again soon. No empty slot
 * lies between the two places, so a probe still finds the entry that it displaced. */
struct number_entry *number_map_insert(struct number_map *map, uint64_t key)
{
    if (number_map_is_full(map))
        grow(map);
    const size_t slot = home_slot(map, key);
    struct number_entry *const home = &map->slots[slot];
    if (home->key == key)
        return home;
    struct number_entry *const place = probe(map, slot, key);
    const struct number_entry entry = place->key ? *place : (struct number_entry){.key = key};
    map->count += place->key == 0;
    *place = *home;
    *home = entry;
    return home;
}

/* Moves later entries back over the hole, so that no probe stops short of its key. */
void number_map_remove(struct number_map *map, struct number_entry *entry)
{
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->slots);
    for (size_t slot = (hole + 1) & mask; map->slots[slot].key; slot = (slot + 1) & mask) {
        if (((slot - home_slot(map, map->slots[slot].key)) & mask) >= ((slot - hole) & mask)) {
            map->slots[hole] = map->slots[slot];
            hole = slot;
        }
    }
    map->slots[hole].key = 0;
    map->count--;
}

struct number_entry *number_map_next(const struct number_map *map, size_t *cursor)
{
    while (*cursor < map->capacity)
        if (map->slots[(*cursor)++].key)
            return &map->slots[*cursor - 1];
    return NULL;
}

void number_map_free(struct number_map *map)
{
    free(map->slots);
    *map = (struct number_map){0};
}
