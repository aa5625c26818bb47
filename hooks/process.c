/* libc's functions that start or end threads and processes. The soft back end sees the system
 * calls instead, so all these are for native threads. */
#include "shim/core/process.h"
#include "shim/backend/native/native.h"
#include "shim/backend/native/thread_life.h"
#include "shim/core/recording.h"
#include "shim/hook/hooks.h"
#include "shim/launch/children.h"
#include "shim/launch/static_exec.h"

#include <fcntl.h>
#include <string.h>

#define PROCESS_HOOK(name, ...) HOOK(name, .native_only = true, __VA_ARGS__)

static void enter_pthread_create(struct thread *thread, struct call *call)
{
    thread_life_before_create(thread, call, 2);
}

static void enter_thrd_create(struct thread *thread, struct call *call)
{
    thread_life_before_create(thread, call, 1);
}

PROCESS_HOOK(pthread_create, .enter = enter_pthread_create, .leave = thread_life_after_create);
PROCESS_HOOK(thrd_create, .enter = enter_thrd_create, .leave = thread_life_after_create);

static void enter_fork(struct thread *thread, struct call *call)
{
    (void)call;
    children_before_fork(thread);
}

static void leave_fork(struct thread *thread, struct call *call)
{
    children_after_fork(thread, (int32_t)call->result);
}

static void enter_vfork(struct thread *thread, struct call *call)
{
    (void)call;
    thread->native.hazards |= HAZARD_VFORK;
}

PROCESS_HOOK(fork, .enter = enter_fork, .leave = leave_fork);
PROCESS_HOOK(forkpty, .enter = enter_fork, .leave = leave_fork);
HOOK_WITHOUT_RETURN(vfork, .enter = enter_vfork, .native_only = true);

static void enter_exit(struct thread *thread, struct call *call)
{
    if (SYSTEM_CALL(SYS_getpid) == process.id)
        recording_end(thread, TRACE_ENDING_IMMEDIATE_EXIT, call->arguments[0]);
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): these are libc's names. */
PROCESS_HOOK(_Fork, .enter = enter_fork, .leave = leave_fork);
PROCESS_HOOK(_exit, .enter = enter_exit);
PROCESS_HOOK(_Exit, .enter = enter_exit);
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static void enter_posix_spawn(struct thread *thread, struct call *call)
{
    call->arguments[5] = (uintptr_t)children_before_spawn(thread, (const char *)call->arguments[1],
                                                          (char *const *)call->arguments[5]);
    const bool searches = strcmp(call->hook->symbol, "posix_spawnp") == 0;
    call->arguments[1] = (uintptr_t)static_exec_choose(
        thread, AT_FDCWD, (const char *)call->arguments[1],
        searches ? EXEC_BY_SEARCH : EXEC_BY_PATH, (char *const *)call->arguments[5]);
}

static void leave_posix_spawn(struct thread *thread, struct call *call)
{
    if ((int32_t)call->result != 0)
        children_after_failed_exec(thread);
    children_record_spawn(thread, thread);
}

/* In place, since system and popen call it from within libc. */
HOOK_IN_LIBC(posix_spawn, .native_only = true, .enter = enter_posix_spawn,
             .leave = leave_posix_spawn);
PROCESS_HOOK(posix_spawnp, .enter = enter_posix_spawn, .leave = leave_posix_spawn);
