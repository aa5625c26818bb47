/* Starting and ending the recording of this process image. */
#ifndef SHIM_CORE_RECORDING_H
#define SHIM_CORE_RECORDING_H

#include "shim/core/thread.h"

/* Starts the image's file and its first thread, which is returned. NULL without memory. */
struct thread *recording_start(struct trace_identity identity);

/* In the child of a fork, on its only thread. */
void recording_restart(struct thread *thread, struct trace_identity identity);

/* As the process is about to end or exec. If an exec fails, recording_resume undoes it. */
void recording_end(struct thread *thread, enum trace_ending ending, uint64_t status);
void recording_resume(struct thread *thread);

/* Whether this thread's own exit ends the process, with its status: it is the first, and alone. */
bool recording_ends_with(const struct thread *thread);

#endif
