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

/* An entry lasts until the next insertion or removal. A new one has zeros for its values. */
struct number_entry *number_map_find(const struct number_map *map, uint64_t key);
struct number_entry *number_map_insert(struct number_map *map, uint64_t key);
void number_map_remove(struct number_map *map, struct number_entry *entry);
/* Starts to bring the key's slot into the CPU's cache. */
void number_map_prefetch(const struct number_map *map, uint64_t key);
/* Each entry in turn, in no repeatable order, then NULL. `cursor` starts at 0. */
struct number_entry *number_map_next(const struct number_map *map, size_t *cursor);
void number_map_free(struct number_map *map);

#endif
