#include "shim/record/heap/settle.h"

#include "shim/base/library.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/divert/divert.h"
#include "shim/hook/hooks.h"

/* Facts of glibc's malloc. */
enum {
    SMALLEST_BLOCK = 24,
    SIZE_STEP = 16,
    CACHED_SIZES = 64,
    CACHED_BLOCKS = 16, /* of each size, in a thread's cache; 7 in most versions */
};

enum { FRESH_ALIGNMENT = 64 << 20, MOST_BLOCKS_TAKEN = 1 << 25 };

struct heap_functions {
    void *(*allocate)(size_t size);
    void *(*move_end)(intptr_t distance);
};

/* malloc moves the heap's end only when it has no free block left to split. */
static void take_free_blocks(const struct heap_functions *heap)
{
    const void *const end = heap->move_end(0);
    for (size_t taken = 0; taken < MOST_BLOCKS_TAKEN && heap->move_end(0) == end; taken++)
        if (!heap->allocate(SMALLEST_BLOCK))
            return;
}

static void settle(void *functions)
{
    const struct heap_functions *const heap = functions;
    take_free_blocks(heap);
    for (size_t size = 0; size < CACHED_SIZES; size++)
        for (size_t block = 0; block < CACHED_BLOCKS; block++)
            heap->allocate(SMALLEST_BLOCK + size * SIZE_STEP);
    const uintptr_t end = (uintptr_t)heap->move_end(0);
    /* malloc leaves the gap alone, and starts afresh behind it. */
    if ((intptr_t)heap->move_end((intptr_t)(round_up(end + 1, FRESH_ALIGNMENT) - end)) != -1)
        take_free_blocks(heap);
}

/* One that waits for its turn within the allocator may hold the heap's lock. */
static bool may_wait_for_another(const struct thread *thread)
{
    if (!(settings.defuse & DEFUSE_SCHEDULE))
        return false;
    for (const struct thread *other = thread_first(); other; other = thread_next(other))
        if (other != thread && thread_state_of(&other->base) == THREAD_RUNNING &&
            (other->open_call || !(settings.hooks & HOOKS_ALLOC)))
            return true;
    return false;
}

bool heap_settle(const struct thread *thread)
{
    const struct link_map *const libc = process.standalone ? NULL : hooks_libc();
    struct heap_functions heap = {
        (void *(*)(size_t))function_exported_by(libc, "__libc_malloc").address,
        (void *(*)(intptr_t))function_exported_by(libc, "sbrk").address};
    if (!heap.allocate || !heap.move_end || thread->identity.key != process.identity.key ||
        may_wait_for_another(thread))
        return false;
    library_call(settle, &heap);
    return true;
}
