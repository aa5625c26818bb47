/* TCP between two sockets of the run. The kernel paces its data, sizes its window and holds small
 * writes back, all by real time. With those three out of the way, what is sent has arrived when the
 * call returns, unless the receiver has no room. */
#ifndef SHIM_SCHEDULE_LOOPBACK_H
#define SHIM_SCHEDULE_LOOPBACK_H

#include "shim/core/thread.h"

/* For a socket that listens, or is about to connect to the run. Does nothing unless it is TCP. */
void loopback_steady(int32_t socket);

/* After a send. What the kernel still holds back arrives in its own time, as if from outside. */
void loopback_push(const struct thread *thread, int32_t socket);

#endif
