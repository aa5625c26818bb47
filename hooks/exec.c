/* libc's exec functions, for native threads. Those that take no environment, or a list of
 * arguments, are passed on to execve or execvpe. */
#include "shim/hook/hooks.h"
#include "shim/launch/children.h"
#include "shim/launch/static_exec.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void leave_exec(struct thread *thread, struct call *call)
{
    (void)call;
    children_after_failed_exec(thread);
}

#define EXEC(name, enter_handler)                                                                  \
    HOOK(name, .enter = (enter_handler), .leave = leave_exec, .native_only = true)

static void extend_environment(struct thread *thread, struct call *call, const char *path,
                               size_t index)
{
    call->arguments[index] =
        (uintptr_t)children_before_exec(thread, path, (char *const *)call->arguments[index]);
}

static void enter_execve(struct thread *thread, struct call *call)
{
    const char *const path = (const char *)call->arguments[0];
    const bool searches = strchr(call->hook->symbol, 'p'); /* execvp, execvpe and execlp */
    extend_environment(thread, call, path, 2);
    call->arguments[0] = (uintptr_t)static_exec_choose(thread, AT_FDCWD, path,
                                                       searches ? EXEC_BY_SEARCH : EXEC_BY_PATH,
                                                       (char *const *)call->arguments[2]);
}

static void enter_fexecve(struct thread *thread, struct call *call)
{
    extend_environment(thread, call, "a descriptor", 2);
}

static void enter_execveat(struct thread *thread, struct call *call)
{
    extend_environment(thread, call, (const char *)call->arguments[1], 3);
}

EXEC(execve, enter_execve);
EXEC(execvpe, enter_execve);
EXEC(fexecve, enter_fexecve);
EXEC(execveat, enter_execveat);

static void pass_on(struct thread *thread, struct call *call, const struct hook *to,
                    char *const *environment)
{
    call->target = to->real;
    call->arguments[2] = (uintptr_t)environment;
    enter_execve(thread, call);
}

static void enter_execv(struct thread *thread, struct call *call)
{
    pass_on(thread, call, &execve_hook, environ);
}

static void enter_execvp(struct thread *thread, struct call *call)
{
    pass_on(thread, call, &execvpe_hook, environ);
}

EXEC(execv, enter_execv);
EXEC(execvp, enter_execvp);

static uintptr_t listed(const struct call *call, size_t index)
{
    const size_t in_registers = ARRAY_LENGTH(call->arguments);
    return index < in_registers ? call->arguments[index]
                                : ((const uintptr_t *)(call + 1))[index - in_registers];
}

/* Turns the list into an array, and returns the environment, which for execle follows the list. */
static char *const *gather_list(struct thread *thread, struct call *call, bool has_environment)
{
    size_t count = 1;
    while (listed(call, count))
        count++;
    if (count > thread->native.exec_list_capacity) {
        thread->native.exec_list = memory_keep(2 * count * sizeof *thread->native.exec_list);
        thread->native.exec_list_capacity = thread->native.exec_list ? 2 * count : 0;
    }
    for (size_t i = 0; thread->native.exec_list && i < count; i++)
        thread->native.exec_list[i] = listed(call, 1 + i);
    char *const *const environment =
        has_environment ? (char *const *)listed(call, 1 + count) : environ;
    call->arguments[1] = (uintptr_t)thread->native.exec_list;
    return environment;
}

static void enter_execl(struct thread *thread, struct call *call)
{
    pass_on(thread, call, &execve_hook, gather_list(thread, call, false));
}

static void enter_execle(struct thread *thread, struct call *call)
{
    pass_on(thread, call, &execve_hook, gather_list(thread, call, true));
}

static void enter_execlp(struct thread *thread, struct call *call)
{
    pass_on(thread, call, &execvpe_hook, gather_list(thread, call, false));
}

EXEC(execl, enter_execl);
EXEC(execle, enter_execle);
EXEC(execlp, enter_execlp);
