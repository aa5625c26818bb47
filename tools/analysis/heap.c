#include "tools/analysis/heap.h"

#include "tools/analysis/runtime_blocks.h"

/* A block's number holds its size, which an address space bounds, and above that the low bits of
 * the index of the thread that made it. */
enum { SIZE_BITS = 48 };
#define LARGEST_SIZE ((UINT64_C(1) << SIZE_BITS) - 1)

static void blocks_add(struct blocks *sum, struct blocks more)
{
    sum->blocks += more.blocks;
    sum->bytes += more.bytes;
}

void heap_use_add(struct heap_use *sum, const struct heap_use *more)
{
    blocks_add(&sum->unfreed, more->unfreed);
    blocks_add(&sum->leaked, more->leaked);
    sum->peak_bytes += more->peak_bytes;
    sum->temporary_calls += more->temporary_calls;
    sum->temporary_count += more->temporary_count;
    sum->release_count += more->release_count;
}

void heap_start(struct heap *heap, const struct image *image)
{
    *heap = (struct heap){.image = image, .peak_number = 1};
    heap->latest = NEW_ARRAY(heap->latest, image->thread_count);
}

static inline void save_share(struct heap *heap, struct heap_owner *owner)
{
    if (LIKELY(owner->saved_at == heap->peak_number))
        return;
    if (owner->saved_at == 0) {
        owner->next = heap->owners;
        heap->owners = owner;
    }
    owner->saved_at = heap->peak_number;
    owner->saved_bytes = owner->live.bytes;
}

static inline void disown(struct heap *heap, struct number_entry *block)
{
    struct heap_owner *const owner = block->pointer;
    const struct blocks less = {UINT64_MAX, -(block->number & LARGEST_SIZE)};
    save_share(heap, owner);
    blocks_add(&owner->live, less);
    blocks_add(&heap->live, less);
    block->pointer = NULL;
}

/* The address alone does not prove a temporary: another thread may have freed the block, been given
 * the address again, and passed it back. */
static inline bool release(struct heap *heap, const struct heap_call *call, uint64_t address,
                           uint64_t count)
{
    struct number_entry *const block = number_map_find(&heap->blocks, address);
    if (UNLIKELY(!block || !block->pointer)) {
        heap->unknown_releases++;
        return false;
    }
    struct heap_use *const use = &((struct heap_owner *)block->pointer)->use;
    const struct latest_block *const latest = &heap->latest[call->thread_index];
    use->release_count += count;
    if (latest->address == address && block->number >> SIZE_BITS == (uint16_t)call->thread_index) {
        use->temporary_calls++;
        use->temporary_count += latest->count + count;
        heap->use.temporary_calls++;
        heap->use.temporary_count += latest->count + count;
    }
    disown(heap, block);
    return true;
}

/* Removing an entry moves a later one into its slot, so the cursor steps back to see that one. */
COLD static void drop_released_blocks(struct heap *heap)
{
    size_t cursor = 0;
    for (struct number_entry *block; (block = number_map_next(&heap->blocks, &cursor));) {
        if (!block->pointer) {
            number_map_remove(&heap->blocks, block);
            cursor--;
        }
    }
}

/* The count of a resize is that of its new block. */
static bool release_by_resize(struct heap *heap, const struct heap_call *call)
{
    if (call->old_address == 0 || (call->address == 0 && call->size != 0))
        return false;
    struct number_entry *const awaited =
        call->address == call->old_address
            ? NULL
            : number_map_find(&heap->resizes_awaited, call->old_address);
    if (!awaited)
        return release(heap, call, call->old_address, 0);
    if (--awaited->number == 0)
        number_map_remove(&heap->resizes_awaited, awaited);
    return false;
}

static inline void allocate(struct heap *heap, const struct heap_call *call)
{
    if (UNLIKELY(number_map_is_full(&heap->blocks)) &&
        4 * heap->live.blocks < 3 * heap->blocks.count)
        drop_released_blocks(heap);
    struct number_entry *const block = number_map_insert(&heap->blocks, call->address);
    if (UNLIKELY(block->pointer)) {
        disown(heap, block);
        if (heap->image->thread_count > 1)
            number_map_insert(&heap->resizes_awaited, call->address)->number++;
    }
    if (!call->owner)
        return;
    const struct blocks more = {1, MIN(call->size, LARGEST_SIZE)};
    block->number = (uint64_t)call->thread_index << SIZE_BITS | more.bytes;
    block->pointer = call->owner;
    save_share(heap, call->owner);
    blocks_add(&call->owner->live, more);
    blocks_add(&heap->live, more);
    heap->allocations++;
    if (heap->live.bytes <= heap->peak_bytes)
        return;
    heap->peak_bytes = heap->live.bytes;
    heap->peak_number++;
    heap->peak =
        (struct moment){&heap->image->threads[call->thread_index], call->position, call->region};
}

/* Releasing NULL does nothing, so a block before it can still be a temporary. */
static inline bool follow(struct heap *heap, const struct heap_call *call)
{
    if (call->kind == EVENT_RELEASE) {
        if (call->address == 0)
            return false;
        const bool released = release(heap, call, call->address, call->count);
        heap->latest[call->thread_index].address = 0;
        return released;
    }
    const bool released = call->kind == EVENT_RESIZE && release_by_resize(heap, call);
    heap->latest[call->thread_index] = (struct latest_block){call->address, call->count};
    if (call->address != 0)
        allocate(heap, call);
    return released;
}

bool heap_apply(struct heap *heap, const struct heap_call *call)
{
    return follow(heap, call);
}

__attribute__((flatten)) void heap_catch_up(struct heap *heap)
{
    for (size_t index = 0; index < heap->posted_count; index++)
        follow(heap, &heap->posted[index]);
    heap->posted_count = 0;
}

void heap_finish(struct heap *heap, struct peak_shares *highest)
{
    heap_catch_up(heap);
    const bool is_highest = heap->peak_bytes > highest->peak_bytes;
    if (is_highest) {
        highest->peak_bytes = heap->peak_bytes;
        highest->count = 0;
    }
    for (struct heap_owner *owner = heap->owners; owner; owner = owner->next) {
        struct heap_use left = {.unfreed = owner->live};
        if (owner->live.blocks > 0 && !runtime_keeps_blocks_of(owner->stack))
            left.leaked = owner->live;
        heap_use_add(&owner->use, &left);
        heap_use_add(&heap->use, &left);
        save_share(heap, owner);
        if (is_highest && owner->saved_bytes > 0)
            APPEND(highest->items, highest->count, (struct peak_share){owner, owner->saved_bytes});
        owner->live = (struct blocks){0};
        owner->saved_at = 0;
    }
    heap->use.peak_bytes = heap->peak_bytes;
    number_map_free(&heap->blocks);
    number_map_free(&heap->resizes_awaited);
    free(heap->latest);
}

void peak_shares_settle(struct peak_shares *highest)
{
    for (size_t index = 0; index < highest->count; index++)
        highest->items[index].owner->use.peak_bytes += highest->items[index].bytes;
    free(highest->items);
}
