/* The edges out of a node of the call tree.
 *
 * Following calls is a chain of loads, one for each call. So a node has a few slots in itself,
 * whose addresses need no load. An edge whose slot is taken goes to a hash table of the node's own.
 * A tree's tables lie in one array, in the order in which they were made: a program tends to walk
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

/* It has open addressing, and always an unused slot. Before its slots comes a head, whose `key` is
 * the number of its edges. */
struct edge_table {
    uint32_t head; /* in the array; both are in bytes */
    uint32_t mask;
};

struct node_edges {
    struct edge_table table;
    struct edge own[4];
};

/* Starts zeroed. It begins with the table that all empty ones share. */
struct edges {
    struct edge *items;
    size_t used;
    size_t capacity;
};

static inline void edges_start(struct node_edges *from)
{
    const struct edge unused = {EDGE_UNUSED, NULL};
    *from = (struct node_edges){.own = {unused, unused, unused, unused}};
}

/* Functions are mostly aligned as edges are, so this needs no hash. */
static inline struct edge *edges_own_slot(struct node_edges *from, uintptr_t key)
{
    return (struct edge *)((uint8_t *)from->own + (key & (sizeof from->own - sizeof *from->own)));
}

/* The table's slot that the key is looked for in first, or the one that is `probes` further on. */
static inline struct edge *edges_probe(struct edge *items, const struct edge_table *table,
                                       uintptr_t key, uint32_t probes)
{
    const size_t offset = ((uint32_t)key * UINT32_C(0x9e3779b9) >> 8) + probes * sizeof *items;
    return (struct edge *)((uint8_t *)items + table->head + (offset & table->mask)) + 1;
}

/* The key's slot, or the unused one where it would go. */
static inline struct edge *edges_table_slot(struct edge *items, const struct edge_table *table,
                                            uintptr_t key)
{
    for (uint32_t probes = 0;; probes++) {
        struct edge *const edge = edges_probe(items, table, key, probes);
        if (edge->key == key || edge->key == EDGE_UNUSED)
            return edge;
    }
}

/* NULL if there is none. */
static inline struct node *edges_find(struct edge *items, struct node_edges *from, uintptr_t key)
{
    const struct edge *const own = edges_own_slot(from, key);
    return own->key == key ? own->to : edges_table_slot(items, &from->table, key)->to;
}

/* Adds the edge, or replaces the one with its key. False without memory. */
bool edges_set(struct edges *edges, struct node_edges *from, struct edge edge);

/* Every node must start again. False without memory, which is needed only the first time. */
bool edges_clear(struct edges *edges);

#endif
