/* Callbacks through which the features hear of a process's and a thread's life, so that the core
 * need not know them. shim/start.c lists the features. Any callback may be NULL. */
#ifndef SHIM_CORE_LIFECYCLE_H
#define SHIM_CORE_LIFECYCLE_H

#include "include/detshim_trace.h"

struct name;
struct thread;

struct lifecycle {
    /* An image or a forked child has a new trace file, which has no threads yet. */
    void (*file_started)(void);
    /* The image is about to exit or exec. An exec may fail, so this may come again. */
    void (*image_ending)(enum trace_ending ending);
    /* The thread object is about to serve a new thread, or the only thread of a forked child. */
    void (*thread_reset)(struct thread *thread);
    /* A fork has left the thread behind in the parent. */
    void (*thread_abandoned)(struct thread *thread);
    /* On the thread itself, before its totals are stored for the last time. */
    void (*thread_finishing)(struct thread *thread);
    /* The thread has just recorded a marker, at its present count. */
    void (*marker_recorded)(struct thread *thread, enum trace_tag edge, struct name *name);
    /* A thread other than the first has started, or a thread has ended. */
    void (*threads_changed)(void);
};

/* Ends with NULL. */
extern const struct lifecycle *const lifecycles[];

#define LIFECYCLE_NOTIFY(callback, ...)                                                            \
    do {                                                                                           \
        for (const struct lifecycle *const *each = lifecycles; *each; each++)                      \
            if ((*each)->callback)                                                                 \
                (*each)->callback(__VA_ARGS__);                                                    \
    } while (0)

#endif
