/* Cutting a thread's count into the intervals that records carry. */
#ifndef SHIM_CORE_INTERVALS_H
#define SHIM_CORE_INTERVALS_H

#include "shim/core/thread.h"

/* The thread's counter at one moment. */
struct instant {
    uint64_t count;
    uint64_t interrupts;
    uint32_t flags;
};

struct intervals {
    uint64_t gap;
    uint64_t inner;
};

static inline struct instant instant_now(const struct thread *thread)
{
    return (struct instant){thread->base.counter.count, thread->base.counter.interrupts,
                            thread->base.counter.flags};
}

/* It takes only what it needs of the two instants, which then stay in registers. */
COLD void intervals_write_note(struct thread *thread, uint64_t entry_interrupts,
                               uint32_t entry_flags, uint64_t end_interrupts, uint32_t end_flags);

/* Takes the gap up to `entry` and the interval from there to `end`, for a record that is written
 * next. Records of calls made in between, by a signal handler, have taken their part already. */
static inline struct intervals intervals_take(struct thread *thread, struct instant entry,
                                              struct instant end)
{
    if (UNLIKELY(end.flags || end.interrupts != thread->recorded_interrupts))
        intervals_write_note(thread, entry.interrupts, entry.flags, end.interrupts, end.flags);
    const uint64_t start = thread->recorded_count;
    const uint64_t last = end.count > start ? end.count : start;
    const uint64_t middle = entry.count < start ? start : entry.count < last ? entry.count : last;
    thread->recorded_count = last;
    return (struct intervals){middle - start, last - middle};
}

#endif
