/* The translator's part of the thread object, which is its start. GS points at it. */
#ifndef SHIM_TRANSLATE_THREAD_H
#define SHIM_TRANSLATE_THREAD_H

#include "shim/base/lock.h"
#include "shim/base/memory.h"
#include "shim/base/segment_base.h"
#include "shim/base/thread_base.h"
#include "shim/translate/layout.h"
#include "shim/translate/probes.h"
#include "shim/translate/translate.h"

/* What probes have done for an instruction that is yet to run. */
struct probe_effects {
    uint32_t counter;      /* of its block; 0 for none */
    uint32_t offset;       /* of the instruction in that block */
    uint32_t stub_counter; /* of the stub that it calls, if that has been raised; or 0 */
    uintptr_t stopped_at;  /* its address if a stop was made, or 0 */
    bool counter_due;      /* the counter has yet to be raised */
    bool logged;
};

/* See cache/known_targets.h. */
struct known_targets_progress {
    uint32_t era;    /* the rest is of an older list if this differs */
    uint32_t taken;  /* how many of them the thread's tables have been offered */
    uint32_t misses; /* since then */
};

struct call_outputs {
    size_t count;
    struct address_range ranges[4];
};

/* Where the kernel may write on the thread's behalf; see run/hot_code.h. */
struct kernel_writes {
    bool in_call;
    struct call_outputs outputs; /* of that call */
    struct address_range signal_stack;
};

enum interception { INTERCEPTED_NOTHING, INTERCEPTED_STORE, INTERCEPTED_REVOKED, INTERCEPTED_SENT };

/* The kernel puts the details of a thread's last fault in the frame of every later signal. */
struct last_fault {
    greg_t trap_number;
    greg_t error_code;
    greg_t address;
};

/* See run/write_faults.h. */
struct write_faults {
    bool ready;     /* it will run none of the program's code without being able to fault */
    bool prepared;  /* the mask and the alternate stack are still as that needs them */
    bool unblocked; /* the program's mask has SIGSEGV, and the kernel's may not */
    enum interception interception;
    /* Of the last store that was tried again, and write_protection_epoch at the time. */
    uintptr_t address;
    uint64_t epoch;
};

struct translated_thread {
    union {
        struct thread_base base; /* its count is r11's spill slot */
        uint8_t room_for_base[THREAD_BASE_SIZE];
    };
    /* The program's state while the thread is in the dispatcher. While it is in the cache,
     * `registers` are the spill slots: always for r10 and r11, and briefly for the others. */
    uint64_t registers[THREAD_REGISTER_COUNT];
    uint64_t flags;
    uint64_t pc;

    struct translated_thread *self; /* NULL until the object has served a translated thread */
    uintptr_t destination;
    uint64_t reason;
    uint64_t detail;
    /* Nonzero while a handler may be running on the alternate signal stack. The kernel would
     * overwrite its frame if a signal found the thread on another stack, so signals are blocked
     * before the switch, and the mask that was in force is left in `mask_on_entry`. */
    uint64_t on_signal_stack;
    uint64_t mask_on_entry;
    uint64_t gs_base; /* the program's */
    /* The cache is too far from the shim's code for a direct jump. */
    void (*exit_routine)(void);
    void (*return_miss_routine)(void);
    void (*jump_miss_routine)(void);
    void (*serve_routine)(void);
    uint64_t miss_site;   /* offset in the cache of the last lookup that missed */
    uint64_t misses_left; /* in the first tables of targets, until one goes to the dispatcher */
    int64_t ahead;        /* of the entry at `destination`; see cache.h */
    struct translate_system_call call;
    int64_t log_offset;     /* of the next transfer from this structure; 0 when the log is full */
    int64_t minus_deadline; /* 1 - deadline: the probe adds the count and -1, and tests the sign */
    uint64_t checks_left;   /* of writable code, until the next sample */
    int64_t near_deadline;  /* while r11 is below this, the count is short of the deadline */

    /* Assembly does not use the rest. */
    bool in_cache;      /* it may be running, or about to run, code in the cache */
    bool faulting;      /* it was sent to `pc` itself, where nothing can be executed */
    bool may_come_back; /* it has left at an instruction that may turn out to be invalid */
    bool vfork_child;   /* its creator retires this object */
    bool call_counted;
    bool call_unreported; /* the client has yet to hear how `call` ended */
    bool call_overtaken;  /* a signal came as `call` ended, and its frame has the call as made */
    uint8_t call_length;
    ucontext_t *signal_frame; /* of a handler that is about to start, or NULL */
    struct probe_effects pending;
    uintptr_t skipped_stop; /* the next stop is at this address, and was made already; or 0 */
    size_t counters_size;
    struct known_targets_progress known;
    struct kernel_writes kernel_writes;
    struct write_faults write_faults;
    struct last_fault last_fault; /* of the program's own */
    enum translate_task task;
    struct signal_actions *actions;
    struct signal_actions own_actions;
};

/* Guards the cache, the threads' tables of targets and the map of code. */
extern struct lock translate_lock;
extern const struct translate_client *translate_client;

/* Every thread object, whether or not it is translated. */
static inline struct translated_thread *translated_thread_first(void)
{
    return (struct translated_thread *)thread_base_first();
}

static inline struct translated_thread *
translated_thread_next(const struct translated_thread *thread)
{
    return (struct translated_thread *)thread->base.next;
}

/* Makes the object the calling thread's. */
void translated_thread_install(struct translated_thread *thread);

/* The calling thread's object, or NULL if it is not translated. */
struct translated_thread *translated_thread_current(void);

/* Takes translate_lock from the dispatcher. Whoever holds it may be waiting for this thread to
 * leave the cache. */
void translated_thread_lock(struct translated_thread *thread);

#endif
