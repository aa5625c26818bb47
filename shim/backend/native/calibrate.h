/* Measuring the shim's instructions that lie between a counter's reading and the program. */
#ifndef SHIM_BACKEND_NATIVE_CALIBRATE_H
#define SHIM_BACKEND_NATIVE_CALIBRATE_H

#include "shim/core/thread.h"

/* Sets switch_overhead, on a native thread whose counter is running. */
void switch_calibrate(struct thread *thread);

#endif
