/* Threads and processes that a translated thread creates, and the end of a thread. */
#include "shim/translate/run/dispatch.h"

#include "shim/common/system.h"
#include "shim/translate/cache/code_map.h"
#include "shim/translate/cache/pages.h"
#include "shim/translate/cache/targets.h"
#include "shim/translate/run/probe_state.h"
#include "shim/translate/share/sharing.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

bool tasks_adopt(struct translated_thread *thread)
{
    if (!thread->self) {
        thread->self = thread;
        thread->exit_routine = routine_exit;
        thread->return_miss_routine = routine_return_miss;
        thread->jump_miss_routine = routine_jump_miss;
        thread->serve_routine = routine_serve;
        targets_start(thread);
    }
    thread->ahead = 0;
    thread->on_signal_stack = false;
    thread->in_cache = thread->faulting = thread->may_come_back = thread->vfork_child = false;
    thread->call_unreported = false;
    thread->kernel_writes.signal_stack = (struct address_range){0};
    thread->actions = &signal_actions;
    return probes_reset_thread(thread);
}

/* The flags are the first word of clone3's argument. */
static int64_t flags_of(const struct translate_system_call *call)
{
    switch (call->number) {
    case SYS_fork:
        return 0;
    case SYS_vfork:
        return CLONE_VM | CLONE_VFORK;
    case SYS_clone:
        return (uint32_t)call->arguments[0];
    default:
        return system_is_readable(call->arguments[0], sizeof(uint64_t))
                   ? (int64_t) * (const uint32_t *)call->arguments[0]
                   : -EFAULT;
    }
}

void translate_after_fork(void)
{
    for (struct translated_thread *thread = translated_thread_first(); thread;
         thread = translated_thread_next(thread))
        thread->in_cache = false;
    lock_reset(&translate_lock);
    sharing_stop_saving();
}

static void start_task(struct translated_thread *thread, uintptr_t stack_pointer)
{
    translated_thread_install(thread);
    if (thread->task == TRANSLATE_FORK) {
        translate_after_fork();
        if (pages_drop_claims())
            code_map_reload();
        thread->vfork_child = false;
        thread->base.signals.backlog_length = 0;
    }
    thread->write_faults = (struct write_faults){0};
    thread->call.result = 0;
    system_calls_complete(thread);
    probes_confirm(thread);
    thread->base.counter.count = 0;
    if (stack_pointer)
        thread->registers[RSP] = stack_pointer;
    translate_client->in_new_task(thread, thread->task);
    probes_log(thread, TRANSFER_RESUME, thread->registers[RSP]);
    dispatch_continue(thread);
}

/* False without memory. */
static bool copy_thread(struct translated_thread *child, struct translated_thread *thread,
                        int64_t flags)
{
    translated_thread_lock(thread);
    const bool adopted = tasks_adopt(child);
    lock_release(&translate_lock);
    memcpy(child->registers, thread->registers, sizeof child->registers);
    child->flags = thread->flags;
    child->pc = thread->pc;
    child->gs_base = thread->gs_base;
    child->last_fault = thread->last_fault;
    child->call_length = thread->call_length;
    child->base.signals.held = true;
    child->base.signals.mask = thread->base.signals.mask;
    child->vfork_child = flags & CLONE_VFORK;
    child->actions = thread->actions;
    if (!(flags & CLONE_SIGHAND)) {
        child->own_actions = *thread->actions;
        child->actions = &child->own_actions;
    }
    return adopted;
}

/* The lock is held across the fork, so that the child's cache is whole. */
static int64_t fork_process(struct translated_thread *thread)
{
    thread->task = TRANSLATE_FORK;
    translate_client->before_task(thread, TRANSLATE_FORK);
    translated_thread_lock(thread);
    dispatch_prepare_fork(thread);
    const int64_t id = routine_clone(&thread->call, thread, start_task);
    lock_release(&translate_lock);
    return translate_client->after_task(thread, thread, TRANSLATE_FORK, id, false);
}

int64_t tasks_create(struct translated_thread *thread)
{
    const int64_t flags = flags_of(&thread->call);
    if (flags < 0)
        return flags;
    /* The new task must have its own state before it takes a signal. */
    signal_hold_all(&thread->base.signals);
    if (!(flags & CLONE_VM))
        return fork_process(thread);

    const enum translate_task task = flags & CLONE_THREAD ? TRANSLATE_THREAD : TRANSLATE_VFORK;
    struct translated_thread *const child = translate_client->before_task(thread, task);
    if (!child || !copy_thread(child, thread, flags)) {
        if (child)
            translate_client->after_task(thread, child, task, -ENOMEM, true);
        dispatch_leave(thread, "there is no memory to translate a new thread");
    }
    child->task = task;
    const int64_t id = routine_clone(&thread->call, child, start_task);
    const bool gone = id < 0 || flags & CLONE_VFORK;
    if (gone)
        child->in_cache = false;
    return translate_client->after_task(thread, child, task, id, gone);
}

/* The object is offered early, but is not taken before its state says that its stack is free. */
void tasks_exit(struct translated_thread *thread)
{
    uint32_t unused = 0;
    _Static_assert(THREAD_UNUSED == 0, "routine_exit_thread stores a zero");
    system_block_signals();
    if (!thread->vfork_child)
        thread_base_retire(&thread->base);
    routine_exit_thread(thread->vfork_child ? &unused : &thread->base.state,
                        thread->call.arguments[0]);
}
