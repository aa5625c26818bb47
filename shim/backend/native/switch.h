/* The switch from the program to the shim and back, on native threads; see shim/hook/call.h. */
#ifndef SHIM_BACKEND_NATIVE_SWITCH_H
#define SHIM_BACKEND_NATIVE_SWITCH_H

#include "shim/core/thread.h"
#include "shim/hook/call.h"

/* The shim's own instructions that a hardware counter sees, which each switch takes off. */
struct switch_overhead {
    uint64_t between_calls;  /* from the leaving of one call to the entering of the next */
    uint64_t within_call;    /* from entering to leaving, the target aside */
    uint64_t of_nothing;     /* of hook_nothing */
    int32_t of_release;      /* of letting held signals through on the way out */
    int32_t of_vfork_return; /* of finding on the way in that a vfork child has gone */
    uint64_t extra_mask;     /* all ones if a hook's `extra` instructions are counted too */
    uint32_t flags;          /* for every interval, if the others could not be measured */
};

extern struct switch_overhead switch_overhead;

#endif
