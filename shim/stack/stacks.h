/* Capturing call stacks. Each thread has its own tables, so a known stack takes no lock.
 *
 * A walk is a function of the starting registers and of the words that it loads. A known stack
 * keeps those loads, so that meeting it again costs one comparison for each and no unwinding. */
#ifndef SHIM_STACK_STACKS_H
#define SHIM_STACK_STACKS_H

#include "shim/base/memory.h"
#include "shim/stack/frames.h"

/* Where a walk starts. */
struct stack_place {
    uintptr_t address; /* within the instruction: a return address less one */
    uintptr_t stack_pointer;
    const uintptr_t *frame_pointer;
};

struct stack_tables;

/* Starts zeroed, and may pass from a thread that has ended to a new one. */
struct stacks {
    struct stack_tables *tables;
    struct known_stack *known;
    struct area storage;
    uint32_t modules_generation;
    uint32_t file;
};

/* Set by a module that replaces return addresses on the stack. It gives back the program's own. */
extern uintptr_t (*stacks_return_resolver)(uintptr_t return_address);

static inline uintptr_t stacks_original_return(uintptr_t return_address)
{
    return stacks_return_resolver ? stacks_return_resolver(return_address) : return_address;
}

/* The stack's id in the trace; 0 if stacks are off or there is no memory. */
uint32_t stacks_capture(struct stacks *stacks, const struct stack_place *place);

/* The innermost frame that is not in a language's runtime, or else the outermost; or NULL. */
const struct frame *stacks_find_client(struct stacks *stacks, const struct stack_place *place);

/* Whether the stack leads, without a signal between, to the shim's frame at that stack pointer. It
 * is taken to if it cannot be followed that far. */
bool stacks_lead_to_hook(struct stacks *stacks, const struct stack_place *place,
                         uintptr_t stack_pointer);

#endif
