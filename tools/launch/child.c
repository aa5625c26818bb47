#include "tools/launch/child.h"

#include "shim/common/system.h"
#include "tools/base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const int64_t second = 1000000000;

static struct {
    bool set_up;
    uint32_t holds;
    int32_t interruption;
    sigset_t held; /* SIGCHLD, and those that ask to stop */
    /* What this process inherited, which each program gets back. */
    sigset_t mask;
    struct sigaction child_action;
} signals;

int32_t child_report_failure(const char *name, int32_t error)
{
    message_error("cannot run %s: %s", name,
                  error == ENOENT && !strchr(name, '/') ? "it is not on PATH" : strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

static void set_up_signals(void)
{
    static const int32_t stopping[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigemptyset(&signals.held);
    sigaddset(&signals.held, SIGCHLD);
    for (size_t index = 0; index < ARRAY_LENGTH(stopping); index++) {
        struct sigaction action;
        if (sigaction(stopping[index], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals.held, stopping[index]);
    }
    /* A write to a closed pipe, or beyond the limit on file size, must not kill this process: the
     * program's status would be lost. These two stay blocked for good. */
    sigset_t of_writes;
    sigemptyset(&of_writes);
    sigaddset(&of_writes, SIGPIPE);
    sigaddset(&of_writes, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &of_writes, &signals.mask);
    /* Were SIGCHLD ignored, the kernel would discard the program's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals.child_action);
    signals.set_up = true;
}

void child_hold_signals(void)
{
    if (!signals.set_up)
        set_up_signals();
    signals.holds++;
    sigprocmask(SIG_BLOCK, &signals.held, NULL);
}

int32_t child_interruption(void)
{
    for (int32_t number; (number = sigtimedwait(&signals.held, NULL, &(struct timespec){0})) > 0;)
        if (number != SIGCHLD)
            signals.interruption = number;
    return signals.interruption;
}

void child_release_signals(void)
{
    child_interruption();
    if (--signals.holds == 0)
        sigprocmask(SIG_UNBLOCK, &signals.held, NULL);
}

void child_repeat_interrupt(int32_t status)
{
    if (signals.interruption == SIGINT && status == STATUS_SIGNALLED + SIGINT)
        raise(SIGINT);
}

static void silence(void)
{
    const int32_t nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
}

static _Noreturn void exec_when_released(const struct child_request *request, int32_t channel)
{
    if (request->silenced)
        silence();
    if (request->input)
        dup2(request->input, STDIN_FILENO);
    if (request->output)
        dup2(request->output, STDOUT_FILENO);
    if (request->errors)
        dup2(request->errors, STDERR_FILENO);
    sigaction(SIGCHLD, &signals.child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals.mask, NULL);
    char release;
    if (read(channel, &release, 1) == 1) {
        if (!request->folder || chdir(request->folder) == 0)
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
    child_hold_signals();
    child->process = fork();
    if (child->process == 0) {
        close(ends[0]);
        exec_when_released(request, ends[1]);
    }
    if (child->process < 0) {
        child->outcome.status = child_report_failure(child->name, errno);
        child_release_signals();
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
static void forward_signal(const struct child *child, const siginfo_t *signal)
{
    if (signal->si_signo == SIGCHLD)
        return;
    signals.interruption = signal->si_signo;
    if (signal->si_code != SI_KERNEL && signal->si_pid != child->process)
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
    outcome->interrupted = child_interruption() != 0;
    child_release_signals();
    return true;
}

bool child_wait(struct child *child, int64_t deadline)
{
    while (!reap(child)) {
        const int64_t left = deadline - system_clock(CLOCK_MONOTONIC);
        const struct timespec wait = {left > 0 ? left / second : 0, left > 0 ? left % second : 0};
        siginfo_t signal;
        if (sigtimedwait(&signals.held, &signal, &wait) > 0)
            forward_signal(child, &signal);
        else if (left <= 0)
            return false;
    }
    return true;
}
