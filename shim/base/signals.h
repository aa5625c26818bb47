/* Keeping the program's signal handlers out of the shim.
 *
 * The kernel is given the shim's entry in place of each handler. A signal that arrives while the
 * shim is at work is queued again and all signals are held until the work is done. So a handler
 * never finds a record half written or a lock taken, and may call a hook or jump away. */
#ifndef SHIM_BASE_SIGNALS_H
#define SHIM_BASE_SIGNALS_H

#include <linux/audit.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum { SIGNAL_LIMIT = 65, SIGNAL_INFO_WORDS = 6, SIGNAL_BACKLOG = 32 };

/* The values of si_code for SIGSYS, and that of si_arch. */
enum { SIGSYS_FROM_FILTER = 1, SIGSYS_FROM_DISPATCH = 2 };
#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

static inline uint64_t signal_bit(int32_t signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* As rt_sigaction takes it. */
struct kernel_action {
    uintptr_t handler;
    uint64_t flags;
    uintptr_t restorer;
    uint64_t mask;
};

/* What the program asked for. An entry counts only while the kernel has `entry` for that signal. */
struct signal_actions {
    uintptr_t entry;
    uint64_t always_caught; /* see signal_catch_always */
    struct kernel_action asked[SIGNAL_LIMIT];
};

/* Those of the process. A child that shares memory but not handlers needs a copy. */
extern struct signal_actions signal_actions;

/* rt_sigaction as the program would see it without the shim, and judged by its sandbox. Returns 0
 * or -errno. */
int64_t signal_change_action(struct signal_actions *actions, int32_t signal,
                             const struct kernel_action *wanted, struct kernel_action *old);

/* The flags that the kernel would report without the shim. */
uint64_t signal_flags_as_asked(uint64_t kernel_flags, uint64_t asked_flags);

/* Puts the shim's entry in front of a handler that was installed without it. */
void signal_adopt_action(struct signal_actions *actions, int32_t signal);

/* From now on the entry gets the signal on the alternate stack, and even while its action is the
 * default. It must then leave by rt_sigreturn, since there may be no restorer. False if the signal
 * is being ignored. */
bool signal_catch_always(struct signal_actions *actions, int32_t signal);

/* From the entry: the signal ends the process as soon as the entry has returned. */
void signal_take_default_action(const siginfo_t *info);

/* Queues a signal that has arrived again, for the thread or the process that it was sent to. */
void signal_send_again(const siginfo_t *info);

/* The handler to run for a signal that is being delivered. Honours SA_RESETHAND. */
uintptr_t signal_take_handler(struct signal_actions *actions, int32_t signal);

/* One for each thread. */
struct signal_hold {
    uint64_t held; /* nonzero: every signal is blocked, and `mask` is the program's */
    uint64_t mask;
    /* Real-time signals that were put off, oldest first; see signal_defer. */
    uint32_t backlog_length;
    uint64_t backlog[SIGNAL_BACKLOG][SIGNAL_INFO_WORDS];
};

void signal_hold_all(struct signal_hold *hold);
void signal_release(struct signal_hold *hold);

/* From a handler that interrupted the shim: arranges for the signal to come again on release.
 * A fault cannot wait, and is left to kill the process when it repeats. */
void signal_defer(struct signal_hold *hold, siginfo_t *info, ucontext_t *context);

/* Raises SIGSYS for a system call as the kernel would: it comes on release, and kills if the
 * program blocks or ignores it. */
void signal_trap_system_call(struct signal_hold *hold, int32_t code, int32_t data, int64_t number,
                             uintptr_t address);

/* From a handler that will run the program's: makes `info` the one whose turn it is. */
void signal_restore_order(struct signal_hold *hold, siginfo_t *info);

/* Whether the thread's own instruction raised the signal. */
bool signal_is_fault(const siginfo_t *info);

#endif
