/* Ordering the allocator calls of different threads, without a shared clock in every call.
 *
 * Each stretch of addresses remembers the highest stamp that has touched it. A thread that finds a
 * higher one than its own takes a fresh stamp, so calls on one address are stamped in their true
 * order. Threads that keep to their own memory only ever read. See TRACE_ORDER. */
#ifndef SHIM_HEAP_ORDER_H
#define SHIM_HEAP_ORDER_H

#include "shim/thread.h"

enum { ORDER_STRETCH_SHIFT = 16, ORDER_STRETCHES = 1 << 16 };

struct heap_order {
    uint64_t *stretches; /* NULL while there has been only one thread */
    /* Rises when a thread starts or ends. Every thread then takes a fresh stamp, which keeps
     * unrelated calls roughly in order of time, for the estimate of the peak. */
    uint64_t milestone;
};

extern struct heap_order heap_order;

void heap_order_pass_milestone(void);
/* In the child of a fork. */
void heap_order_restart(void);
void heap_order_catch_up(struct thread *thread, uint64_t *stretch);

/* Before a block is released, and after one is obtained. */
static inline void heap_order_touch(struct thread *thread, uintptr_t address)
{
    uint64_t *const stretches = __atomic_load_n(&heap_order.stretches, __ATOMIC_ACQUIRE);
    if (!stretches || !address)
        return;
    uint64_t *const stretch = &stretches[(address >> ORDER_STRETCH_SHIFT) % ORDER_STRETCHES];
    if (UNLIKELY(__atomic_load_n(stretch, __ATOMIC_RELAXED) != thread->order_stamp ||
                 __atomic_load_n(&heap_order.milestone, __ATOMIC_RELAXED) !=
                     thread->order_milestone))
        heap_order_catch_up(thread, stretch);
}

#endif
