#include "tools/analysis/heap.h"

static void *disown(struct heap *heap, struct number_entry *block)
{
    void *const owner = block->pointer;
    heap->live_blocks -= owner != NULL;
    heap->live_bytes -= block->number;
    block->number = 0;
    block->pointer = NULL;
    return owner;
}

static void *release(struct heap *heap, uint64_t address)
{
    struct number_entry *const block = address ? number_map_find(&heap->blocks, address) : NULL;
    return block ? disown(heap, block) : NULL;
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

static void *release_by_resize(struct heap *heap, const struct heap_call *call)
{
    if (call->old_address == 0 || (call->address == 0 && call->size != 0))
        return NULL;
    struct number_entry *const awaited =
        call->address == call->old_address
            ? NULL
            : number_map_find(&heap->resizes_awaited, call->old_address);
    if (!awaited)
        return release(heap, call->old_address);
    if (--awaited->number == 0)
        number_map_remove(&heap->resizes_awaited, awaited);
    return NULL;
}

static void allocate(struct heap *heap, const struct heap_call *call)
{
    if (UNLIKELY(number_map_is_full(&heap->blocks)) &&
        4 * heap->live_blocks < 3 * heap->blocks.count)
        drop_released_blocks(heap);
    struct number_entry *const block = number_map_insert(&heap->blocks, call->address);
    if (UNLIKELY(block->pointer) && disown(heap, block) && heap->threaded)
        number_map_insert(&heap->resizes_awaited, call->address)->number++;
    if (!call->owner)
        return;
    block->number = call->size;
    block->pointer = call->owner;
    heap->live_blocks++;
    heap->live_bytes += call->size;
    heap->peak_bytes = MAX(heap->peak_bytes, heap->live_bytes);
}

static inline void *follow(struct heap *heap, const struct heap_call *call)
{
    if (call->kind == EVENT_RELEASE) {
        void *const owner = release(heap, call->address);
        if (owner && heap->on_release)
            heap->on_release(owner, call->count);
        return owner;
    }
    void *const released = call->kind == EVENT_RESIZE ? release_by_resize(heap, call) : NULL;
    if (call->address != 0)
        allocate(heap, call);
    return released;
}

static struct heap_call call_of(const struct event *call, void *owner)
{
    return (struct heap_call){call->kind, call->address,     call->old_address,
                              call->size, call->inner.count, owner};
}

void *heap_apply(struct heap *heap, const struct event *call, void *owner)
{
    const struct heap_call now = call_of(call, owner);
    return follow(heap, &now);
}

void heap_catch_up(struct heap *heap)
{
    for (size_t index = 0; index < heap->posted_count; index++)
        follow(heap, &heap->posted[index]);
    heap->posted_count = 0;
}

void heap_post(struct heap *heap, const struct event *call, void *owner)
{
    if (heap->posted_count == HEAP_DELAY)
        heap_catch_up(heap);
    number_map_prefetch(&heap->blocks, call->address);
    heap->posted[heap->posted_count++] = call_of(call, owner);
}

const struct number_entry *heap_next_block(const struct heap *heap, size_t *cursor)
{
    const struct number_entry *block;
    while ((block = number_map_next(&heap->blocks, cursor)) && !block->pointer)
        continue;
    return block;
}

void heap_free(struct heap *heap)
{
    number_map_free(&heap->blocks);
    number_map_free(&heap->resizes_awaited);
}
