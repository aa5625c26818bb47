/* Making sure that the trace has every thread's whole count when the process ends.
 *
 * A translated thread stores its totals at each system call. From then until it resumes they are
 * whole, and at all other times they carry TRACE_FLAG_CUT_OFF, so a kill leaves the truth behind. A
 * thread that is about to exit the process, or to exec, first has the others stop and store theirs.
 */
#ifndef SHIM_BACKEND_SOFT_RUNNING_H
#define SHIM_BACKEND_SOFT_RUNNING_H

#include "shim/core/thread.h"

/* Before the thread runs the program's code. It waits while another is ending the process. */
void running_resume(struct thread *thread);

/* Returns when no other thread is running, or after a long wait for one that cannot stop. */
void running_stop_others(void);
/* After an exec has failed. */
void running_release_others(void);

/* In the child. */
void running_after_fork(void);

#endif
