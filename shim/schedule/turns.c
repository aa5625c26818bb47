#include "shim/schedule/turns.h"

#include "shim/common/duration.h"
#include "shim/schedule/account.h"
#include "shim/schedule/watch.h"

#include <errno.h>
#include <linux/futex.h>

/* A run that is never idle lets the outside in at this interval of its own clock. */
#define ADMISSION_INTERVAL (100 * MILLISECOND)
/* A deadline further off than this means never, and the clock does not jump to it. */
#define FOR_EVER (SECOND * 3600 * 24 * 365)
/* The rest are real times. A parked task wakes now and then, to look at the holder. */
#define FIRST_NAP (8 * MILLISECOND)
#define LONGEST_NAP (128 * MILLISECOND)
#define FIRST_SLICE MILLISECOND
#define LONGEST_SLICE (32 * MILLISECOND)
#define STUCK_AFTER (2 * SECOND)

enum { TASKS_PER_NAP = 64 };

/* What one pass over the tasks finds. */
struct survey {
    struct task *first;   /* in the queue */
    struct task *sleeper; /* with the earliest deadline */
    struct timer *timer;  /* likewise, if that is earlier still */
    int64_t deadline;
    bool absentees;
    bool listeners;
};

void turns_hold_signals(struct thread *thread)
{
    if (!thread->base.signals.held)
        signal_hold_all(&thread->base.signals);
    thread->task->signal_mask = thread->base.signals.mask;
}

uint64_t turns_pending_signals(void)
{
    uint64_t pending = 0;
    SYSTEM_CALL(SYS_rt_sigpending, &pending, sizeof pending);
    return pending;
}

int32_t turns_next_handled_signal(uint64_t mask, struct kernel_action *action)
{
    for (uint64_t due = turns_pending_signals() & ~mask; due; due &= due - 1) {
        const int32_t signal = __builtin_ctzll(due) + 1;
        SYSTEM_CALL(SYS_rt_sigaction, signal, 0, action, sizeof action->mask);
        if (action->handler != (uintptr_t)SIG_DFL && action->handler != (uintptr_t)SIG_IGN)
            return signal;
        system_set_signal_mask(~signal_bit(signal));
        system_block_signals();
    }
    return 0;
}

static struct survey take_survey(void)
{
    struct survey survey = {.deadline = TIME_NEVER};
    FOR_EACH_TASK (task) {
        if (task->state == TASK_READY && (!survey.first || task->ticket < survey.first->ticket))
            survey.first = task;
        survey.absentees |= task->state == TASK_ABSENT;
        if (task->state != TASK_WAITING)
            continue;
        survey.listeners |= task->events & EVENT_OUTSIDE;
        if (task->deadline < survey.deadline) {
            survey.sleeper = task;
            survey.deadline = task->deadline;
        }
    }
    FOR_EACH_TIMER (timer) {
        if (timer->kind && timer->deadline < survey.deadline) {
            survey.timer = timer;
            survey.deadline = timer->deadline;
        }
    }
    if (survey.deadline - clock_elapsed() > FOR_EVER || survey.deadline > LONGEST_ELAPSED)
        survey.deadline = TIME_NEVER;
    return survey;
}

/* Only a thread of the timer's own process can deliver it, so one of those runs next. */
static void expire(struct timer *timer)
{
    const int64_t missed =
        timer->interval ? (clock_elapsed() - timer->deadline) / timer->interval : 0;
    timer->expiries += (uint64_t)missed + 1;
    timer->deadline =
        timer->interval ? timer->deadline + (missed + 1) * timer->interval : TIME_NEVER;
    if (timer->thread || !tasks_route_signal(timer->process, 0, timer->signal))
        tasks_route_signal(timer->process, 0, 0);
}

static void send_on_errand(struct task *task, enum errand errand)
{
    task_queue_first(task);
    task->errand = (uint8_t)errand;
}

