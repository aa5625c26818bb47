/* A program in a child process. The child waits before its exec, so that perf events can be
 * opened on it. */
#ifndef TOOLS_LAUNCH_CHILD_H
#define TOOLS_LAUNCH_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

enum { STATUS_CANNOT_START = 125, STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

struct outcome {
    bool started;
    int32_t status;   /* as a shell gives it: 128 + the signal for a kill */
    int32_t signal;   /* that killed it, or 0 */
    bool interrupted; /* the user asked this command to stop */
};

struct child_request {
    const char *path; /* from program_find */
    char *const *words;
    char *const *environment; /* NULL for this process's */
    bool silenced;            /* its standard input and output are /dev/null */
};

struct child {
    const char *name;
    pid_t process;
    int32_t channel; /* a byte releases the child, and an errno comes back if exec fails */
    sigset_t awaited;
    sigset_t mask_before;
    struct sigaction child_action_before;

    /* Valid once the child has ended, or failed to start. */
    struct outcome outcome;
    struct rusage usage;
};

/* child_create forks, and child_release lets the child exec. On failure, both print one line and
 * set the outcome. */
bool child_create(struct child *child, const struct child_request *request);
bool child_release(struct child *child);

/* False if the child is still running at the deadline, in nanoseconds on CLOCK_MONOTONIC. SIGINT,
 * SIGQUIT, SIGTERM and SIGHUP are forwarded to the child; this process survives them, to report. */
bool child_wait(struct child *child, int64_t deadline);

/* Prints why a program cannot be run, and returns the status that a shell would give. */
int32_t child_report_failure(const char *name, int32_t error);

#endif
