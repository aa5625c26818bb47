#include "shim/defuse/pid.h"

#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/defuse/ids.h"
#include "shim/defuse/pid_files.h"
#include "shim/divert/divert.h"
#include "shim/syscalls/rules.h"
#include "shim/trace/identity.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum form { ONE_ID, TWO_IDS };

enum { CLOCK_KIND_BITS = 3, LARGEST_CONTROL = 1024 };

static void name_process(void)
{
    ids_bind(ids_reserve(process.identity.key), process.id);
}

/* A child that the translator has seen start has its id already. */
static void after_fork(void)
{
    ids_check_namespace();
    if (ids_are_in_force() && !ids_is_of_the_run(process.id))
        name_process();
}

const struct lifecycle pid_lifecycle = {.file_started = after_fork};

void pid_before_task(struct thread *creator, struct thread *created, enum trace_origin origin)
{
    creator->child_id = created->own_id =
        ids_reserve(identity_of_child(creator->identity.key, creator->children, origin).key);
}

void pid_in_new_task(struct thread *created)
{
    const int64_t real = created->own_id ? SYSTEM_CALL(SYS_gettid) : 0;
    /* The first process of a new namespace has another id there than its creator sees. */
    if (real > 1)
        ids_bind(created->own_id, real);
}

int64_t pid_after_task(struct thread *creator, int64_t result)
{
    ids_bind(creator->child_id, result);
    return result > 0 ? ids_defused((int32_t)result) : result;
}

static void defuse_in_place(int32_t *id)
{
    *id = ids_defused(*id);
}

static bool has_sender(int32_t signal, int32_t code)
{
    return code == SI_USER || code == SI_TKILL || code == SI_QUEUE || code == SI_MESGQ ||
           (signal == SIGCHLD && code > 0);
}

void pid_defuse_signal(siginfo_t *info)
{
    if (has_sender(info->si_signo, info->si_code))
        defuse_in_place(&info->si_pid);
}

static void leave_getpid(struct thread *thread, struct call *call)
{
    (void)thread;
    const struct hook *const hook = call->hook;
    if (call->return_address < hook->real_start || call->return_address >= hook->real_end)
        call->result = (uintptr_t)ids_defused((int32_t)call->result);
}

static void make_real(uint64_t *argument)
{
    *argument = (uint64_t)(int64_t)ids_real((int32_t)*argument);
}

static void before_id(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    make_real(&request->arguments[request->rule->index]);
    if (request->rule->form == TWO_IDS)
        make_real(&request->arguments[request->rule->index + 1]);
}

static void after_id(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    if (request->result > 0)
        request->result = ids_defused((int32_t)request->result);
}

/* A task's CPU clock has the complement of its id in the upper bits. */
static void before_clock(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const int32_t clock = (int32_t)request->arguments[0];
    if (clock < 0)
        request->arguments[0] = ~(uint32_t)ids_real(~clock >> CLOCK_KIND_BITS) << CLOCK_KIND_BITS |
                                ((uint32_t)clock & ((1 << CLOCK_KIND_BITS) - 1));
}

/* Points the argument at a copy of its structure, and returns that; or NULL. */
static void *copy_argument(struct thread *thread, uint64_t *argument, size_t size)
{
    void *const copy = system_is_readable(*argument, size) ? syscall_scratch(thread, size) : NULL;
    if (copy)
        *argument = (uintptr_t)memcpy(copy, (const void *)*argument, size);
    return copy;
}

static void make_member_real(struct thread *thread, uint64_t *argument, size_t size, size_t offset)
{
    const int32_t *const given = (const int32_t *)(*argument + offset);
    uint8_t *const copy = system_is_readable(*argument, size) && ids_real(*given) != *given
                              ? copy_argument(thread, argument, size)
                              : NULL;
    if (copy)
        *(int32_t *)(copy + offset) = ids_real(*given);
}

static void before_timer_create(struct thread *thread, struct syscall_request *request)
{
    before_clock(thread, request);
    make_member_real(thread, &request->arguments[1], sizeof(struct sigevent),
                     offsetof(struct sigevent, _sigev_un));
}

static void before_capabilities(struct thread *thread, struct syscall_request *request)
{
    make_member_real(thread, &request->arguments[0], sizeof(struct __user_cap_header_struct),
                     offsetof(struct __user_cap_header_struct, pid));
}

static void before_fcntl(struct thread *thread, struct syscall_request *request)
{
    const int32_t command = (int32_t)request->arguments[1];
    if (command == F_SETOWN)
        make_real(&request->arguments[2]);
    if (command == F_SETOWN_EX)
        make_member_real(thread, &request->arguments[2], sizeof(struct f_owner_ex),
                         offsetof(struct f_owner_ex, pid));
}

