#include "tools/launch/child.h"

#include "shim/common/system.h"
#include "tools/base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STATUS_SIGNALLED = 128 };

static const int64_t second = 1000000000;

int32_t child_report_failure(const char *name, int32_t error)
{
    message_error("cannot run %s: %s", name,
                  error == ENOENT && !strchr(name, '/') ? "it is not on PATH" : strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

/* Blocks the signals that child_wait handles. One that was inherited as ignored stays ignored.
 * SIGPIPE is blocked so that the program is not orphaned when the reader of our output exits. */
static void block_signals(struct child *child)
{
    static const int32_t numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE};
    sigemptyset(&child->awaited);
    sigaddset(&child->awaited, SIGCHLD);
    for (size_t index = 0; index < ARRAY_LENGTH(numbers); index++) {
        struct sigaction action;
        if (sigaction(numbers[index], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&child->awaited, numbers[index]);
    }
    sigprocmask(SIG_BLOCK, &child->awaited, &child->mask_before);
    /* Were SIGCHLD ignored, the kernel would discard the program's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->child_action_before);
}

static void restore_signals(const struct child *child)
{
    sigaction(SIGCHLD, &child->child_action_before, NULL);
    sigprocmask(SIG_SETMASK, &child->mask_before, NULL);
}

static void silence(void)
{
    const int32_t nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
}

static _Noreturn void exec_when_released(const struct child *child,
                                         const struct child_request *request, int32_t channel)
{
    if (request->silenced)
        silence();
    restore_signals(child);
    char release;
    if (read(channel, &release, 1) == 1) {
        execvpe(request->path, request->words,
                request->environment ? request->environment : environ);
        const int32_t error = errno;
        send(channel, &error, sizeof error, MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_FOUND);
}

bool child_create(struct child *child, const struct child_request *request)
{
    *child = (struct child){.name = request->words[0]};
    int32_t ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        child->outcome.status = child_report_failure(child->name, errno);
        return false;
    }
    block_signals(child);
    child->process = fork();
    if (child->process == 0) {
        close(ends[0]);
        exec_when_released(child, request, ends[1]);
    }
    if (child->process < 0) {
        child->outcome.status = child_report_failure(child->name, errno);
        restore_signals(child);
        close(ends[0]);
    }
    close(ends[1]);
    child->channel = ends[0];
    return child->process > 0;
}

bool child_release(struct child *child)
{
    int32_t error = 0;
    const bool refused = send(child->channel, "", 1, MSG_NOSIGNAL) == 1 &&
                         read(child->channel, &error, sizeof error) == sizeof error;
    close(child->channel);
    child->outcome.started = !refused;
    if (refused) {
        child_wait(child, INT64_MAX);
        child->outcome.status = child_report_failure(child->name, error);
    }
    return !refused;
}

/* A terminal signals the whole process group, so the program has received such a signal already. */
static void forward_signal(struct child *child, const siginfo_t *signal)
{
    if (signal->si_signo == SIGCHLD || signal->si_signo == SIGPIPE)
        return;
    child->outcome.interrupted = true;
    if (child->process && signal->si_code != SI_KERNEL && signal->si_pid != child->process)
        kill(child->process, signal->si_signo);
}

static bool reap(struct child *child)
{
    int32_t status = 0;
    if (wait4(child->process, &status, WNOHANG, &child->usage) != child->process)
        return false;
    child->process = 0;
    struct outcome *const outcome = &child->outcome;
    outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome->status = outcome->signal ? STATUS_SIGNALLED + outcome->signal : WEXITSTATUS(status);
    for (siginfo_t signal; sigtimedwait(&child->awaited, &signal, &(struct timespec){0}) > 0;)
        forward_signal(child, &signal);
    restore_signals(child);
    return true;
}

bool child_wait(struct child *child, int64_t deadline)
{
    while (!reap(child)) {
        const int64_t left = deadline - system_clock(CLOCK_MONOTONIC);
        const struct timespec wait = {left > 0 ? left / second : 0, left > 0 ? left % second : 0};
        siginfo_t signal;
        if (sigtimedwait(&child->awaited, &signal, &wait) > 0)
            forward_signal(child, &signal);
        else if (left <= 0)
            return false;
    }
    return true;
}
