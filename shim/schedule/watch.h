/* Watching tasks from outside them: waiting until an end is complete in the kernel, and taking the
 * turn from a holder that cannot pass it on. */
#ifndef SHIM_SCHEDULE_WATCH_H
#define SHIM_SCHEDULE_WATCH_H

#include "shim/schedule/tasks.h"

/* What a parked task remembers from one look to the next. Starts zeroed. */
struct watch {
    uint32_t progress;
    int64_t since;
};

/* By a parked task, now and then. It may hold the turn afterwards. */
void watch_holder(struct thread *thread, struct watch *watch);

/* By a task that has got the turn. Returns once the threads and processes that were ending are
 * gone, with their descriptors closed and their parents told. */
void watch_settle(void);

/* By the holder: ends the absent tasks whose processes have gone. Returns whether there were any.
 */
bool watch_absentees(void);

void watch_after_fork(void);

#endif