static void after_fcntl(struct thread *thread, struct syscall_request *request)
{
    const int32_t command = (int32_t)request->arguments[1];
    if (command == F_GETOWN)
        after_id(thread, request);
    if (command == F_GETOWN_EX && request->result == 0)
        defuse_in_place(&((struct f_owner_ex *)request->arguments[2])->pid);
    if ((command == F_GETLK || command == F_OFD_GETLK) && request->result == 0 &&
        ((struct flock *)request->arguments[2])->l_pid > 0)
        defuse_in_place(&((struct flock *)request->arguments[2])->l_pid);
}

static void before_ioctl(struct thread *thread, struct syscall_request *request)
{
    const uint32_t command = (uint32_t)request->arguments[1];
    if (command == TIOCSPGRP || command == FIOSETOWN || command == SIOCSPGRP)
        make_member_real(thread, &request->arguments[2], sizeof(int32_t), 0);
}

static void after_ioctl(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint32_t command = (uint32_t)request->arguments[1];
    if (request->result == 0 && (command == TIOCGPGRP || command == TIOCGSID ||
                                 command == FIOGETOWN || command == SIOCGPGRP))
        defuse_in_place((int32_t *)request->arguments[2]);
}

static void after_getsockopt(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint64_t *const argument = request->arguments;
    if (request->result == 0 && (int32_t)argument[1] == SOL_SOCKET &&
        (int32_t)argument[2] == SO_PEERCRED && *(const socklen_t *)argument[4] >= sizeof(pid_t))
        defuse_in_place(&((struct ucred *)argument[3])->pid);
}

static struct ucred *find_credentials(const struct msghdr *message)
{
    for (size_t at = 0; at + CMSG_LEN(sizeof(struct ucred)) <= message->msg_controllen;) {
        struct cmsghdr *const header = (struct cmsghdr *)((uint8_t *)message->msg_control + at);
        if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_CREDENTIALS)
            return (struct ucred *)(void *)CMSG_DATA(header);
        if (header->cmsg_len < sizeof *header || header->cmsg_len > message->msg_controllen)
            break;
        at += CMSG_ALIGN(header->cmsg_len);
    }
    return NULL;
}

static void before_sendmsg(struct thread *thread, struct syscall_request *request)
{
    const struct msghdr *const given = (const struct msghdr *)request->arguments[1];
    if (!system_is_readable((uintptr_t)given, sizeof *given) ||
        given->msg_controllen > LARGEST_CONTROL ||
        !system_is_readable((uintptr_t)given->msg_control, given->msg_controllen) ||
        !find_credentials(given))
        return;
    struct msghdr *const message = copy_argument(thread, &request->arguments[1], sizeof *message);
    if (message && copy_argument(thread, (uint64_t *)&message->msg_control, given->msg_controllen))
        find_credentials(message)->pid = ids_real(find_credentials(message)->pid);
}

static void after_recvmsg(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct ucred *const credentials =
        request->result >= 0 ? find_credentials((struct msghdr *)request->arguments[1]) : NULL;
    if (credentials)
        defuse_in_place(&credentials->pid);
}

static void after_siginfo(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    if (request->result >= 0 && request->arguments[request->rule->index])
        pid_defuse_signal((siginfo_t *)request->arguments[request->rule->index]);
}

/* Of the files without a type, only a signalfd gives whole records that start with a signal. */
static void after_read(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct signalfd_siginfo *info = (struct signalfd_siginfo *)request->arguments[1];
    struct stat facts = {0};
    if (request->result <= 0 || (size_t)request->result % sizeof *info || !info->ssi_signo ||
        info->ssi_signo >= SIGNAL_LIMIT || info->ssi_errno ||
        SYSTEM_CALL(SYS_fstat, request->arguments[0], &facts) < 0 || facts.st_mode & S_IFMT)
        return;
    for (size_t left = (size_t)request->result / sizeof *info; left--; info++)
        if (has_sender((int32_t)info->ssi_signo, info->ssi_code))
            defuse_in_place((int32_t *)&info->ssi_pid);
}

#define ID(number, symbol, index, form)                                                            \
    {                                                                                              \
        number, symbol, before_id, NULL, index, form, false                                        \
    }

