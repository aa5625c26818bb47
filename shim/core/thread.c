#include "shim/core/thread.h"

#include "shim/core/lifecycle.h"
#include "shim/core/process.h"
#include "shim/trace/file.h"
#include "shim/trace/identity.h"
#include "shim/trace/warning.h"

#include <errno.h>
#include <sys/prctl.h>

enum { THREAD_NAME_SIZE = 16 };

static uint32_t last_stream;

static bool is_gone(const struct thread *thread)
{
    return thread_state_of(&thread->base) == THREAD_ENDING &&
           SYSTEM_CALL(SYS_tgkill, process.id, thread->base.id, 0) == -ESRCH;
}

static void release(struct thread *thread, bool forked)
{
    if (thread->backend->release_thread)
        thread->backend->release_thread(thread, forked);
}

static bool can_be_reused(struct thread_base *base)
{
    struct thread *const thread = (struct thread *)base;
    if (!is_gone(thread))
        return thread_state_of(&thread->base) == THREAD_UNUSED;
    stream_seal(&thread->stream);
    release(thread, false);
    return true;
}

static void reset(struct thread *thread, struct trace_identity identity)
{
    thread->base.counter = (struct counter_thread){.pages = thread->base.counter.pages};
    thread->recorded_count = thread->recorded_interrupts = 0;
    thread->identity = identity;
    thread->children = 0;
    thread->count_at_time_stamp = 0;
    thread->spawn = (struct spawn){0};
    thread->open_call = NULL;
    thread->base.signals.backlog_length = 0;
    LIFECYCLE_NOTIFY(thread_reset, thread);
}

struct thread *thread_prepare(struct trace_identity identity, const struct backend *backend)
{
    struct thread *const thread = (struct thread *)thread_base_take(sizeof *thread, can_be_reused);
    if (!thread) {
        trace_file_note_loss(TRACE_LOSS_MEMORY, "there is no memory to follow a new thread");
        return NULL;
    }
    reset(thread, identity);
    thread->backend = backend;
    thread->native.hazards = thread->native.destructor_rounds = 0;
    thread->native.extra_after = 0;
    thread->open_regions.used = 0;
    thread->base.signal_stack = (stack_t){0};
    thread->base.signals.held = false;
    return thread;
}

struct trace_identity thread_next_child(struct thread *creator, enum trace_origin origin)
{
    return identity_of_child(creator->identity.key, ++creator->children, origin);
}

void thread_retire(struct thread *thread, enum thread_state state)
{
    __atomic_store_n(&thread->base.state, state, __ATOMIC_RELEASE);
    thread_base_retire(&thread->base);
}

void thread_begin(struct thread *thread)
{
    const struct trace_identity *const identity = &thread->identity;
    const uint32_t stream = __atomic_add_fetch(&last_stream, 1, __ATOMIC_RELAXED);
    thread->base.id = thread->base.counter.thread_id = (int32_t)SYSTEM_CALL(SYS_gettid);
    DEFINE(TRACE_THREAD, NUMBER(stream), NUMBER(identity->key), NUMBER(identity->creator_key),
           NUMBER(identity->ordinal), NUMBER(identity->origin), NUMBER(thread->base.id));
    stream_open(&thread->stream, stream);
    if (stream > 1)
        LIFECYCLE_NOTIFY(threads_changed);
    if (thread->backend->begin_thread)
        thread->backend->begin_thread(thread);
    __atomic_store_n(&thread->base.state, THREAD_RUNNING, __ATOMIC_RELEASE);
}

void thread_store_totals(struct thread *thread)
{
    struct trace_chunk *const chunk = thread->stream.chunk;
    const bool ended = __atomic_load_n(&chunk->thread_ended, __ATOMIC_RELAXED);
    __atomic_store_n(&chunk->thread_ended, 0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    chunk->final_count = thread->base.counter.count;
    chunk->final_interrupts = thread->base.counter.interrupts;
    chunk->final_flags =
        thread->base.counter.flags | (thread->stream.stopped ? TRACE_FLAG_RECORDS_LOST : 0);
    if (ended)
        __atomic_store_n(&chunk->thread_ended, trace_totals_check(chunk), __ATOMIC_RELEASE);
    __atomic_store_n(&thread->running, false, __ATOMIC_RELEASE);
}

void thread_finish(struct thread *thread)
{
    char name[THREAD_NAME_SIZE] = "";
    LIFECYCLE_NOTIFY(thread_finishing, thread);
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name);
    DEFINE(TRACE_THREAD_NAME, NUMBER(thread->stream.chunk->stream), TEXT(name));
    thread_store_totals(thread);
    thread->stream.chunk->thread_ended = trace_totals_check(thread->stream.chunk);
    stream_seal(&thread->stream);
}

void thread_end(struct thread *thread)
{
    thread_finish(thread);
    LIFECYCLE_NOTIFY(threads_changed);
}

bool threads_have_other_than(const struct thread *thread)
{
    const struct thread *other = thread_first();
    while (other &&
           (other == thread || thread_state_of(&other->base) == THREAD_UNUSED || is_gone(other)))
        other = thread_next(other);
    return other;
}

void threads_cut_off(const struct thread *survivor)
{
    for (struct thread *thread = thread_first(); thread; thread = thread_next(thread))
        if (thread != survivor && thread_state_of(&thread->base) == THREAD_RUNNING &&
            thread->backend->cut_off_thread)
            thread->backend->cut_off_thread(thread);
}

void threads_restart(struct thread *survivor, struct trace_identity identity)
{
    last_stream = 0;
    for (struct thread *thread = thread_first(); thread; thread = thread_next(thread)) {
        if (thread->base.state >= THREAD_RUNNING)
            release(thread, true);
        stream_abandon(&thread->stream);
        LIFECYCLE_NOTIFY(thread_abandoned, thread);
    }
    thread_base_keep_only(&survivor->base);
    reset(survivor, identity);
    thread_begin(survivor);
}
