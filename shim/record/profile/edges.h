/* The edges out of a node of the call tree: a small hash table of the node's own.
 *
 * A tree's tables lie in one array, in the order in which they were made. A program tends to walk
 * its paths in that order again, so they are kinder to the CPU's caches than one large table. */
#ifndef SHIM_RECORD_PROFILE_EDGES_H
#define SHIM_RECORD_PROFILE_EDGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It is far from any address, so it is no key. */
#define EDGE_UNUSED UINT64_C(0x8123456789abcdef)

struct edge {
    uintptr_t key;
    struct node *to;
};

/* Starts zeroed. It has open addressing, and always an unused slot. Before its slots comes a head,
 * whose `key` is the number of its edges. */
struct edge_table {
    uint32_t head; /* in the array; both are in bytes */
    uint32_t mask;
};

/* Starts zeroed. It begins with the table that all empty ones share. */
struct edges {
    struct edge *items;
    size_t used;
    size_t capacity;
};

static inline struct edge *edges_at(struct edge *items, const struct edge_table *table,
                                    uintptr_t offset)
{
    return (struct edge *)((uint8_t *)items + table->head + (offset & table->mask)) + 1;
}

/* The key's slot, or the unused one where it would go. Functions are mostly aligned as edges are,
 * so the first try needs no hash. */
static inline struct edge *edges_slot(struct edge *items, const struct edge_table *table,
                                      uintptr_t key)
{
    struct edge *edge = edges_at(items, table, key);
    for (uintptr_t offset = (uint32_t)key * UINT32_C(0x9e3779b9) >> 8;
         edge->key != key && edge->key != EDGE_UNUSED; offset += sizeof *items)
        edge = edges_at(items, table, offset);
    return edge;
}

/* NULL if there is none. */
static inline struct node *edges_find(struct edge *items, const struct edge_table *table,
                                      uintptr_t key)
{
    return edges_slot(items, table, key)->to;
}

/* Adds the edge, or replaces the one with its key. False without memory. */
bool edges_set(struct edges *edges, struct edge_table *table, struct edge edge);

/* The caller zeroes every table. False without memory, which is needed only the first time. */
bool edges_clear(struct edges *edges);

#endif
