#include "shim/schedule/blocking.h"

#include "shim/schedule/quantum.h"
#include "shim/schedule/turns.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/wait.h>

enum { MOST_SEMAPHORE_OPERATIONS = 512 };

void blocking_sleep(struct wait *wait)
{
    const bool has_clock = wait->call->number == SYS_clock_nanosleep;
    const uint64_t *const times = wait->arguments + (has_clock ? 2 : 0);
    const int32_t clock = has_clock ? (int32_t)wait->arguments[0] : CLOCK_MONOTONIC;
    const bool absolute = has_clock && wait->arguments[1] & TIMER_ABSTIME;
    if ((clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME &&
         clock != CLOCK_TAI) ||
        !times[0] || !wait_set_timeout(wait, times[0], 1, absolute))
        return;
    if (wait->deadline <= clock_elapsed())
        quantum_yield(wait->thread);
    while (wait_again(wait))
        continue;
    if (!absolute && wait->call->result == -EINTR) {
        wait->begun = true;
        wait_store_time_left(wait, times[1], 1);
    }
}

/* The child is only looked at, and the kernel then reaps it without waiting. */
void blocking_child(struct wait *wait)
{
    const uint64_t *const argument = wait->arguments;
    const int32_t id = (int32_t)argument[0];
    const bool by_type = wait->call->number == SYS_waitid;
    const uint64_t options = by_type ? argument[3] : argument[2] | WEXITED;
    const uint64_t type = by_type ? argument[0] : id > 0 ? P_PID : id == -1 ? P_ALL : P_PGID;
    const uint64_t which = by_type ? argument[1] : id < 0 ? -(uint64_t)id : (uint64_t)id;
    siginfo_t info = {0};
    wait->events = EVENT_CHILD;
    wait->restarts = true;
    while (!(options & WNOHANG) &&
           SYSTEM_CALL(SYS_waitid, type, which, &info, options | WNOHANG | WNOWAIT, 0) == 0 &&
           !info.si_pid && wait_again(wait))
        continue;
}

void blocking_pause(struct wait *wait)
{
    if (wait->call->number == SYS_rt_sigsuspend) {
        if (wait->arguments[1] != sizeof(uint64_t) ||
            !system_is_readable(wait->arguments[0], sizeof(uint64_t)))
            return;
        wait->signal_mask = (const uint64_t *)wait->arguments[0];
    }
    wait->events = EVENT_SIGNAL;
    while (wait_again(wait))
        continue;
}

void blocking_signal(struct wait *wait)
{
    static const struct timespec at_once;
    if (!system_is_readable(wait->arguments[0], sizeof(uint64_t)) ||
        !wait_set_timeout(wait, wait->arguments[2], 1, false))
        return;
    wait->awaited_signals = *(const uint64_t *)wait->arguments[0];
    wait->events = EVENT_SIGNAL;
    wait->timeout_result = -EAGAIN;
    turns_hold_signals(wait->thread);
    int64_t result = 0;
    while ((result = wait_call_with(wait, 2, (uintptr_t)&at_once)) == -EAGAIN)
        if (!wait_again(wait))
            return;
    wait_answer(wait, result);
}

/* Any change of a lock may release another's. */
void blocking_lock(struct wait *wait)
{
    const uint32_t command = (uint32_t)wait->arguments[1];
    const bool whole = wait->call->number == SYS_flock;
    const uint32_t at_once = whole                     ? command | LOCK_NB
                             : command == F_SETLKW     ? F_SETLK
                             : command == F_OFD_SETLKW ? F_OFD_SETLK
                                                       : command;
    if (!whole && at_once != F_SETLK && at_once != F_OFD_SETLK) {
        if (command == F_SETPIPE_SZ)
            tasks_raise(EVENT_ROOM, 0);
        return;
    }
    wait->events = EVENT_UNLOCK;
    wait->restarts = true;
    int64_t result = 0;
    while ((result = wait_call_with(wait, 1, at_once)) == -EAGAIN && at_once != command)
        if (!wait_again(wait))
            return;
    tasks_raise(EVENT_UNLOCK, 0);
    wait_answer(wait, result);
}

/* The argument that makes the call return at once, or 0 if it does so already. */
static size_t make_impatient(const struct wait *wait, struct sembuf *operations, uint64_t *value)
{
    const uint64_t *const argument = wait->arguments;
    const uint32_t count = (uint32_t)argument[2];
    if (wait->call->number == SYS_msgsnd || wait->call->number == SYS_msgrcv) {
        const size_t index = wait->call->number == SYS_msgsnd ? 3 : 4;
        *value = argument[index] | IPC_NOWAIT;
        return *value == argument[index] ? 0 : index;
    }
    if (count > MOST_SEMAPHORE_OPERATIONS ||
        !system_is_readable(argument[1], count * sizeof *operations))
        return 0;
    memcpy(operations, (const void *)argument[1], count * sizeof *operations);
    for (uint32_t i = 0; i < count; i++) {
        if (operations[i].sem_flg & IPC_NOWAIT)
            return 0;
        operations[i].sem_flg |= IPC_NOWAIT;
    }
    *value = (uintptr_t)operations;
    return 1;
}

