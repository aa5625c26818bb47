/* A thread's open call is the allocator or random function that it is in. Hooked calls that this
 * function makes itself are inner calls: they count as part of it, and get no record. */
#ifndef SHIM_HOOK_OPEN_CALL_H
#define SHIM_HOOK_OPEN_CALL_H

#include "shim/core/intervals.h"
#include "shim/hook/call.h"

static inline struct instant instant_of_entry(const struct call *call)
{
    return (struct instant){call->count, call->interrupts, call->flags};
}

/* Whether a call is made by the function that the thread's open call is in, as reallocarray calls
 * realloc: by a tail call, or from the same object further down the stack. */
bool is_within_open_call(struct thread *thread, const struct stack_place *place);

static inline bool is_inner_call(struct thread *thread, const struct stack_place *place)
{
    return UNLIKELY(thread->open_call) && is_within_open_call(thread, place);
}

/* Makes the call the open one. False, and the call is ignored, if it is an inner call. */
static inline bool open_call(struct thread *thread, struct call *call)
{
    const struct stack_place place = call_place(call);
    call->ignored = is_inner_call(thread, &place);
    if (call->ignored)
        return false;
    thread->open_call = call;
    thread->open_hook = call->hook;
    return true;
}

#endif
