#include "shim/core/thread.h"

#include "shim/core/lifecycle.h"
#include "shim/core/process.h"
#include "shim/trace/file.h"
#include "shim/trace/identity.h"
#include "shim/trace/warning.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { THREAD_NAME_SIZE = 16 };

static struct lock list_lock;
static struct thread *threads;
static uint32_t last_stream;

static struct thread *create_thread(void)
{
    struct thread *const thread = memory_map(sizeof *thread, PROT_READ | PROT_WRITE);
    if (!thread || !(thread->stack_top = memory_map_stack()) ||
        !(thread->counter.pages =
              memory_map(COUNTER_PAGES_PER_THREAD * memory_page_size, PROT_NONE)))
        return NULL;
    thread->next = threads;
    __atomic_store_n(&threads, thread, __ATOMIC_RELEASE);
    return thread;
}

static bool is_gone(const struct thread *thread)
{
    return __atomic_load_n(&thread->state, __ATOMIC_ACQUIRE) == THREAD_ENDING &&
           SYSTEM_CALL(SYS_tgkill, process.id, thread->id, 0) == -ESRCH;
}

static void release(struct thread *thread, bool forked)
{
    if (thread->backend->release_thread)
        thread->backend->release_thread(thread, forked);
}

static bool can_be_reused(struct thread *thread)
{
    if (!is_gone(thread))
        return __atomic_load_n(&thread->state, __ATOMIC_ACQUIRE) == THREAD_UNUSED;
    stream_seal(&thread->stream);
    release(thread, false);
    return true;
}

static void reset(struct thread *thread, struct trace_identity identity)
{
    thread->counter = (struct counter_thread){.pages = thread->counter.pages};
    thread->recorded_count = thread->recorded_interrupts = 0;
    thread->identity = identity;
    thread->children = 0;
    thread->spawn = (struct spawn){0};
    thread->open_call = NULL;
    thread->signals.backlog_length = 0;
    LIFECYCLE_NOTIFY(thread_reset, thread);
}

struct thread *thread_prepare(struct trace_identity identity, const struct backend *backend)
{
    lock_take(&list_lock);
    struct thread *thread = threads;
    while (thread && !can_be_reused(thread))
        thread = thread->next;
    if (thread || (thread = create_thread()))
        thread->state = THREAD_PREPARED;
    lock_release(&list_lock);
    if (!thread) {
        trace_file_note_loss(TRACE_LOSS_MEMORY, "there is no memory to follow a new thread");
        return NULL;
    }
    reset(thread, identity);
    thread->backend = backend;
    thread->native.hazards = thread->native.destructor_rounds = 0;
    thread->native.extra_after = 0;
    thread->open_regions.used = 0;
    thread->signal_stack = (stack_t){0};
    thread->signals.held = false;
    return thread;
}

struct trace_identity thread_next_child(struct thread *creator, enum trace_origin origin)
{
    return identity_of_child(creator->identity.key, ++creator->children, origin);
}

void thread_set_state(struct thread *thread, enum thread_state state)
{
    __atomic_store_n(&thread->state, state, __ATOMIC_RELEASE);
}

void thread_begin(struct thread *thread)
{
    const struct trace_identity *const identity = &thread->identity;
    const uint32_t stream = __atomic_add_fetch(&last_stream, 1, __ATOMIC_RELAXED);
    thread->id = thread->counter.thread_id = (int32_t)SYSTEM_CALL(SYS_gettid);
    DEFINE(TRACE_THREAD, NUMBER(stream), NUMBER(identity->key), NUMBER(identity->creator_key),
           NUMBER(identity->ordinal), NUMBER(identity->origin), NUMBER(thread->id));
    stream_open(&thread->stream, stream);
    if (stream > 1)
        LIFECYCLE_NOTIFY(threads_changed);
    if (thread->backend->begin_thread)
        thread->backend->begin_thread(thread);
    thread_set_state(thread, THREAD_RUNNING);
}

void thread_store_totals(struct thread *thread)
{
    struct trace_chunk *const chunk = thread->stream.chunk;
    const bool ended = __atomic_load_n(&chunk->thread_ended, __ATOMIC_RELAXED);
    __atomic_store_n(&chunk->thread_ended, 0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    chunk->final_count = thread->counter.count;
    chunk->final_interrupts = thread->counter.interrupts;
    chunk->final_flags =
        thread->counter.flags | (thread->stream.stopped ? TRACE_FLAG_RECORDS_LOST : 0);
    if (ended)
        __atomic_store_n(&chunk->thread_ended, trace_totals_check(chunk), __ATOMIC_RELEASE);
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
    lock_take(&list_lock);
    const struct thread *other = threads;
    while (other && (other == thread || other->state == THREAD_UNUSED || is_gone(other)))
        other = other->next;
    lock_release(&list_lock);
    return other;
}

void threads_cut_off(const struct thread *survivor)
{
    for (struct thread *thread = __atomic_load_n(&threads, __ATOMIC_ACQUIRE); thread;
         thread = thread->next)
        if (thread != survivor &&
            __atomic_load_n(&thread->state, __ATOMIC_ACQUIRE) == THREAD_RUNNING &&
            thread->backend->cut_off_thread)
            thread->backend->cut_off_thread(thread);
}

void threads_restart(struct thread *survivor, struct trace_identity identity)
{
    lock_reset(&list_lock);
    last_stream = 0;
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->state >= THREAD_RUNNING)
            release(thread, true);
        stream_abandon(&thread->stream);
        LIFECYCLE_NOTIFY(thread_abandoned, thread);
        thread->state = THREAD_UNUSED;
    }
    reset(survivor, identity);
    thread_begin(survivor);
}
