#include "tools/base/number_map.h"

#include "tools/base/memory.h"

#include <sys/mman.h>

enum { FIRST_CAPACITY = 8, HUGE_PAGE_SIZE = 2 << 20 };

/* Slots are visited at random, so with small pages a large table misses the TLB at every visit. */
static void ask_for_huge_pages(const struct number_map *map)
{
    const uintptr_t start = roundup((uintptr_t)map->slots, (uintptr_t)HUGE_PAGE_SIZE);
    const uintptr_t end = (uintptr_t)(map->slots + map->capacity) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
    if (start < end)
        madvise((void *)start, end - start, MADV_HUGEPAGE);
}

void number_map_grow(struct number_map *map)
{
    struct number_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    map->slots = NEW_ARRAY(map->slots, map->capacity);
    ask_for_huge_pages(map);
    size_t cursor = 0;
    for (const struct number_entry *entry; (entry = number_map_next(&old, &cursor));)
        *number_map_probe(map, number_map_home(map, entry->key), entry->key) = *entry;
    free(old.slots);
}

/* Moves later entries back over the hole, so that no probe stops short of its key. */
void number_map_remove(struct number_map *map, struct number_entry *entry)
{
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->slots);
    for (size_t slot = (hole + 1) & mask; map->slots[slot].key; slot = (slot + 1) & mask) {
        if (((slot - number_map_home(map, map->slots[slot].key)) & mask) >=
            ((slot - hole) & mask)) {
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
