#include "shim/base/pair_map.h"

#include "shim/base/assert.h"
#include "shim/base/memory.h"

#include <string.h>

enum { FIRST_CAPACITY = 64 };

static bool grow(struct pair_map *map)
{
    struct pair_map larger = {.capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY,
                              .count = map->count};
    if (!(larger.slots = memory_keep(larger.capacity * sizeof *larger.slots)))
        return false;
    for (const struct pair_entry *entry = map->slots; entry < map->slots + map->capacity; entry++)
        if (entry->first)
            *pair_map_slot(&larger, entry->first, entry->second) = *entry;
    memory_release(map->slots, map->capacity * sizeof *map->slots);
    *map = larger;
    return true;
}

struct pair_entry *pair_map_put(struct pair_map *map, uintptr_t first, uintptr_t second)
{
    ASSERT(first);
    if (8 * map->count >= 5 * map->capacity && !grow(map))
        return NULL;
    struct pair_entry *const entry = pair_map_slot(map, first, second);
    map->count += !entry->first;
    entry->first = first;
    entry->second = second;
    return entry;
}

bool pair_map_set(struct pair_map *map, uintptr_t first, uintptr_t second, void *pointer)
{
    struct pair_entry *const entry = pair_map_put(map, first, second);
    if (entry)
        entry->pointer = pointer;
    return entry;
}

void pair_map_clear(struct pair_map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}
