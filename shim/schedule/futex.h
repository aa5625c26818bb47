/* Futexes, with queues of the scheduler's own. Waiters are woken in the order of their arrival. */
#ifndef SHIM_SCHEDULE_FUTEX_H
#define SHIM_SCHEDULE_FUTEX_H

#include "shim/schedule/wait.h"

wait_handler futex_call;

/* Before a call that may map shared memory, or unmap it. */
void futex_note_mapping(const struct translate_system_call *call);

/* Does what the kernel does for a thread's CLONE_CHILD_CLEARTID. */
void futex_clear_and_wake(const struct task *task, uintptr_t address);

#endif
