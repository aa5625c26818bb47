#include "shim/sandbox/seccomp.h"

#include "shim/core/process.h"
#include "shim/sandbox/filter.h"
#include "shim/syscalls/rules.h"
#include "shim/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    HIGHEST_ERRNO = 4095,
    STRICT_VIOLATION = 0x5d37, /* the data of a trap, which a handler finds in si_errno */
    ACTION_HAS_RESTORER = 0x04000000,
};

enum kept { KEPT_FILTER, KEPT_FLAGS };

/* The latest filter that has no exception, with those before it. */
static const struct filter *unyielding;
static __typeof__(system_call_guard) next_guard;

/* The shim then does without what the filter forbids, as if the kernel had refused it. */
static int64_t guard_against_filter(const struct system_request *request)
{
    for (const struct filter *filter = unyielding; filter; filter = filter->earlier) {
        const struct filter alone = {.own_code = filter->own_code};
        if (!filter->has_exception &&
            filter_judge(&alone, request, (uintptr_t)system_call_site) != SECCOMP_RET_ALLOW) {
            trace_file_blame_sandbox(
                "the program's seccomp filter forbids the shim's system calls, "
                "and is too long to take an exception for them");
            return -EPERM;
        }
    }
    return next_guard(request);
}

/* Strict mode kills the thread with SIGKILL, which no filter can do. */
static void on_violation(int signal, siginfo_t *info, void *context)
{
    (void)context;
    const int64_t id = SYSTEM_CALL(SYS_getpid);
    if (info->si_code != SIGSYS_FROM_FILTER || info->si_errno != STRICT_VIOLATION) {
        SYSTEM_CALL(SYS_rt_sigaction, signal, &(struct kernel_action){0}, 0, sizeof(uint64_t));
        SYSTEM_CALL(SYS_tgkill, id, SYSTEM_CALL(SYS_gettid), signal);
    }
    /* The first thread is alone if its folder of threads has only the one folder in it. */
    struct stat threads = {0};
    SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &threads, 0);
    SYSTEM_CALL(threads.st_nlink > 3 ? SYS_exit : SYS_kill, id, SIGKILL);
}

/* Returns the action for a violation. Where the program has a use for SIGSYS, that is to kill. */
static uint32_t prepare_for_violations(struct thread *thread)
{
    const struct kernel_action wanted = {(uintptr_t)on_violation,
                                         SA_SIGINFO | SA_NODEFER | ACTION_HAS_RESTORER,
                                         (uintptr_t)on_violation, ~signal_bit(SIGSYS)};
    struct kernel_action old = {0};
    SYSTEM_CALL(SYS_rt_sigaction, SIGSYS, 0, &old, sizeof old.mask);
    if (old.handler != (uintptr_t)SIG_DFL && old.handler != wanted.handler)
        return SECCOMP_RET_KILL_THREAD;
    SYSTEM_CALL(SYS_rt_sigaction, SIGSYS, &wanted, 0, sizeof wanted.mask);
    signal_hold_all(&thread->base.signals);
    thread->base.signals.mask &= ~signal_bit(SIGSYS);
    return SECCOMP_RET_TRAP | STRICT_VIOLATION;
}

/* Under a filter the kernel refuses strict mode, and is left to. The new filter needs no_new_privs,
 * which makes no difference to a thread that cannot exec. */
static struct filter *copy_strict_mode(struct thread *thread)
{
    if (SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) != SECCOMP_MODE_DISABLED ||
        SYSTEM_CALL(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1) < 0)
        return NULL;
    const struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, prepare_for_violations(thread)),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return filter_copy(code, ARRAY_LENGTH(code), false);
}

/* NULL for what the kernel is bound to refuse. */
static struct filter *copy_filter(const struct thread *thread, const struct sock_fprog *program)
{
    if (!system_is_readable((uintptr_t)program, sizeof *program) || !program->len ||
        program->len > BPF_MAXINSNS ||
        !system_is_readable((uintptr_t)program->filter, program->len * sizeof *program->filter))
        return NULL;
    return filter_copy(program->filter, program->len, thread->backend->sees_system_calls);
}

