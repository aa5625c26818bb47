#include "shim/heap_order.h"

#include <sys/mman.h>

enum { CACHE_LINE = 64 };

_Alignas(CACHE_LINE) struct heap_order heap_order;
static _Alignas(CACHE_LINE) uint64_t last_stamp;
static uint64_t *spare_stretches;

void heap_order_pass_milestone(void)
{
    __atomic_add_fetch(&heap_order.milestone, 1, __ATOMIC_RELAXED);
    if (__atomic_load_n(&heap_order.stretches, __ATOMIC_RELAXED))
        return;
    uint64_t *expected = NULL;
    uint64_t *const stretches =
        spare_stretches ? spare_stretches
                        : memory_map(ORDER_STRETCHES * sizeof *stretches, PROT_READ | PROT_WRITE);
    __atomic_compare_exchange_n(&heap_order.stretches, &expected, stretches, false,
                                __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

/* The old stamps can stay, since new ones are higher. */
void heap_order_restart(void)
{
    if (heap_order.stretches)
        spare_stretches = heap_order.stretches;
    heap_order.stretches = NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes through it. */
void heap_order_catch_up(struct thread *thread, uint64_t *stretch)
{
    const uint64_t milestone = __atomic_load_n(&heap_order.milestone, __ATOMIC_RELAXED);
    uint64_t highest = __atomic_load_n(stretch, __ATOMIC_RELAXED);
    if (highest > thread->order_stamp || milestone != thread->order_milestone) {
        thread->order_milestone = milestone;
        thread->order_stamp = __atomic_add_fetch(&last_stamp, 1, __ATOMIC_RELAXED);
        STREAM_WRITE(&thread->stream, TRACE_ORDER, NUMBER(thread->order_stamp));
    }
    while (highest < thread->order_stamp &&
           !__atomic_compare_exchange_n(stretch, &highest, thread->order_stamp, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}
