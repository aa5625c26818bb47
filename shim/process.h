/* The state of this process image. */
#ifndef SHIM_PROCESS_H
#define SHIM_PROCESS_H

#include "shim/defuse/pid.h"
#include "shim/thread.h"

struct process {
    /* False until the shim has started, and in a forked child until it has noticed: it lies in a
     * page that a fork wipes. */
    const volatile bool *recording;
    bool started;
    bool exit_handlers_ran;
    int32_t id; /* the kernel's */
    uint64_t run_id;
    const char *folder; /* empty if the run has none */
    struct trace_identity identity;
    struct counter_choice choice;
    const struct counter *counter;
};

extern struct process process;

/* Starts this image's file and its first thread, which is returned. NULL without memory. */
struct thread *process_start(struct trace_identity identity, struct defused_ids ids);

/* In the child of a fork, on its only thread. */
void process_restart(struct thread *thread, struct trace_identity identity);

/* As the process is about to end or exec. If an exec fails, process_go_on undoes it. */
void process_end(struct thread *thread, enum trace_ending ending, uint64_t status);
void process_go_on(struct thread *thread);

#endif
