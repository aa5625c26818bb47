/* A program in a child process. The child waits before its exec, so that perf events can be
 * opened on it. */
#ifndef TOOLS_LAUNCH_CHILD_H
#define TOOLS_LAUNCH_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

enum {
    STATUS_CANNOT_START = 125,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128, /* plus the signal */
};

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
    int32_t input;            /* a descriptor for its standard input; 0 for this process's */
    int32_t output;           /* a descriptor for its standard output; 0 for this process's */
    int32_t errors;           /* likewise for its standard error */
    const char *folder;       /* to start in; NULL for this process's */
};

struct child {
    const char *name;
    pid_t process;
    int32_t channel; /* a byte releases the child, and an errno comes back if exec fails */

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

/* Between these two calls, which nest, the signals that ask to stop are noted and not obeyed. Each
 * child is within such a pair; a caller adds one to cover the time between children. */
void child_hold_signals(void);
void child_release_signals(void);

/* The last such signal that this process received, or 0. */
int32_t child_interruption(void);

/* For the end of main. A shell breaks out of a loop on Ctrl-C only if its child dies of SIGINT, so
 * this process does if it received one and `status` stands for one. */
void child_repeat_interrupt(int32_t status);

/* Prints why a program cannot be run, and returns the status that a shell would give. */
int32_t child_report_failure(const char *name, int32_t error);

#endif
