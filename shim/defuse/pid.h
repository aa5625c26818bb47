/* Defused process and thread ids; see ids.h.
 *
 * Calls that take an id get the real one. Under the translator, every id that a call or a signal
 * gives the program is defused. The native back end defuses only getpid and getppid, and not for
 * libc itself. The id that the kernel stores in a thread's descriptor stays real, since the kernel
 * looks for it in robust and priority-inheriting mutexes. */
#ifndef SHIM_DEFUSE_PID_H
#define SHIM_DEFUSE_PID_H

#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"

extern const struct lifecycle pid_lifecycle;

void pid_start(void);

/* In the creator, which has taken the new task's ordinal. For a fork, `created` is the creator. */
void pid_before_task(struct thread *creator, struct thread *created, enum trace_origin origin);
void pid_in_new_task(struct thread *created);
/* Returns what the program gets in place of the kernel's result. */
int64_t pid_after_task(struct thread *creator, int64_t result);

void pid_defuse_signal(siginfo_t *info);

#endif
