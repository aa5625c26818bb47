#include "shim/schedule/watch.h"

#include "shim/common/duration.h"
#include "shim/schedule/account.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>

/* How long a holder may sleep in the kernel while others could run. It shrinks with each takeover,
 * since the run no longer repeats anyway. */
#define FIRST_PATIENCE SECOND
#define PATIENCE_WHEN_ALONE (4 * SECOND)
#define PATIENCE_WITH_LOADER (20 * SECOND)
/* An uninterruptible sleep is most often for a disk, but it can be for another task of the run. */
#define PATIENCE_WITH_DISK (30 * SECOND)
/* For an end that cannot be watched, as when no descriptor is free. */
#define BLIND_WAIT (20 * MILLISECOND)

enum { STATE_UNKNOWN = '?' };

/* Parked threads of this process that have a descriptor open. The program would see that in the
 * number of its next one, so none of its threads runs meanwhile. */
static uint32_t onlookers;

void watch_after_fork(void)
{
    onlookers = 0;
}

/* The kernel's letter for the thread's state, which follows its name in parentheses. */
static char state_of(int32_t process, int32_t id)
{
    char path[64];
    char line[64];
    struct text text = text_in(path, sizeof path);
    text_format(&text, "/proc/%d/task/%d/stat", process, id);
    const char *const name_end =
        system_read_file(path, line, sizeof line) > 0 ? strrchr(line, ')') : NULL;
    return (char)(name_end ? name_end[2] : STATE_UNKNOWN);
}

/* 1 if it has ended, 0 if not yet, or -errno. A null timeout is none. */
static int64_t poll_for_end(int32_t process, struct timespec *timeout)
{
    const int64_t descriptor = SYSTEM_CALL(SYS_pidfd_open, process, 0);
    if (descriptor < 0)
        return descriptor == -ESRCH || descriptor == -ENOENT ? 1 : descriptor;
    struct pollfd entry = {(int32_t)descriptor, POLLIN, 0};
    int64_t result = -EINTR;
    while (result == -EINTR)
        result = SYSTEM_CALL(SYS_ppoll, &entry, 1, timeout);
    SYSTEM_CALL(SYS_close, descriptor);
    return result;
}

static bool has_ended(int32_t process)
{
    const int64_t result = poll_for_end(process, &(struct timespec){0});
    return result < 0 ? SYSTEM_CALL(SYS_kill, process, 0) == -ESRCH : result;
}

static void bury(int32_t process)
{
    siginfo_t info;
    if (poll_for_end(process, NULL) < 0)
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = BLIND_WAIT});
    /* The kernel signals the parent under a lock that this call takes too. */
    SYSTEM_CALL(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
    int32_t parent = 0;
    FOR_EACH_TASK (task) {
        if (task->state == TASK_FREE || task->process != process)
            continue;
        parent = task->parent;
        task_release_vfork_parent(task);
        task->state = TASK_FREE;
    }
    FOR_EACH_TIMER (timer)
        if (timer->process == process)
            *timer = (struct timer){.deadline = TIME_NEVER};
    tasks_raise(EVENT_ANY, 0);
    FOR_EACH_TASK (task)
        for (uint64_t left = task->state == TASK_FREE ? 0 : task->signals_of_ends; left;
             left &= left - 1)
            tasks_route_signal(task->process, 0, __builtin_ctzll(left) + 1);
    tasks_route_signal(parent, 0, SIGCHLD);
}

/* The kernel clears the word after it has released the thread's robust mutexes. It does not if the
 * process is killed just then. */
static void await_thread_exit(void)
{
    for (uint32_t id; (id = __atomic_load_n(&schedule->exiting, __ATOMIC_ACQUIRE));)
        if (SYSTEM_CALL(SYS_futex, &schedule->exiting, FUTEX_WAIT, id,
                        &(struct timespec){.tv_nsec = BLIND_WAIT}) == -ETIMEDOUT &&
            strchr("?ZX", state_of(schedule->exiting_process, (int32_t)id)))
            schedule->exiting = 0;
}

void watch_settle(void)
{
    while (__atomic_load_n(&onlookers, __ATOMIC_SEQ_CST))
        SYSTEM_CALL(SYS_sched_yield);
    await_thread_exit();
    if (!schedule->ending)
        return;
    FOR_EACH_TASK (task)
        if (task->state == TASK_ENDING)
            bury(task->process);
    schedule->ending = false;
}

