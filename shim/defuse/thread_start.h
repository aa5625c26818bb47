/* Defusing the race between a new thread and its creator: the creator waits, uncounted and for a
 * bounded time, until the new thread first blocks or ends. */
#ifndef SHIM_DEFUSE_THREAD_START_H
#define SHIM_DEFUSE_THREAD_START_H

#include "shim/core/thread.h"

/* In the creator, before and after the thread is created. */
void thread_start_expect(struct thread *created);
void thread_start_wait(struct thread *creator, struct thread *created);

/* In the new thread, before any of the program's code. */
void thread_start_announce(struct thread *created);

#endif
