#include "shim/core/intervals.h"

/* A flag that was set before the call may have been set again within it, so both intervals get it.
 */
void intervals_write_note(struct thread *thread, uint64_t entry_interrupts, uint32_t entry_flags,
                          uint64_t end_interrupts, uint32_t end_flags)
{
    const uint64_t start = thread->recorded_interrupts;
    const uint64_t middle =
        entry_interrupts > start && entry_interrupts <= end_interrupts ? entry_interrupts : start;
    STREAM_WRITE(&thread->stream, TRACE_INTERVAL_NOTE, NUMBER(entry_flags), NUMBER(end_flags),
                 NUMBER(middle - start), NUMBER(end_interrupts - middle));
    thread->recorded_interrupts = end_interrupts;
    thread->base.counter.flags = 0;
}
