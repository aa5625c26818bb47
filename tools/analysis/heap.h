/* The live blocks of one process image, from its allocator calls in merged order. Blocks that it
 * did not allocate itself, as after a fork, are unknown here, and freeing them changes nothing. */
#ifndef TOOLS_ANALYSIS_HEAP_H
#define TOOLS_ANALYSIS_HEAP_H

#include "tools/base/number_map.h"
#include "tools/reader/trace/events.h"

enum { HEAP_DELAY = 16 };

struct blocks {
    uint64_t blocks;
    uint64_t bytes;
};

/* What became of some allocations. */
struct heap_use {
    uint64_t release_count; /* inside the calls that freed any of the blocks */
    /* Blocks that their thread's next allocator call freed or resized, and the count inside the
     * calls that allocated and freed them. */
    uint64_t temporary_calls;
    uint64_t temporary_count;
    struct blocks unfreed;
    struct blocks leaked; /* unfreed, less what a runtime keeps for itself */
    uint64_t peak_bytes;  /* live at the peak */
};

void heap_use_add(struct heap_use *sum, const struct heap_use *more);

/* The allocations that are summed together, such as those of a site. Starts zeroed but for the
 * stack. What each call touches comes first, to share a cache line. */
struct heap_owner {
    /* The heap's own, within one image. Nothing is copied at a new peak. Instead an owner saves its
     * share of the latest peak just before the first change that follows it. */
    struct blocks live;
    uint64_t saved_bytes;
    uint64_t saved_at; /* the number of that peak; 0 if the owner is not in the heap's list */

    struct heap_use use; /* over all the images so far; the peak's share is set last of all */
    const struct stack *stack;
    struct heap_owner *next; /* in that list */
};

/* Where a thread was at the end of a call. */
struct moment {
    const struct thread *thread;
    uint64_t position;         /* its count so far */
    const struct name *region; /* the innermost open one, or NULL */
};

struct heap_call {
    enum event_kind kind;
    uint32_t thread_index;
    uint64_t address;
    uint64_t old_address;
    uint64_t size;
    uint64_t count;
    struct heap_owner *owner; /* of the block that it makes, which is tracked only if it has one */
    uint64_t position;
    const struct name *region;
};

struct heap {
    const struct image *image;
    /* By address. Allocators soon reuse an address, so a released block keeps its entry, with no
     * owner, until the room is needed. */
    struct number_map blocks;
    /* Addresses that were handed out again before the resize that released them was recorded, and
     * how many times. */
    struct number_map resizes_awaited;
    struct latest_block {
        uint64_t address; /* 0 if the call made none */
        uint64_t count;
    } * latest; /* of each thread's last call */
    struct heap_owner *owners;
    struct blocks live;
    uint64_t peak_bytes;
    uint64_t peak_number; /* rises with each new peak */
    struct moment peak;   /* when it was first reached; without a thread if `peak_bytes` is 0 */
    uint64_t allocations;
    uint64_t unknown_releases;
    struct heap_use use; /* of all the owners, after heap_finish; without the release count */
    struct heap_call posted[HEAP_DELAY];
    size_t posted_count;
    uint64_t prefetched; /* the last address; temporaries repeat it */
};

void heap_start(struct heap *heap, const struct image *image);

/* Follows one allocator call. Returns whether it released a tracked block. */
bool heap_apply(struct heap *heap, const struct heap_call *call);

/* Follows all the calls that were posted. */
void heap_catch_up(struct heap *heap);

/* Faster: the call that is put into the result is followed a little later, once the table's part
 * for `address` has been fetched. Do not mix it with heap_apply. */
static inline struct heap_call *heap_post(struct heap *heap, uint64_t address)
{
    if (heap->posted_count == HEAP_DELAY)
        heap_catch_up(heap);
    if (address != heap->prefetched)
        number_map_prefetch(&heap->blocks, address);
    heap->prefetched = address;
    return &heap->posted[heap->posted_count++];
}

/* The owners' shares of the highest peak among some images. Starts zeroed. */
struct peak_shares {
    uint64_t peak_bytes;
    struct peak_share {
        struct heap_owner *owner;
        uint64_t bytes;
    } * items;
    size_t count;
};

/* At the image's end: gives the owners their unfreed blocks, and frees the heap's tables. */
void heap_finish(struct heap *heap, struct peak_shares *highest);
/* After the last image: gives the owners their shares, and frees the list. */
void peak_shares_settle(struct peak_shares *highest);

#endif