/* A knock may be stale. The errand then changes nothing, since it goes before the whole queue. */
static bool answer_knocks(struct thread *thread, bool absentees)
{
    bool found = absentees && watch_absentees();
    if (found)
        account_outside(thread, "a process that is not translated");
    if (!__atomic_exchange_n(&schedule->knocks, false, __ATOMIC_SEQ_CST))
        return found;
    FOR_EACH_TASK (task) {
        const bool knocking = __atomic_exchange_n(&task->knocking, false, __ATOMIC_SEQ_CST);
        if (task->state == TASK_RETURNING)
            task_queue(task);
        else if (knocking && task->state == TASK_WAITING)
            send_on_errand(task, ERRAND_CHECK_SIGNALS);
    }
    return true;
}

/* Every wait but one for a private futex or for time alone can be ended from outside. */
static void admit_outside(struct thread *thread, bool absentees)
{
    schedule->next_admission = clock_elapsed() + ADMISSION_INTERVAL;
    schedule->idle.since = 0;
    FOR_EACH_TASK (task)
        if (task->state == TASK_WAITING && task->events)
            send_on_errand(task, ERRAND_LISTEN);
    answer_knocks(thread, absentees);
}

int64_t turns_time_to_listen(const struct task *task)
{
    if (!schedule->idle.since || !(task->events & EVENT_OUTSIDE))
        return 0;
    const int64_t left = schedule->idle.deadline - clock_elapsed() - schedule->idle.waited;
    schedule->idle.listened = true;
    return left < 0 ? 0 : left < schedule->idle.slice ? left : schedule->idle.slice;
}

static void sleep_on_bell(struct task *task, uint32_t bell, int64_t time)
{
    const struct timespec timeout = clock_timespec(time);
    SYSTEM_CALL(SYS_futex, &task->bell, FUTEX_WAIT, bell, &timeout);
}

/* The kernel would refuse a lock that closes a circle, so such waits are left to it. */
static void report_stuck(struct thread *thread)
{
    bool only_signals = true;
    schedule->idle.reported = true;
    FOR_EACH_TASK (task) {
        if (task->state != TASK_WAITING)
            continue;
        only_signals &= task->events == EVENT_SIGNAL || task->events == EVENT_CHILD;
        if (task->events == EVENT_UNLOCK)
            account_give_up(thread, "every thread waits, and one of them for a file lock");
    }
    FOR_EACH_TASK (task)
        if (task->state == TASK_WAITING && !only_signals)
            send_on_errand(task, ERRAND_REPORT);
}

/* One step of waiting in real time. The waiters try again one after another, in rounds. */
static void wait_for_outside(struct thread *thread, const struct survey *survey)
{
    typeof(schedule->idle) *const idle = &schedule->idle;
    const int64_t now = system_clock(CLOCK_MONOTONIC);
    if (!idle->since) {
        idle->since = idle->mark = now;
        idle->slice = FIRST_SLICE;
        idle->next_listener = 0;
    }
    idle->waited = idle->deadline == survey->deadline ? idle->waited + now - idle->mark : 0;
    idle->deadline = survey->deadline;
    idle->mark = now;
    while (idle->next_listener < schedule->task_count) {
        struct task *const task = &schedule->tasks[idle->next_listener++];
        if (task->state == TASK_WAITING && task->events) {
            send_on_errand(task, ERRAND_LISTEN);
            return;
        }
    }
    const int64_t left = idle->deadline - clock_elapsed() - idle->waited;
    if (left <= 0) {
        clock_advance_to(idle->deadline);
    } else if (!idle->reported && now - idle->since > STUCK_AFTER && idle->deadline == TIME_NEVER &&
               !survey->listeners && !survey->absentees) {
        report_stuck(thread);
    } else if (!idle->listened) {
        struct task *const task = thread->task;
        turns_hold_signals(thread);
        task->resting = true;
        sleep_on_bell(task, task->bell, left < idle->slice ? left : idle->slice);
        task->resting = false;
    }
    idle->slice += idle->slice < LONGEST_SLICE ? idle->slice : 0;
    idle->next_listener = 0;
    idle->listened = false;
}