bool watch_absentees(void)
{
    FOR_EACH_TASK (task)
        if (task->state == TASK_ABSENT && task->process && has_ended(task->process))
            tasks_end_process(task->process);
    const bool found = schedule->ending;
    watch_settle();
    return found;
}

static bool another_could_run(const struct task *holder)
{
    FOR_EACH_TASK (task)
        if (task != holder && task->state != TASK_FREE && task->state != TASK_ABSENT &&
            (task->state != TASK_WAITING || task->deadline != TIME_NEVER || task->knocking ||
             task->events & EVENT_OUTSIDE || holder->exec))
            return true;
    FOR_EACH_TIMER (timer)
        if (timer->kind && timer->deadline != TIME_NEVER)
            return true;
    return false;
}

/* NULL if the holder may keep the turn. One that blocks when no other could run is given longer: it
 * is most often writing to a slow reader. */
static const char *reason_to_take_over(const struct task *holder, bool own_process, int64_t stalled)
{
    const uint32_t halvings = schedule->takeovers < 4 ? 2 * schedule->takeovers : 8;
    const bool wanted = another_could_run(holder);
    const int64_t patience = wanted ? FIRST_PATIENCE : PATIENCE_WHEN_ALONE;
    const bool overdue = stalled > patience >> halvings;
    if (own_process && !overdue)
        return NULL;
    const char state = state_of(holder->process, holder->exec ? holder->process : holder->id);
    if (holder->exec == EXEC_UNFOLLOWED ||
        (holder->exec && (stalled > PATIENCE_WITH_LOADER || (overdue && state == 'S'))))
        return "a process that is not translated";
    if (state == 'T')
        return "a stopped process";
    if (overdue && wanted && !holder->preemptible && !holder->exec && state == 'R')
        return "a signal";
    const bool blocked =
        state == 'D' ? wanted && stalled > PATIENCE_WITH_DISK >> halvings : overdue && state != 'R';
    return blocked && !holder->resting && !holder->exec ? "a system call that blocked" : NULL;
}

static bool take_turn(const struct task *task, uint32_t from)
{
    return __atomic_compare_exchange_n(&schedule->holder, &from, task_number(task), false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

/* An exec has ended the process's other threads, and closed some descriptors. */
static void send_away(struct task *holder)
{
    uint8_t ready = TASK_READY;
    schedule->takeovers += !holder->exec;
    __atomic_compare_exchange_n(&holder->state, &ready, TASK_ABSENT, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_RELAXED);
    if (holder->exec) {
        FOR_EACH_TASK (task)
            if (task != holder && task->state != TASK_FREE && task->process == holder->process)
                task->state = TASK_ABSENT;
        task_release_vfork_parent(holder);
    }
    tasks_raise(EVENT_ANY, 0);
    tasks_route_signal(holder->parent, 0, SIGCHLD);
}

void watch_holder(struct thread *thread, struct watch *watch)
{
    const struct task *const own = thread->task;
    const int64_t now = system_clock(CLOCK_MONOTONIC);
    const uint32_t progress = __atomic_load_n(&schedule->progress, __ATOMIC_RELAXED);
    if (!watch->since || progress != watch->progress) {
        *watch = (struct watch){progress, now};
        return;
    }
    __atomic_add_fetch(&onlookers, 1, __ATOMIC_SEQ_CST);
    const uint32_t number = __atomic_load_n(&schedule->holder, __ATOMIC_SEQ_CST);
    struct task *const holder = &schedule->tasks[number ? number - 1 : 0];
    const int32_t process = holder->process;
    const bool ended = number && process != own->process && has_ended(process);
    const char *const reason =
        number && !ended && holder != own
            ? reason_to_take_over(holder, process == own->process, now - watch->since)
            : NULL;
    __atomic_sub_fetch(&onlookers, 1, __ATOMIC_SEQ_CST);
    if ((number && !ended && !reason) || schedule->progress != progress || !take_turn(own, number))
        return;
    schedule->progress++;
    if (reason || (ended && holder->exec))
        account_outside(thread, reason ? reason : "a process that is not translated");
    if (reason)
        send_away(holder);
    else if (ended)
        tasks_end_process(process);
}
