#include "shim/base/signals.h"

#include "shim/common/system.h"

#include <errno.h>
#include <string.h>

enum {
    FIRST_REAL_TIME_SIGNAL = 32,
    /* In si_errno, which nothing else uses: this signal only holds a place in the kernel's queue.
     */
    PLACEHOLDER = 0x64736864,
    HAS_RESTORER = 0x04000000, /* a flag without which x86-64 delivers no signal */
};

static const uint64_t changed_flags = SA_SIGINFO | SA_ONSTACK | (uint32_t)SA_RESETHAND;

struct signal_actions signal_actions;

static int64_t kernel_action(int32_t signal, const struct kernel_action *wanted,
                             struct kernel_action *old)
{
    return SYSTEM_CALL(SYS_rt_sigaction, signal, wanted, old, sizeof wanted->mask);
}

static bool is_function(uintptr_t handler)
{
    return handler != (uintptr_t)SIG_DFL && handler != (uintptr_t)SIG_IGN;
}

uint64_t signal_flags_as_asked(uint64_t kernel_flags, uint64_t asked_flags)
{
    return (kernel_flags & ~changed_flags) | (asked_flags & changed_flags);
}

static int64_t kernel_action_for_program(int32_t signal, const struct kernel_action *wanted,
                                         struct kernel_action *old)
{
    return system_call_as_is(&(struct system_request){
        SYS_rt_sigaction, {(uint64_t)signal, (uintptr_t)wanted, (uintptr_t)old, sizeof old->mask}});
}

static int64_t change_action(struct signal_actions *actions, int32_t signal,
                             const struct kernel_action *wanted, struct kernel_action *old,
                             __typeof__(kernel_action) *ask_kernel)
{
    if (signal <= 0 || signal >= SIGNAL_LIMIT)
        return ask_kernel(signal, wanted, old);
    const struct kernel_action before = actions->asked[signal];
    struct kernel_action wrapped;
    const bool always = actions->always_caught & signal_bit(signal);
    if (wanted && wanted->handler != actions->entry &&
        (is_function(wanted->handler) || (always && wanted->handler == (uintptr_t)SIG_DFL))) {
        actions->asked[signal] = *wanted;
        wrapped = *wanted;
        wrapped.handler = actions->entry;
        /* A signal that is put off is delivered twice, so the reset is done by hand. */
        wrapped.flags = (wanted->flags & ~(uint64_t)(uint32_t)SA_RESETHAND) | SA_SIGINFO |
                        (always ? SA_ONSTACK | HAS_RESTORER : 0);
        wanted = &wrapped;
    }
    const int64_t result = ask_kernel(signal, wanted, old);
    if (result < 0 && result != -EFAULT)
        actions->asked[signal] = before;
    if (result == 0 && old && old->handler == actions->entry) {
        old->handler = before.handler;
        old->flags = signal_flags_as_asked(old->flags, before.flags);
        old->flags &= before.flags | ~(uint64_t)HAS_RESTORER;
    }
    return result;
}

int64_t signal_change_action(struct signal_actions *actions, int32_t signal,
                             const struct kernel_action *wanted, struct kernel_action *old)
{
    return change_action(actions, signal, wanted, old, kernel_action_for_program);
}

void signal_adopt_action(struct signal_actions *actions, int32_t signal)
{
    struct kernel_action current = {0};
    if (kernel_action(signal, NULL, &current) == 0 && is_function(current.handler) &&
        current.handler != actions->entry)
        change_action(actions, signal, &current, NULL, kernel_action);
}

/* The kernel is asked each time, since clone can reset a child's actions. */
bool signal_catch_always(struct signal_actions *actions, int32_t signal)
{
    struct kernel_action current = {0};
    actions->always_caught |= signal_bit(signal);
    return change_action(actions, signal, NULL, &current, kernel_action) == 0 &&
           current.handler != (uintptr_t)SIG_IGN &&
           change_action(actions, signal, &current, NULL, kernel_action) == 0;
}

uintptr_t signal_take_handler(struct signal_actions *actions, int32_t signal)
{
    struct kernel_action action = actions->asked[signal];
    const uintptr_t handler = action.handler;
    if (action.flags & (uint32_t)SA_RESETHAND) {
        action.handler = (uintptr_t)SIG_DFL;
        change_action(actions, signal, &action, NULL, kernel_action);
    }
    return handler;
}

