/* What the trace is told of the schedule. The totals are those of this process image. */
#ifndef SHIM_SCHEDULE_ACCOUNT_H
#define SHIM_SCHEDULE_ACCOUNT_H

#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"

extern const struct lifecycle account_lifecycle;

void account_turn(void);
void account_spinning(uint64_t instructions);

/* Something from outside the run has reached the thread. `what` must be a constant. */
void account_outside(const struct thread *thread, const char *what);

/* The same from a signal handler. It is written with the next record. */
void account_outside_signal(void);

/* Ends the schedule for the whole run, and says why. */
void account_give_up(const struct thread *thread, const char *reason);

/* For a process that cannot join the schedule. */
void account_stay_out(const struct thread *thread, const char *reason);

/* Says where the thread waits, for a run in which all do. */
void account_stuck(struct thread *thread, const char *call, const struct stack_place *place);

#endif
