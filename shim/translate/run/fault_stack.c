#include "shim/translate/run/fault_stack.h"

#include "shim/common/system.h"

#include <string.h>

enum {
    LENT_SIZE = 64 << 10, /* at the far end of the private stack */
    RED_ZONE = 128,
    XSAVE_ALIGNMENT = 64,
};

static stack_t present_stack(void)
{
    stack_t stack = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &stack);
    return stack;
}

/* A vfork child has its parent's. */
static bool is_lent(stack_t stack)
{
    return stack.ss_size && memory_is_own((uintptr_t)stack.ss_sp);
}

void fault_stack_lend(const struct translated_thread *thread)
{
    uint8_t *const start = (uint8_t *)thread_base_whole_stack(&thread->base) - thread_layout.stack;
    const stack_t lent = {.ss_sp = start, .ss_size = LENT_SIZE};
    if (!present_stack().ss_size)
        SYSTEM_CALL(SYS_sigaltstack, &lent, NULL);
}

void fault_stack_take_back(void)
{
    if (is_lent(present_stack()))
        SYSTEM_CALL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static bool holds(stack_t stack, uintptr_t pointer)
{
    return pointer - 1 - (uintptr_t)stack.ss_sp < stack.ss_size;
}

/* The kernel tells it in the last bytes of the legacy area. */
static size_t size_of_vector_state(const uint8_t *state)
{
    struct _fpx_sw_bytes extension;
    memcpy(&extension, state + sizeof(struct _fpstate) - sizeof extension, sizeof extension);
    return extension.magic1 == FP_XSTATE_MAGIC1 ? extension.extended_size : sizeof(struct _fpstate);
}

/* A frame has the handler's return address, the context, the siginfo and then the vector state. */
static ucontext_t *move_frame(const ucontext_t *context, uintptr_t stack_pointer)
{
    const uint8_t *const start = (const uint8_t *)context - sizeof(uintptr_t);
    const uint8_t *const state = (const uint8_t *)context->uc_mcontext.fpregs;
    const size_t state_size = size_of_vector_state(state);
    uint8_t *const new_state =
        (uint8_t *)((stack_pointer - RED_ZONE - state_size) & -(uintptr_t)XSAVE_ALIGNMENT);
    uint8_t *const new_start = new_state - (state - start);
    memcpy(new_start, start, (size_t)(state - start) + state_size);
    ucontext_t *const moved = (ucontext_t *)(new_start + sizeof(uintptr_t));
    moved->uc_mcontext.fpregs = (fpregset_t)new_state;
    return moved;
}

ucontext_t *fault_stack_place_frame(ucontext_t *context, uintptr_t interrupted, bool asked_on_stack)
{
    const stack_t stack = context->uc_stack;
    const bool has_switched = holds(stack, (uintptr_t)context) && !holds(stack, interrupted);
    if (is_lent(stack))
        context->uc_stack = (stack_t){.ss_flags = SS_DISABLE};
    return has_switched && (is_lent(stack) || !asked_on_stack) ? move_frame(context, interrupted)
                                                               : context;
}
