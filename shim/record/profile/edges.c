#include "shim/record/profile/edges.h"

#include "shim/base/memory.h"

static size_t slots_of(const struct edge_table *table)
{
    return table->mask / sizeof(struct edge) + 1;
}

static struct edge *head_of(const struct edges *edges, const struct edge_table *table)
{
    return edges->items + table->head / sizeof(struct edge);
}

static bool add_table(struct edges *edges, struct edge_table *table, size_t slots)
{
    if (edges->used + slots >= UINT32_MAX / sizeof(struct edge))
        return false;
    while (edges->used + slots >= edges->capacity)
        if (!MEMORY_DOUBLE(edges->items, edges->capacity))
            return false;
    *table = (struct edge_table){(uint32_t)(edges->used * sizeof(struct edge)),
                                 (uint32_t)((slots - 1) * sizeof(struct edge))};
    edges->items[edges->used++].key = 0;
    while (slots-- > 0)
        edges->items[edges->used++] = (struct edge){EDGE_UNUSED, NULL};
    return true;
}

/* The old slots are wasted until the next clearing. */
static bool double_table(struct edges *edges, struct edge_table *table)
{
    const struct edge_table old = *table;
    if (!add_table(edges, table, 2 * slots_of(&old)))
        return false;
    const struct edge *const head = head_of(edges, &old);
    head_of(edges, table)->key = head->key;
    for (const struct edge *edge = head + 1; edge <= head + slots_of(&old); edge++)
        if (edge->to)
            *edges_table_slot(edges->items, table, edge->key) = *edge;
    return true;
}

bool edges_set(struct edges *edges, struct node_edges *from, struct edge edge)
{
    struct edge *const own = edges_own_slot(from, edge.key);
    if (own->key == edge.key || own->key == EDGE_UNUSED) {
        *own = edge;
        return true;
    }
    struct edge_table *const table = &from->table;
    if (!edges_table_slot(edges->items, table, edge.key)->to) {
        if (head_of(edges, table)->key == slots_of(table) / 2 && !double_table(edges, table))
            return false;
        head_of(edges, table)->key++;
    }
    *edges_table_slot(edges->items, table, edge.key) = edge;
    return true;
}

bool edges_clear(struct edges *edges)
{
    struct edge_table empty;
    edges->used = 0;
    return add_table(edges, &empty, 1);
}
