#include "tools/launch/program.h"

#include "shim/base/system.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const int32_t stop_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

static volatile sig_atomic_t running_program;
static volatile sig_atomic_t stop_requested;

/* 0 or an errno. */
static int32_t check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, X_OK) != 0)
        return errno;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static char *search_path(const char *name, int32_t *error)
{
    const char *folders = getenv("PATH");
    *error = ENOENT;
    for (folders = folders ? folders : "/bin:/usr/bin"; *name; folders++) {
        const size_t length = strcspn(folders, ":");
        char *const path =
            string_format("%.*s%s%s", (int32_t)length, folders, length ? "/" : "./", name);
        const int32_t problem = check_executable(path);
        if (problem == 0)
            return path;
        if (problem == EACCES && access(path, F_OK) == 0)
            *error = problem;
        free(path);
        folders += length;
        if (*folders == '\0')
            break;
    }
    return NULL;
}

static int32_t report_failure(const char *name, int32_t error)
{
    message_error("cannot run %s: %s", name,
                  error == ENOENT && !strchr(name, '/') ? "it is not on PATH" : strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

char *program_find(const char *name, int32_t *status)
{
    int32_t error = 0;
    char *path = NULL;
    if (!strchr(name, '/'))
        path = search_path(name, &error);
    else if ((error = check_executable(name)) == 0)
        path = xstrdup(name);
    if (!path)
        *status = report_failure(name, error);
    return path;
}

/* What a terminal sends goes to the whole group, so the program has it already. */
static void pass_on(int signal, siginfo_t *information, void *context)
{
    (void)context;
    const int saved_errno = errno;
    stop_requested = true;
    if (running_program && information->si_code != SI_KERNEL &&
        information->si_pid != running_program)
        kill(running_program, signal);
    errno = saved_errno;
}

/* What the program must inherit as this command did. */
struct signal_state {
    sigset_t mask;
    struct sigaction stop_actions[ARRAY_LENGTH(stop_signals)];
    struct sigaction child_action;
};

/* Leaves the stop signals blocked. */
static void take_signals(struct signal_state *saved)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t index = 0; index < ARRAY_LENGTH(stop_signals); index++)
        sigaddset(&blocked, stop_signals[index]);
    sigprocmask(SIG_BLOCK, &blocked, &saved->mask);
    const struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t index = 0; index < ARRAY_LENGTH(stop_signals); index++) {
        sigaction(stop_signals[index], NULL, &saved->stop_actions[index]);
        if (saved->stop_actions[index].sa_handler != SIG_IGN)
            sigaction(stop_signals[index], &passing, NULL);
    }
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &saved->child_action);
}

static void restore_signals(const struct signal_state *saved)
{
    for (size_t index = 0; index < ARRAY_LENGTH(stop_signals); index++)
        sigaction(stop_signals[index], &saved->stop_actions[index], NULL);
    sigaction(SIGCHLD, &saved->child_action, NULL);
    sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}

/* The child sends its errno through the pipe if exec fails; otherwise exec closes it. */
static struct outcome wait_for(pid_t child, int32_t errors, const char *name)
{
    int32_t error = 0;
    const bool started = read(errors, &error, sizeof error) != sizeof error;
    int status = 0;
    waitpid(child, &status, 0);
    if (!started)
        return (struct outcome){.status = report_failure(name, error)};
    const int32_t signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return (struct outcome){true, signal ? 128 + signal : WEXITSTATUS(status), signal,
                            stop_requested};
}

struct outcome program_run(const char *path, char *const *words, char *const *environment)
{
    int errors[2];
    if (pipe2(errors, O_CLOEXEC) != 0)
        return (struct outcome){.status = report_failure(words[0], errno)};
    struct signal_state saved;
    take_signals(&saved);
    const pid_t child = fork();
    if (child == 0) {
        restore_signals(&saved);
        execvpe(path, words, environment);
        const int32_t error = errno;
        _exit(write(errors[1], &error, sizeof error) < 0 ? STATUS_CANNOT_START : 0);
    }
    const int32_t fork_error = errno;
    running_program = MAX(child, 0);
    sigprocmask(SIG_SETMASK, &saved.mask, NULL);
    close(errors[1]);
    const struct outcome outcome =
        child < 0 ? (struct outcome){.status = report_failure(words[0], fork_error)}
                  : wait_for(child, errors[0], words[0]);
    running_program = 0;
    close(errors[0]);
    restore_signals(&saved);
    return outcome;
}