void blocking_system_v(struct wait *wait)
{
    struct sembuf operations[MOST_SEMAPHORE_OPERATIONS];
    uint64_t value = 0;
    const size_t index = make_impatient(wait, operations, &value);
    if (index && (wait->call->number != SYS_semtimedop ||
                  wait_set_timeout(wait, wait->arguments[3], 1, false))) {
        int64_t result = 0;
        wait->events = EVENT_DATA;
        wait->timeout_result = -EAGAIN;
        while ((result = wait_call_with(wait, index, value)) == -EAGAIN || result == -ENOMSG)
            if (!wait_again(wait))
                return;
        wait_answer(wait, wait->begun && result == -EINVAL ? -EIDRM : result);
    }
    tasks_raise(EVENT_DATA, 0);
}

static int32_t process_of_descriptor(int32_t descriptor)
{
    char path[64];
    char facts[512];
    struct text text = text_in(path, sizeof path);
    struct span number = {0};
    uint64_t id = 0;
    text_format(&text, "/proc/thread-self/fdinfo/%d", descriptor);
    struct span lines = {facts, 0};
    lines.length = system_read_file(path, facts, sizeof facts) > 0 ? strlen(facts) : 0;
    for (struct span word; span_next_item(&lines, "\t\n", &word);)
        if (span_equals_ignoring_case(word, "Pid:") && span_next_item(&lines, "\n", &number))
            span_to_number(number, &id);
    return id ? (int32_t)id : INT32_MAX;
}

/* Whom a signal is for. As with kill, a process of 0 or less names a group. */
struct addressee {
    int32_t process;
    int32_t thread; /* 0 for any */
    int32_t signal;
};

static struct addressee addressee_of(const struct translate_system_call *call)
{
    const int32_t first = (int32_t)call->arguments[0];
    const int32_t second = (int32_t)call->arguments[1];
    switch (call->number) {
    case SYS_tkill:
        return (struct addressee){-1, first, second};
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo:
        return (struct addressee){first, second, (int32_t)call->arguments[2]};
    case SYS_pidfd_send_signal:
        return (struct addressee){process_of_descriptor(first), 0, second};
    default:
        return (struct addressee){first, 0, second};
    }
}

static bool is_addressed(const struct task *task, struct addressee to, const struct task *sender)
{
    if (task->state == TASK_FREE || task->state == TASK_ENDING || to.thread)
        return task->state != TASK_FREE && task->id == to.thread;
    if (to.process > 0 || to.process == -1)
        return to.process > 0 ? task->process == to.process : task->process != sender->process;
    return SYSTEM_CALL(SYS_getpgid, task->process) ==
           (to.process ? -to.process : SYSTEM_CALL(SYS_getpgid, 0));
}

static bool is_first_of_its_process(const struct task *task)
{
    const struct task *first = schedule->tasks;
    while (first->state == TASK_FREE || first->process != task->process)
        first++;
    return first == task;
}

/* Parked threads block every signal that they can, so only SIGKILL and SIGSTOP act at once. */
void blocking_send_signal(struct wait *wait)
{
    struct thread *const thread = wait->thread;
    const struct addressee to = addressee_of(wait->call);
    if (to.signal <= 0 || to.signal >= SIGNAL_LIMIT)
        return;
    turns_hold_signals(thread);
    wait_answer(wait, wait_call_with(wait, 0, wait->arguments[0]));
    if (wait->call->result < 0)
        return;
    FOR_EACH_TASK (task) {
        if (!is_addressed(task, to, thread->task) || (!to.thread && !is_first_of_its_process(task)))
            continue;
        if (to.signal != SIGKILL)
            tasks_route_signal(task->process, to.thread, to.signal);
        else if (SYSTEM_CALL(SYS_kill, task->process, 0) != -EPERM)
            tasks_end_process(task->process);
    }
    /* The sender goes on, unless it would take a signal that is for another of its threads. */
    bool goes_on = true;
    FOR_EACH_TASK (task)
        goes_on &= task->state != TASK_READY || task->ticket >= thread->task->ticket ||
                   task->process != thread->task->process;
    if (goes_on)
        task_queue_first(thread->task);
    turns_await(thread);
}
