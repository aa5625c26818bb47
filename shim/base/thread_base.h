/* The start of the thread object, which is all that the translator and the core share of it, and
 * the one list of those objects. An object is never freed, but serves a new thread once its own has
 * gone. It lies in one mapping with everything else that the thread needs:
 *
 *   guard | private stack | pages for a hardware counter | `below` | the object | `room` */
#ifndef SHIM_BASE_THREAD_BASE_H
#define SHIM_BASE_THREAD_BASE_H

#include "shim/base/signals.h"
#include "shim/counter/counter.h"

/* A process may have only 65,530 mappings, and libc takes two for each thread. So later threads do
 * without the guard page and the window on the trace, which keep the kernel from merging mappings.
 */
enum { THREADS_WITH_OWN_MAPPINGS = 1024 };

enum thread_state {
    THREAD_UNUSED,
    THREAD_PREPARED, /* its creator has yet to start it */
    THREAD_RUNNING,
    THREAD_ENDING, /* it may still call hooks, until the kernel's thread is gone */
};

/* The translator's assembly knows the offsets up to `counter.count`. */
struct thread_base {
    void *stack_top;
    struct signal_hold signals;
    struct counter_thread counter;
    stack_t signal_stack; /* the alternate stack, as of the last signal */
    uint32_t state;       /* enum thread_state */
    int32_t id;           /* the kernel's */
    struct thread_base *next;
    struct thread_base *next_retired;
};

/* In bytes, and for the objects that are yet to be made. All but `size` are whole pages. */
struct thread_layout {
    size_t stack;
    size_t below;
    size_t size;
    size_t room; /* left unmapped, for the object to grow into */
};

extern struct thread_layout thread_layout;

/* Every object, in use or not. It can be walked without a lock. */
struct thread_base *thread_base_first(void);

/* An object in the state THREAD_PREPARED, of at least `size` bytes, or NULL without memory. A new
 * one is zeroed. A retired one is taken if `can_reuse` agrees. */
struct thread_base *thread_base_take(size_t size, bool (*can_reuse)(struct thread_base *thread));

/* Offers the object to later threads, once its own has gone. */
void thread_base_retire(struct thread_base *thread);

/* In the child of a fork: every object but the survivor's is unused and retired. */
void thread_base_keep_only(struct thread_base *survivor);

/* Where `stack_top` is at first. */
void *thread_base_whole_stack(const struct thread_base *thread);

static inline enum thread_state thread_state_of(const struct thread_base *thread)
{
    return __atomic_load_n(&thread->state, __ATOMIC_ACQUIRE);
}

#endif
