/* The runtime's state for one thread of the program. */
#ifndef SHIM_THREAD_H
#define SHIM_THREAD_H

#include "shim/base/signals.h"
#include "shim/call.h"
#include "shim/counter/counter.h"

enum thread_state {
    THREAD_UNUSED,
    THREAD_PREPARED, /* its creator has yet to start it */
    THREAD_RUNNING,
    THREAD_ENDING, /* it may still call hooks; the state is recycled once the kernel's thread is
                      gone */
};

/* Why the gate cannot take its usual path. */
enum thread_hazard {
    HAZARD_BUSY = 1 << 0, /* the thread is behind the gate already */
    HAZARD_LENT = 1 << 1, /* a child of vfork may be running in its place */
};

/* A child that is about to exec in borrowed memory; its creator records it afterwards. */
struct spawn {
    bool pending;
    bool followed;
    int32_t pid;
    struct trace_identity identity;
    char path[TRACE_EXEC_PATH_SIZE];
};

enum { RECENT_NAMES = 64 };

struct thread {
    struct counter_thread counter;
    uint32_t hazards; /* enum thread_hazard */
    bool translated;
    bool taken_back;     /* from a child of vfork, whose exec is yet to be recorded */
    int32_t extra_after; /* of the last pass through the gate; see struct hook */
    /* The sums of the intervals that are in the trace. */
    uint64_t recorded_count;
    uint64_t recorded_interrupts;
    /* The allocator or random call that is under way, whose own inner calls are part of it. */
    const struct call *open_call;
    const struct hook *open_hook;
    uint64_t order_stamp;
    uint64_t order_milestone;
    struct stream stream;
    struct stacks stacks;

    struct trace_identity identity;
    uint32_t children; /* threads and processes that it has started */
    bool forking;      /* a fork that the shim has seen is under way */
    uint64_t random_state;
    struct spawn spawn;
    struct name *recent_names[RECENT_NAMES];
    struct event_reader *events; /* see marker_events.h; NULL until it is needed */
    struct area open_regions;    /* see shim/functions/regions.h */
    uint8_t *scratch;            /* these three are for shim/defuse/requests.h */
    size_t scratch_used;
    uint64_t request_kept[4];
    struct area exec_storage;
    uintptr_t *exec_list; /* the arguments of execl, as an array */
    size_t exec_list_capacity;

    struct thread *next;
    uint32_t state;       /* enum thread_state */
    int32_t id;           /* the kernel's */
    uint32_t start_stage; /* these two are for shim/thread_start.h */
    bool waiting_for_start;
    uint32_t destructor_rounds;
    uintptr_t start_routine;
    uintptr_t start_argument;
    uint8_t
        *before_leaving; /* the stream's end before it noted that the thread left the translator */
    void *stack_top;
    stack_t signal_stack; /* the alternate stack, as of the last signal */
    struct signal_hold signals;
};

/* Set only on threads that are not translated. */
extern __thread struct thread *current_thread;

/* A state for a thread that is about to start, or NULL without memory. */
struct thread *thread_prepare(struct trace_identity identity);

/* The identity of the next thread or process that `creator` starts. */
struct trace_identity thread_next_child(struct thread *creator, enum trace_origin origin);

/* On the thread itself: defines it in the trace and, unless it is translated, opens its counter. */
void thread_begin(struct thread *thread);

/* Stores the thread's totals in the trace. */
void thread_store_totals(struct thread *thread);

/* On the thread itself, at its end or the process's: totals, name and seal. */
void thread_finish(struct thread *thread);

void thread_set_state(struct thread *thread, enum thread_state state);

/* Whether another thread may be running. */
bool threads_have_other_than(const struct thread *thread);

/* At exit: stores the totals of the threads that are cut off. */
void threads_cut_off(const struct thread *survivor);

/* In the child of a fork: drops every other thread, and starts `survivor` afresh in the new file.
 */
void threads_restart(struct thread *survivor, struct trace_identity identity);

#endif
