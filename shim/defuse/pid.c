#include "shim/defuse/pid.h"

#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/divert/divert.h"
#include "shim/syscalls/rules.h"
#include "shim/trace/file.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum {
    /* The kernel's ids end at 2^22. These all have nine digits. */
    FIRST_DEFUSED_ID = 100000000,
    DEFUSED_IDS = 900000000,
    STRANGER_ID = FIRST_DEFUSED_ID - 1, /* for the parent of the run's first process */
};

enum form { ONE_ID, TWO_IDS };

static struct defused_ids ids;
static bool published;

struct defused_ids pid_ids(void)
{
    return ids;
}

void pid_inherit(struct defused_ids inherited)
{
    ids = inherited;
}

/* An exec keeps the process's id. A new process gets its own, and its creator's as its parent's. */
static void take_ids(void)
{
    const struct defused_ids inherited = ids;
    published = false;
    if (inherited.own.real == process.id)
        return;
    ids.parent = inherited.own.real
                     ? inherited.own
                     : (struct defused_id){STRANGER_ID, (int32_t)SYSTEM_CALL(SYS_getppid)};
    ids.own = (struct defused_id){FIRST_DEFUSED_ID + (int32_t)(process.identity.key % DEFUSED_IDS),
                                  process.id};
}

const struct lifecycle pid_lifecycle = {.file_started = take_ids};

static void name_link(char path[PATH_MAX], int64_t defused)
{
    struct text text = text_in(path, PATH_MAX);
    text_format(&text, "%s/.%016lx-pid-%ld", trace_run.folder, trace_run.id, defused);
}

static void publish(void)
{
    char path[PATH_MAX];
    char real[16];
    struct text text = text_in(real, sizeof real);
    text_format(&text, "%d", ids.own.real);
    name_link(path, ids.own.defused);
    if (*trace_run.folder)
        SYSTEM_CALL(SYS_symlinkat, real, AT_FDCWD, path);
    published = true;
}

static int64_t real_id(int64_t id)
{
    char path[PATH_MAX];
    char real[16];
    uint64_t number = 0;
    if (id < STRANGER_ID)
        return id;
    if (id == ids.own.defused || id == ids.parent.defused)
        return id == ids.own.defused ? ids.own.real : ids.parent.real;
    name_link(path, id);
    const int64_t length = SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, path, real, sizeof real);
    return length > 0 && span_to_number((struct span){real, (size_t)length}, &number)
               ? (int64_t)number
               : id;
}

static void leave_getpid(struct thread *thread, struct call *call)
{
    (void)thread;
    const struct hook *const hook = call->hook;
    if (call->return_address >= hook->real_start && call->return_address < hook->real_end)
        return;
    if ((int32_t)call->result == ids.own.real) {
        if (!published)
            publish();
        call->result = (uintptr_t)ids.own.defused;
    } else if ((int32_t)call->result == ids.parent.real) {
        call->result = (uintptr_t)ids.parent.defused;
    }
}

/* A negative id names a process group. */
static void before_id(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    uint64_t *const first = &request->arguments[request->rule->index];
    for (uint64_t *argument = first; argument <= first + (request->rule->form == TWO_IDS);
         argument++) {
        const int64_t id = (int32_t)*argument;
        *argument = (uint64_t)(id < 0 ? -real_id(-id) : real_id(id));
    }
}

static void before_path(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const argument = &request->arguments[request->rule->index];
    const char *const digits =
        system_is_readable(*argument, 1) ? string_after((const char *)*argument, "/proc/") : NULL;
    const char *rest = digits ? strchr(digits, '/') : NULL;
    uint64_t id = 0;
    if (!digits)
        return;
    rest = rest ? rest : digits + strlen(digits);
    if (!span_to_number_in_base((struct span){digits, (size_t)(rest - digits)}, 10, &id) ||
        id < STRANGER_ID || id > INT32_MAX)
        return;
    const size_t size = strlen((const char *)*argument) + 1;
    char *const path = syscall_scratch(thread, size);
    if (!path)
        return;
    struct text text = text_in(path, size);
    text_format(&text, "/proc/%ld%s", real_id((int64_t)id), rest);
    *argument = (uintptr_t)path;
}

#define ID(number, symbol, index, form)                                                            \
    {                                                                                              \
        number, symbol, before_id, NULL, index, form, false                                        \
    }
#define PATH(number, symbol, index)                                                                \
    {                                                                                              \
        number, symbol, before_path, NULL, index, 0, false                                         \
    }

static const struct syscall_rule rules[] = {
    ID(SYS_kill, "kill", 0, ONE_ID),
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
    ID(SYS_sched_getaffinity, "sched_getaffinity", 0, ONE_ID),
    ID(SYS_sched_setaffinity, "sched_setaffinity", 0, ONE_ID),
    ID(SYS_prlimit64, "prlimit64", 0, ONE_ID),
    ID(SYS_pidfd_open, "pidfd_open", 0, ONE_ID),
    ID(SYS_process_vm_readv, "process_vm_readv", 0, ONE_ID),
    PATH(SYS_openat, "openat64", 1),
    PATH(SYS_newfstatat, "fstatat64", 1),
    PATH(SYS_statx, "statx", 1),
    PATH(SYS_readlinkat, "readlinkat", 1),
    PATH(SYS_faccessat, "faccessat", 1),
    PATH(SYS_faccessat2, NULL, 1),
    PATH(SYS_chdir, "chdir", 0),
    PATH(OLDER_SYSTEM_CALL(SYS_open), "open64", 0),
    PATH(OLDER_SYSTEM_CALL(SYS_readlink), "readlink", 0),
    PATH(OLDER_SYSTEM_CALL(SYS_access), "access", 0),
    PATH(NO_SYSTEM_CALL, "__open64_nocancel", 0),
    {0},
};

void pid_start(void)
{
    static const char *const functions[] = {"getpid", "getppid"};
    if (!(settings.defuse & DEFUSE_PID))
        return;
    syscall_rules_add(rules);
    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
        divert_in_libc(&(struct hook){.symbol = functions[i], .leave = leave_getpid});
}
