#include "shim/backend/native/thread_life.h"

#include "shim/backend/native/native.h"
#include "shim/base/library.h"
#include "shim/core/process.h"
#include "shim/core/recording.h"
#include "shim/defuse/thread_start.h"
#include "shim/hook/hooks.h"
#include "shim/trace/identity.h"

#include <pthread.h>
#include <stdlib.h>

static __typeof__(pthread_setspecific) *set_specific;
static pthread_key_t key;

void thread_life_watch_for_end(void *thread)
{
    if (set_specific)
        set_specific(key, thread);
}

/* The first round only asks for a second, which comes after the program's own destructors. */
static void enter_destructor(struct thread *thread, struct call *call)
{
    (void)call;
    if (thread->native.destructor_rounds++ == 0) {
        library_call(thread_life_watch_for_end, thread);
        return;
    }
    thread_end(thread);
    thread_retire(thread, THREAD_ENDING);
}

/* It is the first handler to be registered, and so the last to run. */
static void enter_exit_handler(struct thread *thread, struct call *call)
{
    process.exit_handlers_ran = true;
    if (!thread->backend->sees_system_calls)
        recording_end(thread, TRACE_ENDING_EXIT, call->arguments[0]);
}

/* A signal handler may have brought the thread into the shim before its start routine did. */
static void enter_start_routine(struct thread *thread, struct call *call)
{
    struct thread *const prepared = (struct thread *)call->arguments[0];
    call->target = prepared->native.start_routine;
    call->arguments[0] = prepared->native.start_argument;
    if (prepared != thread) {
        thread_start_announce(prepared);
        thread_retire(prepared, THREAD_UNUSED);
    }
}

CALLBACK_HOOK(destructor, .enter = enter_destructor);
CALLBACK_HOOK(exit_handler, .enter = enter_exit_handler);
CALLBACK_HOOK(start_routine, .enter = enter_start_routine);

static void create_key(void *unused)
{
    (void)unused;
    __typeof__(pthread_key_create) *const create =
        (__typeof__(create))modules_find_in_libc("pthread_key_create");
    if (create && create(&key, (void (*)(void *))destructor_stub) == 0)
        set_specific = (__typeof__(set_specific))modules_find_in_libc("pthread_setspecific");
}

void thread_life_start(void)
{
    __typeof__(on_exit) *const register_exit =
        (__typeof__(on_exit) *)modules_find_in_libc("on_exit");
    if (register_exit)
        register_exit((void (*)(int, void *))exit_handler_stub, NULL);
    create_key(NULL);
}

enum kept { KEPT_THREAD };

void thread_life_before_create(struct thread *creator, struct call *call, size_t routine_index)
{
    /* libpthread may have been loaded since the start. If so, there is no other thread yet. */
    call->target = hook_find_late(call->hook);
    if (!set_specific)
        library_call(create_key, NULL);
    struct thread *const thread =
        thread_prepare(thread_next_child(creator, TRACE_ORIGIN_THREAD), &native_backend);
    call->ignored = !thread;
    if (!thread)
        return;
    thread->native.start_routine = call->arguments[routine_index];
    thread->native.start_argument = call->arguments[routine_index + 1];
    call->arguments[routine_index] = (uintptr_t)start_routine_stub;
    call->arguments[routine_index + 1] = (uintptr_t)thread;
    call->kept[KEPT_THREAD] = (uintptr_t)thread;
    thread_start_expect(thread);
}

void thread_life_after_create(struct thread *creator, struct call *call)
{
    struct thread *const created = (struct thread *)call->kept[KEPT_THREAD];
    if ((int32_t)call->result == 0)
        thread_start_wait(creator, created);
    else
        thread_retire(created, THREAD_UNUSED);
}

struct thread *thread_life_find(const struct call *call)
{
    static uint32_t arrivals;
    if (call->hook == &start_routine_hook)
        return (struct thread *)call->arguments[0];
    /* Unseen processes count their arrivals from 1 under the same creator. */
    const uint32_t ordinal = UINT32_MAX / 2 + __atomic_add_fetch(&arrivals, 1, __ATOMIC_RELAXED);
    return thread_prepare(identity_of_child(process.identity.key, ordinal, TRACE_ORIGIN_UNSEEN),
                          &native_backend);
}

void thread_life_begin(struct thread *thread, const struct call *call)
{
    thread_begin(thread);
    library_call(thread_life_watch_for_end, thread);
    if (call->hook == &start_routine_hook)
        thread_start_announce(thread);
    else
        thread->base.counter.flags |= TRACE_FLAG_LATE_START;
}
