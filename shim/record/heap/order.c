#include "shim/record/heap/order.h"

#include "shim/common/settings.h"

#include <sys/mman.h>

_Alignas(CACHE_LINE) struct heap_order heap_order;
static _Alignas(CACHE_LINE) uint64_t last_stamp;
static uint64_t *spare_granules;

static void pass_milestone(void)
{
    __atomic_add_fetch(&heap_order.milestone, 1, __ATOMIC_RELAXED);
    if (__atomic_load_n(&heap_order.granules, __ATOMIC_RELAXED))
        return;
    uint64_t *expected = NULL;
    uint64_t *const granules =
        spare_granules ? spare_granules
                       : memory_map(ORDER_GRANULES * sizeof *granules, PROT_READ | PROT_WRITE);
    __atomic_compare_exchange_n(&heap_order.granules, &expected, granules, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
}

/* A forked child has one thread again. The old stamps can stay, since new ones are higher. */
static void restart(void)
{
    if (heap_order.granules)
        spare_granules = heap_order.granules;
    heap_order.granules = NULL;
    heap_order.granule_mask = settings.defuse & DEFUSE_SCHEDULE ? 0 : ORDER_GRANULES - 1;
}

static void reset_thread(struct thread *thread)
{
    thread->order_stamp = thread->order_milestone = 0;
}

const struct lifecycle heap_order_lifecycle = {
    .file_started = restart,
    .thread_reset = reset_thread,
    .threads_changed = pass_milestone,
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes through it. */
void heap_order_catch_up(struct thread *thread, uint64_t *granule)
{
    const uint64_t milestone = __atomic_load_n(&heap_order.milestone, __ATOMIC_RELAXED);
    uint64_t highest = __atomic_load_n(granule, __ATOMIC_RELAXED);
    if (highest > thread->order_stamp || milestone != thread->order_milestone) {
        thread->order_milestone = milestone;
        thread->order_stamp = __atomic_add_fetch(&last_stamp, 1, __ATOMIC_RELAXED);
        STREAM_WRITE(&thread->stream, TRACE_ORDER, NUMBER(thread->order_stamp));
    }
    while (highest < thread->order_stamp &&
           !__atomic_compare_exchange_n(granule, &highest, thread->order_stamp, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}
