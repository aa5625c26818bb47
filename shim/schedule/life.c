#include "shim/schedule/life.h"

#include "shim/core/process.h"
#include "shim/schedule/account.h"
#include "shim/schedule/descriptors.h"
#include "shim/schedule/futex.h"
#include "shim/schedule/quantum.h"
#include "shim/schedule/timers.h"
#include "shim/schedule/turns.h"
#include "shim/schedule/watch.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>

/* The task that called exec for this image, if any did. The process's other threads are gone. */
static struct task *take_over_task(void)
{
    struct task *found = NULL;
    FOR_EACH_TASK (task)
        if (task->state != TASK_FREE && task->state != TASK_ENDING && task->process == process.id &&
            (!found || task->exec))
            found = task;
    FOR_EACH_TASK (task)
        if (found && task != found && task->process == process.id && task->state != TASK_ENDING)
            task->state = TASK_FREE;
    return found;
}

void life_join(struct thread *thread)
{
    const bool first = !schedule->task_count;
    struct task *task = take_over_task();
    if (first)
        descriptors_note_inherited();
    if (!task && (task = tasks_add(process.id, process.id)))
        task->parent = (int32_t)SYSTEM_CALL(SYS_getppid);
    if (!(thread->task = task)) {
        account_give_up(thread, "the run has too many threads");
        return;
    }
    if (!first && !task_holds_turn(task) && !schedule_is_given_up())
        account_outside(thread, "a process that is not translated");
    if (!task_holds_turn(task))
        task->state = TASK_ABSENT;
    schedule->progress++;
    task->id = process.id;
    task->exec = EXEC_NONE;
    task->address_space = (uint64_t)tasks_next_order();
    thread->turn = (struct turn){0};
    turns_await(thread);
    task_release_vfork_parent(task);
    timers_after_exec(process.id);
    tasks_raise(EVENT_ANY, 0);
    /* A parent that only goes on to wait does so first, and is then no rival. */
    task_queue(task);
    turns_await(thread);
    if (thread->base.signals.held)
        signal_release(&thread->base.signals);
}

/* The translator has checked that the flags of clone3, its argument's first word, can be read. */
static uint64_t clone_flags(const struct translate_system_call *call)
{
    return call->number == SYS_clone3  ? *(const uint64_t *)call->arguments[0]
           : call->number == SYS_clone ? call->arguments[0]
           : call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK
                                       : 0;
}

/* The creator keeps the turn, unless the kernel suspends it. */
void life_before_task(struct thread *creator, struct thread *created)
{
    struct task *const own = creator->task;
    const uint64_t flags = clone_flags(&creator->translator.call);
    struct task *const task = own && !schedule_is_given_up() ? tasks_add(0, 0) : NULL;
    creator->child_task = created->child_task = task;
    if (own && !task)
        account_give_up(creator, "the run has too many threads");
    if (!task)
        return;
    turns_hold_signals(creator);
    task->process = flags & CLONE_THREAD ? own->process : 0;
    task->parent = flags & (CLONE_THREAD | CLONE_PARENT) ? own->parent : own->process;
    task->address_space = flags & CLONE_VM ? own->address_space : (uint64_t)tasks_next_order();
    task->signal_mask = own->signal_mask;
    task->vfork_parent = flags & CLONE_VFORK ? task_number(own) : 0;
    task_queue(task);
}

static void name_task(struct task *task, int32_t id)
{
    task->id = id;
    if (!task->process)
        task->process = id;
}

void life_in_new_task(struct thread *thread, bool forked)
{
    struct task *const task = thread->task = thread->child_task;
    thread->turn = (struct turn){0};
    if (forked)
        watch_after_fork();
    if (!task)
        return;
    name_task(task, (int32_t)SYSTEM_CALL(SYS_gettid));
    if (task->vfork_parent) {
        struct task *const parent = &schedule->tasks[task->vfork_parent - 1];
        uint32_t holder = task->vfork_parent;
        task_queue_first(task);
        parent->state = TASK_SUSPENDED;
        __atomic_compare_exchange_n(&schedule->holder, &holder, task_number(task), false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    } else if (forked) {
        __atomic_store_n(&task->arrived, true, __ATOMIC_SEQ_CST);
        SYSTEM_CALL(SYS_futex, &task->arrived, FUTEX_WAKE, 1);
    }
    quantum_await(thread);
}

/* A forked child first starts its trace, so that it has one if the creator kills it at once. */
void life_after_task(struct thread *creator, int64_t id)
{
    struct task *const task = creator->child_task;
    const uint64_t flags = clone_flags(&creator->translator.call);
    if (!task)
        return;
    if (id < 0) {
        task->state = TASK_FREE;
    } else if (flags & CLONE_VFORK) {
        quantum_await(creator);
    } else {
        name_task(task, (int32_t)id);
        creator->task->resting = true;
        if (!(flags & CLONE_VM))
            SYSTEM_CALL(SYS_futex, &task->arrived, FUTEX_WAIT, false,
                        &(struct timespec){.tv_sec = 5});
        creator->task->resting = false;
    }
}

/* The turn passes to the new image, which finds its task by the process's id. */
void life_before_exec(struct thread *thread, bool followed)
{
    if (!followed)
        timers_make_real(thread->task->process);
    thread->task->exec = followed ? EXEC_FOLLOWED : EXEC_UNFOLLOWED;
}

static bool is_last_thread(const struct task *own)
{
    FOR_EACH_TASK (task)
        if (task != own && task->state != TASK_FREE && task->process == own->process)
            return false;
    return true;
}

/* The thread clears its own word, and has the kernel clear the one that the next holder waits on.
 */
static void end_thread(struct thread *thread)
{
    struct task *const task = thread->task;
    uintptr_t word = 0;
    if (SYSTEM_CALL(SYS_prctl, PR_GET_TID_ADDRESS, &word) < 0) {
        account_give_up(thread, "the kernel was built without CONFIG_CHECKPOINT_RESTORE");
        return;
    }
    futex_clear_and_wake(task, word);
    schedule->exiting_process = task->process;
    schedule->exiting = (uint32_t)task->id;
    SYSTEM_CALL(SYS_set_tid_address, &schedule->exiting);
    tasks_raise(EVENT_DEATH, 0);
    task->state = TASK_FREE;
}

void life_end(struct thread *thread, bool whole_process)
{
    struct task *const task = thread->task;
    system_block_signals();
    if (whole_process || is_last_thread(task))
        tasks_end_process(task->process);
    else
        end_thread(thread);
    turns_leave(task);
}
