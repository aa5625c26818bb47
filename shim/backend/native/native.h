/* The native back end; see shim/core/backend.h. */
#ifndef SHIM_BACKEND_NATIVE_NATIVE_H
#define SHIM_BACKEND_NATIVE_NATIVE_H

#include "shim/core/thread.h"

/* Why a switch to the shim cannot take its usual path. */
enum thread_hazard {
    HAZARD_BUSY = 1 << 0,  /* the thread is in the shim already */
    HAZARD_VFORK = 1 << 1, /* a vfork child may be running in its place */
};

extern const struct backend native_backend;

/* NULL on threads that are translated. */
extern __thread struct thread *current_thread;

#endif
