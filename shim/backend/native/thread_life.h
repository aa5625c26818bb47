/* Following the start and end of native threads, and the end of the process. */
#ifndef SHIM_BACKEND_NATIVE_THREAD_LIFE_H
#define SHIM_BACKEND_NATIVE_THREAD_LIFE_H

#include "shim/core/thread.h"
#include "shim/hook/call.h"

/* Registers with libc for the end of threads and of the process. On the first thread. */
void thread_life_start(void);

/* On a thread, given its object: has libc tell of its end. */
void thread_life_watch_for_end(void *thread);

/* Around pthread_create and the like. The start routine and its argument are adjacent. */
void thread_life_before_create(struct thread *creator, struct call *call, size_t routine_index);
hook_handler thread_life_after_create;

/* For a thread's first switch to the shim: the object that its creator prepared, or a new one. */
struct thread *thread_life_find(const struct call *call);
void thread_life_begin(struct thread *thread, const struct call *call);

#endif
