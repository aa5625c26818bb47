/* Passing the turn: who runs next, and what happens when nobody can.
 *
 * A task without the turn is parked on its bell with every signal blocked, so that signals reach
 * the program only at places that the schedule decides. */
#ifndef SHIM_SCHEDULE_TURNS_H
#define SHIM_SCHEDULE_TURNS_H

#include "shim/schedule/tasks.h"

/* Returns when the thread holds the turn and is first in the queue, or the schedule is given up. */
void turns_await(struct thread *thread);

/* For a holder that is ending: passes the turn to any other task. */
void turns_leave(struct task *task);

/* Blocks every signal until the thread goes back to the program, and notes the program's mask. */
void turns_hold_signals(struct thread *thread);

/* The signals that are pending for the thread or its process. They must be blocked. */
uint64_t turns_pending_signals(void);

/* The first pending signal outside the mask that has a handler, with its action; or 0. Those
 * without one are let through at once, for the kernel to drop them or to end the process here,
 * where its count is whole. Signals must be held. */
int32_t turns_next_handled_signal(uint64_t mask, struct kernel_action *action);

/* For how long a task with ERRAND_LISTEN may block, in real nanoseconds. */
int64_t turns_time_to_listen(const struct task *task);

#endif
