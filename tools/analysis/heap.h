/* The live blocks of one process image, from its allocator calls in merged order. Blocks that it
 * did not allocate itself, as after a fork, are unknown here, and freeing them changes nothing. */
#ifndef TOOLS_ANALYSIS_HEAP_H
#define TOOLS_ANALYSIS_HEAP_H

#include "tools/base/number_map.h"
#include "tools/reader/trace/events.h"

enum { HEAP_DELAY = 16 };

struct heap_call {
    enum event_kind kind;
    uint64_t address;
    uint64_t old_address;
    uint64_t size;
    uint64_t count;
    void *owner;
};

/* Starts zeroed. */
struct heap {
    /* Address to size and owner. Allocators soon reuse an address, so a released block keeps its
     * entry, with no owner, until the room is needed. */
    struct number_map blocks;
    /* Addresses that were handed out again before the resize that released them was recorded, and
     * how many times. */
    struct number_map resizes_awaited;
    bool threaded; /* set by the user if the image has several threads */
    uint64_t live_blocks;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    struct heap_call posted[HEAP_DELAY];
    size_t posted_count;
    /* If the user sets it: told whose block a release freed, and the count inside the release. */
    void (*on_release)(void *owner, uint64_t count);
};

/* Follows one allocator call. The block that it makes, if any, is tracked if it has an owner.
 * Returns the owner of the block that it released, or NULL. */
void *heap_apply(struct heap *heap, const struct event *call, void *owner);

/* Faster: follows the call a little later, once its part of the table has been fetched. Do not mix
 * it with heap_apply. */
void heap_post(struct heap *heap, const struct event *call, void *owner);
/* Follows all the calls that were posted. */
void heap_catch_up(struct heap *heap);
/* Each live block in turn, then NULL. `cursor` starts at 0. */
const struct number_entry *heap_next_block(const struct heap *heap, size_t *cursor);
void heap_free(struct heap *heap);

#endif
