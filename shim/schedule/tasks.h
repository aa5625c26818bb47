/* The scheduler's state, which all the processes of a run share.
 *
 * A task is a thread. One task holds the turn; it alone runs the program and changes this state,
 * except where a comment says otherwise. The holder may be killed between any two stores, so there
 * are no lists and no locks: the queue is the ready tasks in the order of their tickets. */
#ifndef SHIM_SCHEDULE_TASKS_H
#define SHIM_SCHEDULE_TASKS_H

#include "shim/defuse/clock.h"

enum { MOST_TASKS = 1 << 15, MOST_TIMERS = 256, MOST_INHERITED = 64, PORTS = 1 << 16 };

enum task_state {
    TASK_FREE,
    TASK_READY, /* the holder too */
    TASK_WAITING,
    TASK_SUSPENDED, /* until its vfork child has called exec or ended */
    TASK_ENDING,    /* with its process; nobody runs until the kernel is done with that */
    TASK_ABSENT,    /* outside the schedule: stopped, stuck in the kernel, or not translated */
    TASK_RETURNING, /* set by an absent task itself, which then waits to be let in */
};

/* What may end a wait. An event only makes the waiter try again. */
enum wait_event {
    EVENT_DATA = 1 << 0,
    EVENT_ROOM = 1 << 1,
    EVENT_CHILD = 1 << 2,
    EVENT_UNLOCK = 1 << 3,
    EVENT_SIGNAL = 1 << 4,
    EVENT_DEATH = 1 << 5, /* the kernel may have changed a futex for a thread that has ended */
    EVENT_ANY = (1 << 6) - 1,
    EVENT_OUTSIDE = 1 << 6, /* never raised: the waiter listens when nothing else can run */
};

/* Why a waiting task is ready although no event has come. */
enum errand { ERRAND_NONE, ERRAND_CHECK_SIGNALS, ERRAND_LISTEN, ERRAND_REPORT };

enum exec_stage { EXEC_NONE, EXEC_FOLLOWED, EXEC_UNFOLLOWED };

struct futex_key {
    uint64_t object; /* an address space, or a file */
    uint64_t offset;
};

struct task {
    uint8_t state;  /* enum task_state */
    uint8_t errand; /* enum errand */
    uint8_t events; /* enum wait_event; 0 unless it is in a wait */
    uint8_t exec;   /* enum exec_stage */
    bool in_wait;
    bool preemptible; /* its code tests for the end of its quantum */
    bool signalled;   /* since it last ran the program */
    bool knocking;    /* set by the task itself: a signal is pending for it */
    bool resting;     /* it sleeps with the turn because nothing can run */
    uint32_t bell;    /* the futex that it sleeps on; anybody may ring it */
    int32_t process;
    int32_t parent;
    int32_t id; /* all three are the kernel's */
    int64_t ticket;
    int64_t deadline; /* of its wait, as elapsed time */
    uint64_t channel; /* the inode of the one pipe that it waits for, or 0 */
    uint64_t signal_mask;
    uint64_t call_mask;       /* in force instead, while it is in a wait */
    uint64_t signals_of_ends; /* that the kernel may send its process when another has ended */
    uint64_t address_space;
    uint32_t vfork_parent; /* a task's number, or 0 */
    uint32_t arrived;      /* set by a new task itself */

    struct futex_key futex;
    int64_t futex_order; /* its place among that futex's waiters; 0 if it is not one */
    uint32_t futex_bits;
};

enum timer_kind { TIMER_NONE, TIMER_ALARM, TIMER_POSIX, TIMER_DESCRIPTOR };

struct timer {
    uint32_t kind; /* enum timer_kind */
    int32_t process;
    int32_t id;
    int64_t deadline; /* TIME_NEVER while it is not armed */
    int64_t interval;
    uint64_t expiries; /* that its process has yet to deliver */
    int32_t signal;    /* 0 for none */
    int32_t thread;    /* that gets the signal, or 0 for any */
    uint64_t value;
    int32_t overrun;
};

struct schedule {
    int64_t elapsed;
    uint32_t holder;   /* a task's number, counted from 1; 0 if nobody has the turn */
    uint32_t given_up; /* anybody may set it */
    uint32_t progress; /* rises while the holder is seen to work */
    uint32_t task_count;
    uint32_t timer_count;
    uint32_t knocks;  /* anybody may set it: some task is knocking or returning */
    uint32_t ending;  /* some task is TASK_ENDING */
    uint32_t exiting; /* the id of a thread that is ending; the kernel clears it */
    int32_t exiting_process;
    uint32_t takeovers;
    bool files_are_watched; /* by inotify or fanotify */
    int64_t first_ticket;
    int64_t last_ticket;
    int64_t next_admission;

    /* While nothing can run. The times are real. */
    struct {
        int64_t since; /* 0 once a wait has ended */
        int64_t deadline;
        int64_t waited; /* for that deadline */
        int64_t mark;   /* up to which `waited` goes */
        int64_t slice;  /* for which a listener may block */
        uint32_t next_listener;
        bool listened;
        bool reported;
    } idle;

    /* The inodes of the pipes and sockets that the run was given, and the ports that it has used.
     */
    uint64_t inherited[MOST_INHERITED];
    uint8_t ports[PORTS / 8];
    struct timer timers[MOST_TIMERS];
    struct task tasks[MOST_TASKS];
};

/* NULL unless this process is in a schedule. */
extern struct schedule *schedule;

#define FOR_EACH_TASK(each)                                                                        \
    for (struct task * (each) = schedule->tasks; (each) < schedule->tasks + schedule->task_count;  \
         (each)++)
#define FOR_EACH_TIMER(each)                                                                       \
    for (struct timer * (each) = schedule->timers;                                                 \
         (each) < schedule->timers + schedule->timer_count; (each)++)

static inline uint32_t task_number(const struct task *task)
{
    return (uint32_t)(task - schedule->tasks) + 1;
}

static inline bool task_holds_turn(const struct task *task)
{
    return __atomic_load_n(&schedule->holder, __ATOMIC_ACQUIRE) == task_number(task);
}

static inline bool schedule_is_given_up(void)
{
    return __atomic_load_n(&schedule->given_up, __ATOMIC_ACQUIRE);
}

static inline uint64_t task_blocked_signals(const struct task *task)
{
    return task->in_wait ? task->call_mask : task->signal_mask;
}

/* By anybody. The task is absent at first. NULL if there is no room. */
struct task *tasks_add(int32_t process, int32_t id);

/* A new value that no other of the run's has. */
int64_t tasks_next_order(void);

void task_ring(struct task *task);

/* Puts it at the back of the queue, or at the front. */
void task_queue(struct task *task);
void task_queue_first(struct task *task);

/* Queues it, if it is in a wait and not yet queued to try again. */
void task_wake(struct task *task);

/* Wakes those that wait for one of the events. A channel of 0 is any. */
#define CHANNEL_OF_NO_PIPE UINT64_MAX
void tasks_raise(uint32_t events, uint64_t channel);

/* Has the thread that the kernel would choose for the signal run next, and returns it; or NULL.
 * `id` is 0 if the signal is for any thread of the process. `signal` is 0 for one that none blocks.
 */
struct task *tasks_route_signal(int32_t process, int32_t id, int32_t signal);

/* The process has called exec or is ending, so its parent goes on if it was a vfork child. */
void task_release_vfork_parent(struct task *task);

/* The process is sure to end. */
void tasks_end_process(int32_t process);

#endif
