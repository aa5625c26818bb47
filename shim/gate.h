/* The gate between the program and the shim; see shim/call.h. */
#ifndef SHIM_GATE_H
#define SHIM_GATE_H

#include "shim/thread.h"

/* The shim's own instructions that a hardware counter sees, which the gate takes off. */
struct gate_overhead {
    uint64_t between_calls; /* from the leaving of one call to the entering of the next */
    uint64_t within_call;   /* from entering to leaving, the target aside */
    uint64_t of_nothing;    /* of hook_nothing */
    int32_t of_release;     /* of letting held signals through on the way out */
    int32_t of_taking_back; /* of finding on the way in that a child of vfork has gone */
    uint64_t extra_mask;    /* all ones if a hook's `extra` instructions are counted too */
    uint32_t flags;         /* for every interval, if the others could not be measured */
};

extern struct gate_overhead gate_overhead;

/* Runs the hook's handler. The caller has made the surroundings that shim/call.h promises. */
void gate_handle(struct thread *thread, struct call *call, uintptr_t side);

/* Measures gate_overhead, on an untranslated thread whose counter is running. */
void gate_calibrate(struct thread *thread);

#endif
