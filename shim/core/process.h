/* The state of this process image. */
#ifndef SHIM_CORE_PROCESS_H
#define SHIM_CORE_PROCESS_H

#include "include/detshim_trace.h"
#include "shim/core/backend.h"
#include "shim/counter/counter.h"

struct process {
    /* False until the shim has started, and in a forked child until it has noticed: it lies in a
     * page that a fork wipes. */
    const volatile bool *recording;
    bool started;
    /* See shim/launch/launcher.h. A standalone shim has no glibc beside it. */
    bool launched;
    bool standalone;
    bool first; /* the process that began the run, in any of its images */
    bool exit_handlers_ran;
    int32_t id; /* the kernel's */
    struct trace_identity identity;
    struct counter_choice choice;
    const struct counter *counter;
    const struct backend *backend;
};

extern struct process process;

#endif
