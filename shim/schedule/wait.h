/* A system call that would block. Its handler tries it in a way that cannot block, and between
 * attempts waits without the turn:
 *
 *     while (!attempt())
 *         if (!wait_again(wait))
 *             return;
 *
 * A failed attempt changes no count, no clock and no other task's place in the queue. */
#ifndef SHIM_SCHEDULE_WAIT_H
#define SHIM_SCHEDULE_WAIT_H

#include "shim/schedule/tasks.h"
#include "shim/translate/translate.h"

struct wait {
    struct thread *thread;
    struct translate_system_call *call;
    const uint64_t *arguments;
    const char *name; /* of the call */

    /* For the handler to set. */
    uint32_t events; /* enum wait_event */
    uint64_t channel;
    int64_t deadline;       /* TIME_NEVER at first */
    int64_t timeout_result; /* 0 at first */
    bool restarts;          /* after a handler with SA_RESTART */
    bool always_restarts;
    const uint64_t *signal_mask; /* that the call puts in force, or NULL */
    uint64_t awaited_signals;

    /* For how long the next attempt may block, in real time. */
    struct timespec patience;
    /* The outside has been let in for this attempt. */
    bool listening;
    bool begun;
    bool failed;
};

typedef void wait_handler(struct wait *wait);

/* Runs the handler for a call. If that does not answer the call, the kernel does. */
void wait_handle(struct thread *thread, struct translate_system_call *call, const char *name,
                 wait_handler *handler);

/* False if the wait is over: by its deadline, by a signal, or with the schedule. The call then has
 * the result that the kernel would give, or is to be made again. */
bool wait_again(struct wait *wait);

void wait_answer(struct wait *wait, int64_t result);

/* Sets the deadline from a timespec, or with a unit of 1000 a timeval. A null address is none.
 * False if it is invalid, which is for the kernel to say. */
bool wait_set_timeout(struct wait *wait, uint64_t address, int64_t unit, bool absolute);

/* Stores the time that is left, in the same form. */
void wait_store_time_left(const struct wait *wait, uint64_t address, int64_t unit);

/* Makes the call now, with one argument changed. */
int64_t wait_call_with(struct wait *wait, size_t index, uint64_t value);

#endif
