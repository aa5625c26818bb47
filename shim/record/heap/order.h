/* Ordering the allocator calls of different threads, without a shared clock in every call.
 *
 * Each 64 KiB granule of the address space remembers the highest stamp that has touched it. A
 * thread that finds a higher one than its own takes a fresh stamp, so calls on one address are
 * stamped in their true order. Threads that keep to their own memory only ever read. See
 * TRACE_ORDER.
 *
 * Threads that take turns cannot contend, so they share one granule, and all their calls are
 * ordered. */
#ifndef SHIM_RECORD_HEAP_ORDER_H
#define SHIM_RECORD_HEAP_ORDER_H

#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"

enum { ORDER_GRANULE_SHIFT = 16, ORDER_GRANULES = 1 << 16 };

struct heap_order {
    uint64_t *granules; /* NULL while there has been only one thread */
    uintptr_t granule_mask;
    /* Rises when a thread starts or ends. Every thread then takes a fresh stamp, which keeps
     * unrelated calls roughly in order of time, for the estimate of the peak. */
    uint64_t milestone;
};

extern struct heap_order heap_order;
extern const struct lifecycle heap_order_lifecycle;

void heap_order_catch_up(struct thread *thread, uint64_t *granule);

static inline bool heap_order_is_kept(void)
{
    return __atomic_load_n(&heap_order.granules, __ATOMIC_RELAXED);
}

/* Before a block is released, and after one is obtained. */
static inline void heap_order_touch(struct thread *thread, uintptr_t address)
{
    uint64_t *const granules = __atomic_load_n(&heap_order.granules, __ATOMIC_ACQUIRE);
    if (!granules || !address)
        return;
    uint64_t *const granule = &granules[(address >> ORDER_GRANULE_SHIFT) & heap_order.granule_mask];
    if (UNLIKELY(__atomic_load_n(granule, __ATOMIC_RELAXED) != thread->order_stamp ||
                 __atomic_load_n(&heap_order.milestone, __ATOMIC_RELAXED) !=
                     thread->order_milestone))
        heap_order_catch_up(thread, granule);
}

#endif
