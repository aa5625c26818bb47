#include "shim/intervals.h"

#include "shim/functions/thunks.h"

/* A flag that was up before the call may have been raised again within it, so it marks both. */
void intervals_write_note(struct thread *thread, struct instant entry, struct instant end)
{
    const uint64_t start = thread->recorded_interrupts;
    const uint64_t middle =
        entry.interrupts > start && entry.interrupts <= end.interrupts ? entry.interrupts : start;
    STREAM_WRITE(&thread->stream, TRACE_INTERVAL_NOTE, NUMBER(entry.flags), NUMBER(end.flags),
                 NUMBER(middle - start), NUMBER(end.interrupts - middle));
    thread->recorded_interrupts = end.interrupts;
    thread->counter.flags = 0;
}

/* The open call may have been left by an exception or longjmp, so the stack has the last word. */
bool is_within_open_call(struct thread *thread, const struct stack_place *place)
{
    const struct hook *const open = thread->open_hook;
    const uintptr_t address = thunk_resolve(place->address + 1) - 1;
    return (address_is_in_shim(address) ||
            (address >= open->real_start && address < open->real_end)) &&
           stacks_lead_to_hook(&thread->stacks, place, (uintptr_t)thread->open_call);
}
