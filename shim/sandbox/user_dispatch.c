#include "shim/sandbox/user_dispatch.h"

#include "shim/syscalls/rules.h"

#include <sys/prctl.h>

/* PR_SYS_DISPATCH_ON spares the range; from Linux 6.17 this mode takes only the range. */
enum { DISPATCH_INCLUSIVE = 2 };

/* The selector that the kernel has for this native thread, and the one that it is being given. */
static __thread volatile char *selectors[2];
static __typeof__(system_call_guard) next_guard;

static int64_t guard_against_dispatch(const struct system_request *request)
{
    volatile char *opened[ARRAY_LENGTH(selectors)] = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(selectors); i++)
        if (selectors[i] && *selectors[i] == SYSCALL_DISPATCH_FILTER_BLOCK)
            *(opened[i] = selectors[i]) = SYSCALL_DISPATCH_FILTER_ALLOW;
    const int64_t result = next_guard(request);
    for (size_t i = 0; i < ARRAY_LENGTH(opened); i++)
        if (opened[i])
            *opened[i] = SYSCALL_DISPATCH_FILTER_BLOCK;
    return result;
}

/* Having no selector is the same as having one that always blocks. */
static uintptr_t selector_for_kernel(const struct thread *thread, uintptr_t selector)
{
    static const char always_allowing = SYSCALL_DISPATCH_FILTER_ALLOW;
    static __thread char always_blocking = SYSCALL_DISPATCH_FILTER_BLOCK;
    if (thread->backend->sees_system_calls)
        return (uintptr_t)&always_allowing;
    system_add_guard(guard_against_dispatch, &next_guard);
    if (selector && !system_is_readable(selector, 1))
        return selector;
    selectors[1] = selector ? (volatile char *)selector : &always_blocking;
    return (uintptr_t)selectors[1];
}

static void before_prctl(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const arguments = request->arguments;
    if ((int32_t)arguments[0] != PR_SET_SYSCALL_USER_DISPATCH)
        return;
    thread->asked_dispatch =
        (struct user_dispatch){arguments[1], arguments[2], arguments[3], arguments[4]};
    if (arguments[1] != PR_SYS_DISPATCH_OFF)
        arguments[4] = selector_for_kernel(thread, arguments[4]);
}

static void settle_selectors(bool changed)
{
    if (!next_guard)
        return;
    selectors[0] = selectors[changed];
    selectors[1] = NULL;
}

static void after_prctl(struct thread *thread, struct syscall_request *request)
{
    if ((int32_t)request->arguments[0] != PR_SET_SYSCALL_USER_DISPATCH)
        return;
    const bool changed = (int32_t)request->result == 0;
    if (changed)
        thread->dispatch = thread->asked_dispatch;
    settle_selectors(changed);
}

void user_dispatch_start(void)
{
    static const struct syscall_rule rules[] = {
        {.number = SYS_prctl, .symbol = "prctl", .before = before_prctl, .after = after_prctl},
        {0},
    };
    syscall_rules_add(rules);
}

void user_dispatch_follow_backend(struct thread *thread)
{
    const struct user_dispatch *const dispatch = &thread->dispatch;
    if (dispatch->mode == PR_SYS_DISPATCH_OFF)
        return;
    SYSTEM_CALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, dispatch->mode, dispatch->start,
                dispatch->size, selector_for_kernel(thread, dispatch->selector));
    settle_selectors(true);
}

bool user_dispatch_takes(struct thread *thread, int64_t number, uintptr_t address)
{
    const struct user_dispatch *const dispatch = &thread->dispatch;
    if (LIKELY(dispatch->mode == PR_SYS_DISPATCH_OFF) ||
        (address - dispatch->start < dispatch->size) != (dispatch->mode == DISPATCH_INCLUSIVE))
        return false;
    const int32_t choice = dispatch->selector ? *(const volatile uint8_t *)dispatch->selector
                                              : SYSCALL_DISPATCH_FILTER_BLOCK;
    if (choice == SYSCALL_DISPATCH_FILTER_ALLOW)
        return false;
    /* Any other value is fatal, as a trap is while it is blocked. */
    signal_hold_all(&thread->base.signals);
    if (choice != SYSCALL_DISPATCH_FILTER_BLOCK)
        thread->base.signals.mask |= signal_bit(SIGSYS);
    signal_trap_system_call(&thread->base.signals, SIGSYS_FROM_DISPATCH, 0, number, address);
    return true;
}

/* Neither a new thread nor a forked child inherits it. */
static void reset(struct thread *thread)
{
    thread->dispatch.mode = PR_SYS_DISPATCH_OFF;
}

const struct lifecycle user_dispatch_lifecycle = {.thread_reset = reset};
