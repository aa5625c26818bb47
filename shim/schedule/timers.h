/* Timers on the virtual clock: alarms, POSIX timers and timerfd. The kernel's objects exist but are
 * not armed. Timers on CPU time stay the kernel's. */
#ifndef SHIM_SCHEDULE_TIMERS_H
#define SHIM_SCHEDULE_TIMERS_H

#include "shim/schedule/tasks.h"
#include "shim/translate/translate.h"

void timers_before_call(struct thread *thread, struct translate_system_call *call);
void timers_after_call(struct thread *thread, struct translate_system_call *call);

/* The earliest deadline of any timer in the run. */
int64_t timers_next_deadline(void);

/* Delivers the expiries of the thread's process. Returns whether there were any. */
bool timers_deliver(struct thread *thread);

/* Leaves the process's timers to the kernel. */
void timers_make_real(int32_t process);

void timers_after_exec(int32_t process);

#endif
