#include "shim/backend/native/handlers.h"

#include "shim/backend/native/native.h"
#include "shim/core/process.h"
#include "shim/hook/hooks.h"

enum kept { KEPT_MASK, KEPT_HANDLER, KEPT_FLAGS };

static void enter_handler(struct thread *thread, struct call *call)
{
    const ucontext_t *const context = (const ucontext_t *)call->arguments[2];
    signal_restore_order(&thread->base.signals, (siginfo_t *)call->arguments[1]);
    /* Inside a handler that has disarmed its stack, the kernel reports none. */
    if (context->uc_stack.ss_size)
        thread->base.signal_stack = context->uc_stack;
    thread->open_call = NULL;
    call->target = signal_take_handler(&signal_actions, (int32_t)call->arguments[0]);
}

CALLBACK_HOOK(delivery, .enter = enter_handler);

void handlers_bypass(struct thread *thread, struct call *call)
{
    if (thread)
        signal_defer(&thread->base.signals, (siginfo_t *)call->arguments[1],
                     (ucontext_t *)call->arguments[2]);
    else
        call->target = signal_take_handler(&signal_actions, (int32_t)call->arguments[0]);
}

/* Signals stay blocked across the real call, while the kernel has the bare handler. */
void handlers_before_change(struct thread *thread, struct call *call)
{
    const int32_t signal = (int32_t)call->arguments[0];
    call->ignored = signal <= 0 || signal >= SIGNAL_LIMIT;
    if (call->ignored)
        return;
    signal_hold_all(&thread->base.signals);
    call->kept[KEPT_MASK] = thread->base.signals.mask;
    call->kept[KEPT_HANDLER] = signal_actions.asked[signal].handler;
    call->kept[KEPT_FLAGS] = signal_actions.asked[signal].flags;
    thread->base.signals.held = false;
}

void handlers_after_change(struct thread *thread, const struct call *call, uintptr_t *old_handler,
                           int *old_flags)
{
    if (old_handler && *old_handler == signal_actions.entry) {
        *old_handler = call->kept[KEPT_HANDLER];
        if (old_flags)
            *old_flags = (int)signal_flags_as_asked((uint32_t)*old_flags, call->kept[KEPT_FLAGS]);
    }
    /* A vfork child has handlers of its own in the kernel, but shares this table with its parent.
     */
    if (SYSTEM_CALL(SYS_getpid) == process.id)
        signal_adopt_action(&signal_actions, (int32_t)call->arguments[0]);
    thread->base.signals.mask = call->kept[KEPT_MASK];
    thread->base.signals.held = true;
}
