#include "shim/hook/open_call.h"

/* The open call may have been left by an exception or longjmp, so the stack has the last word. */
bool is_within_open_call(struct thread *thread, const struct stack_place *place)
{
    const struct hook *const open = thread->open_hook;
    const uintptr_t address = stacks_original_return(place->address + 1) - 1;
    return (address_is_in_shim(address) ||
            (address >= open->real_start && address < open->real_end)) &&
           stacks_lead_to_hook(&thread->stacks, place, (uintptr_t)thread->open_call);
}
