/* libc's functions that install signal handlers. */
#include "shim/backend/native/handlers.h"
#include "shim/hook/hooks.h"

static void leave_sigaction(struct thread *thread, struct call *call)
{
    struct sigaction *const old =
        (int32_t)call->result == 0 ? (struct sigaction *)call->arguments[2] : NULL;
    handlers_after_change(thread, call, old ? (uintptr_t *)&old->sa_handler : NULL,
                          old ? &old->sa_flags : NULL);
}

static void leave_signal(struct thread *thread, struct call *call)
{
    handlers_after_change(thread, call, &call->result, NULL);
}

/* sigset reports and changes whether the signal is blocked, so the mask cannot be held across it.
 */
static void enter_sigset(struct thread *thread, struct call *call)
{
    handlers_before_change(thread, call);
    thread->base.signals.held |= !call->ignored;
}

static void leave_sigset(struct thread *thread, struct call *call)
{
    signal_hold_all(&thread->base.signals);
    const uint64_t mask = thread->base.signals.mask;
    leave_signal(thread, call);
    thread->base.signals.mask = mask;
}

HOOK(sigset, .enter = enter_sigset, .leave = leave_sigset, .native_only = true);

#define INSTALLER(name, leave_handler)                                                             \
    HOOK(name, .enter = handlers_before_change, .leave = (leave_handler), .native_only = true)

INSTALLER(sigaction, leave_sigaction);
INSTALLER(signal, leave_signal);
INSTALLER(ssignal, leave_signal);
INSTALLER(bsd_signal, leave_signal);
INSTALLER(sysv_signal, leave_signal);
/* What `signal` means under strict ISO C. NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*) */
INSTALLER(__sysv_signal, leave_signal);