void signal_hold_all(struct signal_hold *hold)
{
    const uint64_t mask = system_block_signals();
    if (!hold->held) {
        hold->mask = mask;
        hold->held = true;
    }
}

void signal_release(struct signal_hold *hold)
{
    hold->held = false;
    system_set_signal_mask(hold->mask);
}

bool signal_is_fault(const siginfo_t *info)
{
    const int32_t signal = info->si_signo;
    return info->si_code > 0 && (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
                                 signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS);
}

static void queue_for_self(const siginfo_t *info)
{
    SYSTEM_CALL(SYS_rt_tgsigqueueinfo, SYSTEM_CALL(SYS_getpid), SYSTEM_CALL(SYS_gettid),
                info->si_signo, info);
}

/* Only the first thread may queue a signal for the process with the sender's own details. */
void signal_send_again(const siginfo_t *info)
{
    const int64_t process = SYSTEM_CALL(SYS_getpid);
    if (info->si_code == SI_TKILL)
        queue_for_self(info);
    else if (SYSTEM_CALL(SYS_rt_sigqueueinfo, process, info->si_signo, info) < 0)
        SYSTEM_CALL(SYS_kill, process, info->si_signo);
}

/* A fault comes again by itself. */
void signal_take_default_action(const siginfo_t *info)
{
    kernel_action(info->si_signo, &(struct kernel_action){0}, NULL);
    if (!signal_is_fault(info))
        queue_for_self(info);
}

void signal_trap_system_call(struct signal_hold *hold, int32_t code, int32_t data, int64_t number,
                             uintptr_t address)
{
    siginfo_t info = {.si_signo = SIGSYS, .si_errno = data, .si_code = code};
    info.si_call_addr = (void *)address;
    info.si_syscall = (int32_t)number;
    info.si_arch = OWN_ARCHITECTURE;
    struct kernel_action action = {0};
    signal_hold_all(hold);
    kernel_action(SIGSYS, NULL, &action);
    if (hold->mask & signal_bit(SIGSYS) || action.handler == (uintptr_t)SIG_IGN)
        kernel_action(SIGSYS, &(struct kernel_action){0}, NULL);
    hold->mask &= ~signal_bit(SIGSYS);
    queue_for_self(&info);
}

/* A real-time signal that is queued again goes behind others of its number, which must not overtake
 * it. So its contents wait in the backlog, a placeholder goes into the queue, and each delivery
 * hands over the oldest contents. The backlog has one entry for each placeholder. */
void signal_defer(struct signal_hold *hold, siginfo_t *info, ucontext_t *context)
{
    system_block_signals();
    if (signal_is_fault(info)) {
        kernel_action(info->si_signo, &(struct kernel_action){0}, NULL);
        return;
    }
    if (info->si_signo >= FIRST_REAL_TIME_SIGNAL && info->si_errno != PLACEHOLDER &&
        hold->backlog_length < SIGNAL_BACKLOG) {
        memcpy(hold->backlog[hold->backlog_length++], info, sizeof hold->backlog[0]);
        info->si_errno = PLACEHOLDER;
    }
    queue_for_self(info);
    uint64_t *const mask = (uint64_t *)&context->uc_sigmask;
    hold->mask = *mask;
    hold->held = true;
    *mask = UINT64_MAX;
}

void signal_restore_order(struct signal_hold *hold, siginfo_t *info)
{
    if (!hold->backlog_length)
        return;
    signal_hold_all(hold); /* a nested signal_defer would change the backlog */
    uint32_t oldest = 0;
    while (oldest < hold->backlog_length && (int32_t)hold->backlog[oldest][0] != info->si_signo)
        oldest++;
    if (oldest == hold->backlog_length)
        return;
    uint64_t due[SIGNAL_INFO_WORDS];
    memcpy(due, hold->backlog[oldest], sizeof due);
    hold->backlog_length--;
    memmove(hold->backlog[oldest], hold->backlog[oldest + 1],
            (hold->backlog_length - oldest) * sizeof due);
    if (info->si_errno != PLACEHOLDER)
        memcpy(hold->backlog[hold->backlog_length++], info, sizeof due);
    memcpy(info, due, sizeof due);
}
