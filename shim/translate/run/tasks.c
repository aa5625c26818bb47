/* Threads and processes that a translated thread creates, and the end of a thread. */
#include "shim/translate/run/dispatch.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/translate/cache/targets.h"
#include "shim/translate/run/probe_state.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

static struct translated_thread *create_thread(void)
{
    void *const stack_top = memory_map_stack();
    uint8_t *const log = stack_top ? memory_map_with_room(THREAD_LOG_SIZE + THREAD_SIZE,
                                                          PROBE_COUNTER_LIMIT * sizeof(uint64_t))
                                   : NULL;
    if (!log)
        return NULL;
    struct translated_thread *const thread = (struct translated_thread *)(log + THREAD_LOG_SIZE);
    thread->self = thread;
    thread->stack_top = stack_top;
    thread->exit_routine = routine_exit;
    thread->return_miss_routine = routine_return_miss;
    thread->jump_miss_routine = routine_jump_miss;
    thread->serve_routine = routine_serve;
    targets_start(thread);
    thread->next = translated_threads;
    __atomic_store_n(&translated_threads, thread, __ATOMIC_RELEASE);
    return thread;
}

struct translated_thread *tasks_take_thread(void)
{
    struct translated_thread *thread = translated_threads;
    while (thread && __atomic_load_n(&thread->use, __ATOMIC_ACQUIRE) != THREAD_FREE)
        thread = thread->next;
    if (!thread && !(thread = create_thread()))
        return NULL;
    if (!probes_reset_thread(thread))
        return NULL;
    thread->use = THREAD_TRANSLATED;
    thread->count = 0;
    thread->ahead = 0;
    thread->on_signal_stack = false;
    thread->signals.held = false;
    thread->signals.backlog_length = 0;
    thread->in_cache = thread->faulting = thread->may_come_back = thread->vfork_child = false;
    thread->call_unreported = false;
    thread->actions = &signal_actions;
    return thread;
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

static void forget_other_threads(const struct translated_thread *survivor)
{
    for (struct translated_thread *thread = translated_threads; thread; thread = thread->next) {
        thread->in_cache = false;
        /* The stack of a thread that has left may still be in use, under a signal handler. */
        if (thread != survivor && thread->use == THREAD_TRANSLATED)
            thread->use = THREAD_FREE;
    }
    lock_reset(&translate_lock);
}

void translate_after_native_fork(void)
{
    forget_other_threads(NULL);
}

static void start_task(struct translated_thread *thread, uintptr_t stack_pointer)
{
    translated_thread_install(thread);
    if (thread->task == TRANSLATE_FORK) {
        forget_other_threads(thread);
        thread->vfork_child = false;
        thread->signals.backlog_length = 0;
    }
    thread->call.result = 0;
    system_calls_complete(thread);
    probes_confirm(thread);
    thread->count = 0;
    if (stack_pointer)
        thread->registers[RSP] = stack_pointer;
    translate_client->in_new_task(thread->owner, thread->task);
    probes_log(thread, TRANSFER_RESUME, thread->registers[RSP]);
    dispatch_continue(thread);
}

static struct translated_thread *copy_thread(struct translated_thread *thread, int64_t flags)
{
    translated_thread_lock(thread);
    struct translated_thread *const child = tasks_take_thread();
    lock_release(&translate_lock);
    if (!child)
        return NULL;
    memcpy(child->registers, thread->registers, sizeof child->registers);
    child->flags = thread->flags;
    child->pc = thread->pc;
    child->gs_base = thread->gs_base;
    child->call_length = thread->call_length;
    child->signals.held = true;
    child->signals.mask = thread->signals.mask;
    child->vfork_child = flags & CLONE_VFORK;
    child->actions = thread->actions;
    if (!(flags & CLONE_SIGHAND)) {
        child->own_actions = *thread->actions;
        child->actions = &child->own_actions;
    }
    return child;
}

/* The lock is held across the fork, so that the child's cache is whole. */
static int64_t fork_process(struct translated_thread *thread)
{
    thread->task = TRANSLATE_FORK;
    translate_client->before_task(thread->owner, TRANSLATE_FORK);
    translated_thread_lock(thread);
    const int64_t id = routine_clone(&thread->call, thread, start_task);
    lock_release(&translate_lock);
    translate_client->after_task(thread->owner, thread->owner, TRANSLATE_FORK, id, false);
    return id;
}

int64_t tasks_create(struct translated_thread *thread)
{
    const int64_t flags = flags_of(&thread->call);
    if (flags < 0)
        return flags;
    /* The new task must have its own state before it takes a signal. */
    signal_hold_all(&thread->signals);
    if (!(flags & CLONE_VM))
        return fork_process(thread);

    const enum translate_task task = flags & CLONE_THREAD ? TRANSLATE_THREAD : TRANSLATE_VFORK;
    struct translated_thread *const child = copy_thread(thread, flags);
    void *const owner = child ? translate_client->before_task(thread->owner, task) : NULL;
    if (!owner) {
        if (child)
            __atomic_store_n(&child->use, THREAD_FREE, __ATOMIC_RELEASE);
        dispatch_leave(thread, "there is no memory to translate a new thread");
    }
    child->owner = owner;
    child->task = task;
    const int64_t id = routine_clone(&thread->call, child, start_task);
    const bool gone = id < 0 || flags & CLONE_VFORK;
    if (gone) {
        child->in_cache = false;
        __atomic_store_n(&child->use, THREAD_FREE, __ATOMIC_RELEASE);
    }
    translate_client->after_task(thread->owner, owner, task, id, gone);
    return id;
}

void tasks_exit(struct translated_thread *thread)
{
    uint32_t unused = 0;
    system_block_signals();
    routine_exit_thread(thread->vfork_child ? &unused : &thread->use, thread->call.arguments[0]);
}