static void install(struct thread *thread, struct syscall_request *request, struct filter *filter)
{
    request->kept[KEPT_FILTER] = (uintptr_t)filter;
    if (!filter)
        return;
    filter->earlier = thread->filter;
    request->arguments[2] = (uintptr_t)&filter->for_kernel;
}

static void before_prctl(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const arguments = request->arguments;
    request->kept[KEPT_FILTER] = request->kept[KEPT_FLAGS] = 0;
    if ((int32_t)arguments[0] != PR_SET_SECCOMP)
        return;
    if (arguments[1] == SECCOMP_MODE_STRICT)
        install(thread, request, copy_strict_mode(thread));
    else if (arguments[1] == SECCOMP_MODE_FILTER)
        install(thread, request, copy_filter(thread, (const struct sock_fprog *)arguments[2]));
    if (request->kept[KEPT_FILTER])
        arguments[1] = SECCOMP_MODE_FILTER;
}

static void before_seccomp(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const arguments = request->arguments;
    const uint32_t operation = (uint32_t)arguments[0];
    request->kept[KEPT_FILTER] = 0;
    request->kept[KEPT_FLAGS] = (uint32_t)arguments[1];
    if (operation == SECCOMP_SET_MODE_STRICT && !request->kept[KEPT_FLAGS] && !arguments[2])
        install(thread, request, copy_strict_mode(thread));
    else if (operation == SECCOMP_SET_MODE_FILTER)
        install(thread, request, copy_filter(thread, (const struct sock_fprog *)arguments[2]));
    if (request->kept[KEPT_FILTER])
        arguments[0] = SECCOMP_SET_MODE_FILTER;
}

/* A positive result is a descriptor for a listener, or else the thread that stood in the way. */
static void after_either(struct thread *thread, struct syscall_request *request)
{
    const struct filter *const filter = (const struct filter *)request->kept[KEPT_FILTER];
    const uint64_t flags = request->kept[KEPT_FLAGS];
    const int32_t result = (int32_t)request->result;
    if (!filter || result < 0 || (result > 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)))
        return;
    if (!filter->has_exception) {
        unyielding = filter;
        system_add_guard(guard_against_filter, &next_guard);
    }
    thread->filter = filter;
    for (struct thread *other = thread_first(); other && flags & SECCOMP_FILTER_FLAG_TSYNC;
         other = thread_next(other))
        __atomic_store_n(&other->filter, filter, __ATOMIC_RELEASE);
}

void seccomp_start(void)
{
    static const struct syscall_rule rules[] = {
        {.number = SYS_prctl, .symbol = "prctl", .before = before_prctl, .after = after_either},
        {.number = SYS_seccomp, .before = before_seccomp, .after = after_either},
        {0},
    };
    syscall_rules_add(rules);
}

enum seccomp_outcome seccomp_judge(struct thread *thread, const struct system_request *request,
                                   uintptr_t address, int64_t *result)
{
    const struct filter *const latest = __atomic_load_n(&thread->filter, __ATOMIC_ACQUIRE);
    bool by_address = false;
    for (const struct filter *filter = latest; filter; filter = filter->earlier) {
        if (filter->reads_address && !filter->has_exception)
            return SECCOMP_BY_ADDRESS;
        by_address |= filter->reads_address;
    }
    const uint32_t verdict = filter_judge(latest, request, address);
    const int32_t data = (int32_t)(verdict & SECCOMP_RET_DATA);
    switch (verdict & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG:
        return SECCOMP_PASSES;
    case SECCOMP_RET_ERRNO:
        *result = -(data < HIGHEST_ERRNO ? data : HIGHEST_ERRNO);
        return SECCOMP_ANSWERED;
    case SECCOMP_RET_TRAP:
        *result = request->number;
        signal_trap_system_call(&thread->base.signals, SIGSYS_FROM_FILTER, data, request->number,
                                address);
        return SECCOMP_ANSWERED;
    case SECCOMP_RET_TRACE:
    case SECCOMP_RET_USER_NOTIF:
        return by_address ? SECCOMP_BY_ADDRESS : SECCOMP_PASSES;
    default:
        return by_address ? SECCOMP_BY_ADDRESS : SECCOMP_FATAL;
    }
}
