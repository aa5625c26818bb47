#include "shim/core/intervals.h"

/* A flag that was set before the call may have been set again within it, so both intervals get it.
 */
void intervals_write_note(struct thread *thread, struct instant entry, struct instant end)
{
    const uint64_t start = thread->recorded_interrupts;
    const uint64_t middle =
        entry.interrupts > start && entry.interrupts <= end.interrupts ? entry.interrupts : start;
    STREAM_WRITE(&thread->stream, TRACE_INTERVAL_NOTE, NUMBER(entry.flags), NUMBER(end.flags),
                 NUMBER(middle - start), NUMBER(end.interrupts - middle));
    thread->recorded_interrupts = end.interrupts;
    thread->base.counter.flags = 0;
}
