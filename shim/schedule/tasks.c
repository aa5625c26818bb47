#include "shim/schedule/tasks.h"

#include "shim/trace/run_memory.h"

#include <linux/futex.h>

struct schedule *schedule;

struct task *tasks_add(int32_t process, int32_t id)
{
    for (uint32_t index = 0; index < MOST_TASKS; index++) {
        struct task *const task = &schedule->tasks[index];
        uint32_t count = index;
        uint8_t state = TASK_FREE;
        if (index >= schedule->task_count && !run_memory_extend(task, sizeof *task))
            return NULL;
        if (task->state != TASK_FREE ||
            !__atomic_compare_exchange_n(&task->state, &state, TASK_ABSENT, false, __ATOMIC_ACQUIRE,
                                         __ATOMIC_RELAXED))
            continue;
        *task = (struct task){TASK_ABSENT, .process = process, .id = id, .deadline = TIME_NEVER};
        while (count <= index &&
               !__atomic_compare_exchange_n(&schedule->task_count, &count, index + 1, false,
                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            continue;
        return task;
    }
    return NULL;
}

int64_t tasks_next_order(void)
{
    return __atomic_add_fetch(&schedule->last_ticket, 1, __ATOMIC_RELAXED);
}

void task_ring(struct task *task)
{
    __atomic_add_fetch(&task->bell, 1, __ATOMIC_SEQ_CST);
    SYSTEM_CALL(SYS_futex, &task->bell, FUTEX_WAKE, 1);
}

void task_queue(struct task *task)
{
    task->ticket = tasks_next_order();
    task->errand = ERRAND_NONE;
    task->state = TASK_READY;
}

void task_queue_first(struct task *task)
{
    task->ticket = --schedule->first_ticket;
    task->errand = ERRAND_NONE;
    task->state = TASK_READY;
}

void task_wake(struct task *task)
{
    if (task->state == TASK_WAITING || (task->state == TASK_READY && task->errand))
        task_queue(task);
}

void tasks_raise(uint32_t events, uint64_t channel)
{
    FOR_EACH_TASK (task)
        if (task->events & events && (!channel || !task->channel || task->channel == channel))
            task_wake(task);
}

struct task *tasks_route_signal(int32_t process, int32_t id, int32_t signal)
{
    struct task *chosen = NULL;
    FOR_EACH_TASK (task) {
        if (task->process != process || (task->state != TASK_READY && task->state != TASK_WAITING))
            continue;
        if (task->events & EVENT_SIGNAL)
            task_wake(task);
        if ((!id || task->id == id) &&
            !(signal && task_blocked_signals(task) & signal_bit(signal)) &&
            (!chosen || task->id == process))
            chosen = task;
    }
    if (chosen)
        chosen->signalled = true;
    /* A signal for one thread can wait for that thread's turn, since no other can take it. */
    if (chosen && id)
        task_wake(chosen);
    else if (chosen)
        task_queue_first(chosen);
    return chosen;
}

void task_release_vfork_parent(struct task *task)
{
    if (task->vfork_parent && schedule->tasks[task->vfork_parent - 1].state == TASK_SUSPENDED)
        task_queue(&schedule->tasks[task->vfork_parent - 1]);
    task->vfork_parent = 0;
}

void tasks_end_process(int32_t process)
{
    schedule->ending = true;
    FOR_EACH_TASK (task)
        if (task->state != TASK_FREE && task->process == process)
            task->state = TASK_ENDING;
}