static const struct syscall_rule rules_for_arguments[] = {
    ID(SYS_kill, "kill", 0, ONE_ID),
    ID(SYS_tkill, NULL, 0, ONE_ID),
    ID(SYS_tgkill, "tgkill", 0, TWO_IDS),
    ID(SYS_rt_sigqueueinfo, "sigqueue", 0, ONE_ID),
    ID(SYS_rt_tgsigqueueinfo, NULL, 0, TWO_IDS),
    ID(SYS_wait4, "wait4", 0, ONE_ID),
    ID(SYS_waitid, "waitid", 1, ONE_ID),
    ID(SYS_getpgid, "getpgid", 0, ONE_ID),
    ID(SYS_setpgid, "setpgid", 0, TWO_IDS),
    ID(SYS_getsid, "getsid", 0, ONE_ID),
    ID(SYS_getpriority, "getpriority", 1, ONE_ID),
    ID(SYS_setpriority, "setpriority", 1, ONE_ID),
    ID(SYS_ioprio_get, NULL, 1, ONE_ID),
    ID(SYS_ioprio_set, NULL, 1, ONE_ID),
    ID(SYS_sched_getaffinity, "sched_getaffinity", 0, ONE_ID),
    ID(SYS_sched_setaffinity, "sched_setaffinity", 0, ONE_ID),
    ID(SYS_sched_getparam, "sched_getparam", 0, ONE_ID),
    ID(SYS_sched_setparam, "sched_setparam", 0, ONE_ID),
    ID(SYS_sched_getscheduler, "sched_getscheduler", 0, ONE_ID),
    ID(SYS_sched_setscheduler, "sched_setscheduler", 0, ONE_ID),
    ID(SYS_sched_rr_get_interval, "sched_rr_get_interval", 0, ONE_ID),
    ID(SYS_sched_getattr, NULL, 0, ONE_ID),
    ID(SYS_sched_setattr, NULL, 0, ONE_ID),
    ID(SYS_prlimit64, "prlimit64", 0, ONE_ID),
    ID(SYS_pidfd_open, "pidfd_open", 0, ONE_ID),
    ID(SYS_process_vm_readv, "process_vm_readv", 0, ONE_ID),
    ID(SYS_process_vm_writev, "process_vm_writev", 0, ONE_ID),
    ID(SYS_get_robust_list, NULL, 0, ONE_ID),
    ID(SYS_kcmp, NULL, 0, TWO_IDS),
    ID(SYS_move_pages, NULL, 0, ONE_ID),
    ID(SYS_migrate_pages, NULL, 0, ONE_ID),
    ID(SYS_perf_event_open, NULL, 1, ONE_ID),
    ID(SYS_ptrace, NULL, 1, ONE_ID),
    {SYS_clock_gettime, .before = before_clock},
    {SYS_clock_getres, .before = before_clock},
    {SYS_clock_nanosleep, .before = before_clock},
    {SYS_timer_create, .before = before_timer_create},
    {SYS_capget, .before = before_capabilities},
    {SYS_capset, .before = before_capabilities},
    {SYS_fcntl, .before = before_fcntl},
    {SYS_ioctl, .before = before_ioctl},
    {SYS_sendmsg, .before = before_sendmsg},
    {0},
};

static const struct syscall_rule rules_for_results[] = {
    {SYS_getpid, .after = after_id},
    {SYS_getppid, .after = after_id},
    {SYS_gettid, .after = after_id},
    {SYS_getpgid, .after = after_id},
    {OLDER_SYSTEM_CALL(SYS_getpgrp), .after = after_id},
    {SYS_getsid, .after = after_id},
    {SYS_setsid, .after = after_id},
    {SYS_wait4, .after = after_id},
    {SYS_waitid, .after = after_siginfo, .index = 2},
    {SYS_rt_sigtimedwait, .after = after_siginfo, .index = 1},
    {SYS_read, .after = after_read},
    {SYS_fcntl, .after = after_fcntl},
    {SYS_ioctl, .after = after_ioctl},
    {SYS_getsockopt, .after = after_getsockopt},
    {SYS_recvmsg, .after = after_recvmsg},
    {0},
};

void pid_start(void)
{
    static const char *const functions[] = {"getpid", "getppid"};
    if (!(settings.defuse & DEFUSE_PID) || !ids_start())
        return;
    if (!ids_is_of_the_run(process.id))
        name_process();
    syscall_rules_add(rules_for_arguments);
    pid_files_start(process.backend->sees_system_calls);
    if (process.backend->sees_system_calls) {
        syscall_rules_add(rules_for_results);
        return;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
        divert_in_libc(&(struct hook){.symbol = functions[i], .leave = leave_getpid});
}
