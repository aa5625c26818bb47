/* Allocations that are freed together. */
#ifndef TOOLS_BASE_POOL_H
#define TOOLS_BASE_POOL_H

#include "tools/base/memory.h"

struct pool {
    void **blocks;
    size_t count;
};

/* Takes over a block from malloc, and returns it. */
static inline void *pool_keep(struct pool *pool, void *block)
{
    APPEND(pool->blocks, pool->count, block);
    return block;
}

static inline void *pool_zeroed(struct pool *pool, size_t size)
{
    return pool_keep(pool, xcalloc(1, size));
}

static inline void pool_free(struct pool *pool)
{
    for (size_t index = 0; index < pool->count; index++)
        free(pool->blocks[index]);
    free(pool->blocks);
    *pool = (struct pool){0};
}

#endif
