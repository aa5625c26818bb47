/* The thread object: all that the shim keeps for one thread of the program. */
#ifndef SHIM_CORE_THREAD_H
#define SHIM_CORE_THREAD_H

#include "shim/core/backend.h"
#include "shim/stack/stacks.h"
#include "shim/translate/thread.h"

/* A child that is about to exec in its creator's memory. The creator records it afterwards. */
struct spawn {
    bool pending;
    bool followed;
    int32_t pid;
    struct trace_identity identity;
    char path[TRACE_EXEC_PATH_SIZE];
};

/* The arguments of PR_SET_SYSCALL_USER_DISPATCH. */
struct user_dispatch {
    uint64_t mode;
    uintptr_t start;
    size_t size;
    uintptr_t selector;
};

enum { RECENT_NAMES = 64 };

/* What shim/backend/native keeps for a thread. */
struct native_thread {
    uint32_t hazards;    /* enum thread_hazard */
    int32_t extra_after; /* of the last switch to the shim; see struct hook */
    bool vfork_returned; /* the exec of its vfork child is yet to be recorded */
    uint32_t destructor_rounds;
    uintptr_t start_routine;
    uintptr_t start_argument;
    uintptr_t *exec_list; /* the arguments of execl, as an array */
    size_t exec_list_capacity;
};

/* What shim/schedule keeps for a thread's turns. */
struct turn {
    uint64_t number;
    uint64_t end; /* in work */
    /* For telling a spin. The places are counts. */
    uint64_t next_sample;
    uint64_t sample_gap;
    uintptr_t sample_pc; /* 0 unless the sample awaits its comparison */
    uint64_t sample_digest;
    uint64_t last_spin;
    uint32_t pauses_allowed;
    uint32_t pauses_left;
};

/* What shim/record/regions/benchmark.c keeps for a thread. */
struct benchmark_thread {
    uint32_t pass_depth; /* how many calls with each of these roles are open */
    uint32_t body_depth;
    uint32_t start_depth;
    bool drives;
    bool in_measured_pass;
    bool measuring;
    bool has_measured; /* in this pass */
};

struct thread {
    union {
        struct thread_base base;
        struct translated_thread translator; /* begins with `base` */
    };

    const struct backend *backend;
    struct trace_identity identity;
    uint32_t children; /* threads and processes that it has started */
    /* The sums of the intervals that are in the trace. */
    uint64_t recorded_count;
    uint64_t recorded_interrupts;
    struct stream stream;
    struct stacks stacks;

    /* Each group below belongs to the folder that heads it. */
    /* hook: the allocator or random call under way, whose own inner calls are part of it */
    const struct call *open_call;
    const struct hook *open_hook;
    /* syscalls */
    uint8_t *scratch;
    size_t scratch_used;
    /* sandbox */
    const struct filter *filter; /* the latest seccomp filter that this image saw installed */
    struct user_dispatch dispatch;
    struct user_dispatch asked_dispatch; /* by a call that is under way */
    /* record/events; NULL until it is needed */
    struct event_reader *events;
    /* record/heap */
    uint64_t order_stamp;
    uint64_t order_milestone;
    /* record/profile; NULL without one */
    struct thread_profile *profile;
    /* record/regions */
    struct name *recent_names[RECENT_NAMES];
    struct area open_regions;
    struct benchmark_thread benchmark;
    struct name *shared_region; /* see markers_share */
    uint32_t callgrind_generation;
    bool callgrind_toggled;
    /* defuse */
    uint64_t random_state;
    uint32_t start_stage;
    bool waiting_for_start;
    uint64_t system_calls;
    uint64_t charged_work; /* for which the clock has moved, or will not */
    int64_t cpu_time;
    struct id_entry *own_id;
    struct id_entry *child_id; /* of the task that it is starting */
    /* schedule; NULL for a thread that takes no turns */
    struct task *task;
    struct task *child_task; /* of the task that it is starting */
    struct turn turn;
    /* launch */
    bool forking; /* a fork that the shim has seen is under way */
    struct spawn spawn;
    struct area exec_storage;
    /* backend/native */
    struct native_thread native;
    /* backend/soft */
    bool running; /* it may have run on since it stored its totals */
    uint64_t request_kept[4];
    uint64_t count_at_time_stamp; /* of its last defused rdtsc */
    uint8_t *before_leaving;      /* the stream's end before it noted that the thread left */
};

/* An object for a thread that is about to start, or NULL without memory. */
struct thread *thread_prepare(struct trace_identity identity, const struct backend *backend);

/* The identity of the next thread or process that `creator` starts. */
struct trace_identity thread_next_child(struct thread *creator, enum trace_origin origin);

/* On the thread itself: defines it in the trace, and has its back end start counting it. */
void thread_begin(struct thread *thread);

/* Stores the thread's totals in the trace. */
void thread_store_totals(struct thread *thread);

/* On the thread itself, at its end or the process's: totals, name and seal. */
void thread_finish(struct thread *thread);

/* The same when the thread alone ends. */
void thread_end(struct thread *thread);

/* Gives the object up: at once with THREAD_UNUSED, and with THREAD_ENDING once the kernel's thread
 * is gone. */
void thread_retire(struct thread *thread, enum thread_state state);

/* Every thread object, in use or not. */
static inline struct thread *thread_first(void)
{
    return (struct thread *)thread_base_first();
}

static inline struct thread *thread_next(const struct thread *thread)
{
    return (struct thread *)thread->base.next;
}

/* Whether another thread may be running. */
bool threads_have_other_than(const struct thread *thread);

/* At exit: stores the totals of the threads that are cut off. */
void threads_cut_off(const struct thread *survivor);

/* In the child of a fork: drops every other thread, and starts `survivor` afresh in the new file.
 */
void threads_restart(struct thread *survivor, struct trace_identity identity);

#endif