static void knock_if_signalled(struct task *task)
{
    if (task->state != TASK_WAITING || !(turns_pending_signals() & ~task_blocked_signals(task)))
        return;
    __atomic_store_n(&task->knocking, true, __ATOMIC_SEQ_CST);
    __atomic_store_n(&schedule->knocks, true, __ATOMIC_SEQ_CST);
}

/* NULL if the thread has lost the turn meanwhile, or the schedule is given up. */
static struct task *choose(struct thread *thread)
{
    while (task_holds_turn(thread->task) && !schedule_is_given_up()) {
        const struct survey survey = take_survey();
        schedule->progress++;
        if (survey.deadline <= clock_elapsed()) {
            if (survey.timer)
                expire(survey.timer);
            else
                task_queue(survey.sleeper);
        } else if (clock_elapsed() >= schedule->next_admission) {
            knock_if_signalled(thread->task);
            admit_outside(thread, survey.absentees);
        } else if (survey.first) {
            return survey.first;
        } else if (answer_knocks(thread, survey.absentees)) {
            continue;
        } else if (survey.deadline != TIME_NEVER && !survey.listeners && !survey.absentees) {
            clock_advance_to(survey.deadline);
        } else {
            wait_for_outside(thread, &survey);
            knock_if_signalled(thread->task);
        }
    }
    return NULL;
}

static void hand_over(const struct task *from, struct task *to)
{
    uint32_t holder = task_number(from);
    schedule->progress++;
    if (__atomic_compare_exchange_n(&schedule->holder, &holder, to ? task_number(to) : 0, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED) &&
        to)
        task_ring(to);
}

static void ask_to_return(struct task *task)
{
    __atomic_store_n(&task->state, TASK_RETURNING, __ATOMIC_SEQ_CST);
    __atomic_store_n(&schedule->knocks, true, __ATOMIC_SEQ_CST);
    uint32_t holder = 0;
    if (!__atomic_compare_exchange_n(&schedule->holder, &holder, task_number(task), false,
                                     __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        task_ring(&schedule->tasks[holder - 1]);
}

static void park(struct thread *thread)
{
    struct task *const task = thread->task;
    struct watch watch = {schedule->progress, system_clock(CLOCK_MONOTONIC)};
    for (int64_t nap = FIRST_NAP;; nap += nap < LONGEST_NAP ? nap : 0) {
        const uint32_t bell = __atomic_load_n(&task->bell, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&task->state, __ATOMIC_SEQ_CST) == TASK_ABSENT)
            ask_to_return(task);
        if (task_holds_turn(task) || schedule_is_given_up())
            return;
        sleep_on_bell(task, bell, nap * (1 + schedule->task_count / TASKS_PER_NAP));
        if (task_holds_turn(task))
            return;
        knock_if_signalled(task);
        watch_holder(thread, &watch);
    }
}

void turns_await(struct thread *thread)
{
    struct task *const task = thread->task;
    while (!schedule_is_given_up()) {
        if (task_holds_turn(task)) {
            if (task->state == TASK_ABSENT || task->state == TASK_RETURNING)
                task_queue(task);
            watch_settle();
            struct task *const next = choose(thread);
            if (next == task)
                return;
            turns_hold_signals(thread);
            if (next)
                hand_over(task, next);
        }
        turns_hold_signals(thread);
        park(thread);
    }
}

/* The next holder chooses afresh, so any will do. */
void turns_leave(struct task *task)
{
    struct task *next = take_survey().first;
    FOR_EACH_TASK (other)
        if (!next && (other->state == TASK_WAITING || other->state == TASK_RETURNING))
            next = other;
    if (!next && task->vfork_parent) {
        next = &schedule->tasks[task->vfork_parent - 1];
        task_release_vfork_parent(task);
    }
    hand_over(task, next);
}
