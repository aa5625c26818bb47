#include "shim/thread.h"

#include "shim/counter/hardware.h"
#include "shim/functions/regions.h"
#include "shim/heap_order.h"
#include "shim/identity.h"
#include "shim/marker_events.h"
#include "shim/messages.h"
#include "shim/process.h"
#include "shim/random.h"
#include "shim/trace/file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { THREAD_NAME_SIZE = 16 };

__thread struct thread *current_thread;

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

static bool can_be_reused(struct thread *thread)
{
    if (!is_gone(thread))
        return __atomic_load_n(&thread->state, __ATOMIC_ACQUIRE) == THREAD_UNUSED;
    stream_seal(&thread->stream);
    process.counter->close(&thread->counter, false);
    return true;
}

static void reset(struct thread *thread, struct trace_identity identity)
{
    thread->counter = (struct counter_thread){.pages = thread->counter.pages};
    thread->recorded_count = thread->recorded_interrupts = 0;
    thread->order_stamp = thread->order_milestone = 0;
    thread->identity = identity;
    thread->children = 0;
    thread->random_state = random_first_state(identity.key);
    thread->spawn = (struct spawn){0};
    thread->open_call = NULL;
    marker_events_release(thread);
    thread->signals.backlog_length = 0;
}

struct thread *thread_prepare(struct trace_identity identity)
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
    thread->hazards = 0;
    thread->extra_after = 0;
    thread->open_regions.used = 0;
    thread->translated = false;
    thread->destructor_rounds = 0;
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

static void open_counter(struct thread *thread)
{
    static bool warned;
    const int32_t result = process.counter->open(&thread->counter);
    if (result >= 0 || __atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        return;
    char buffer[MESSAGE_SIZE];
    struct text cause = text_in(buffer, sizeof buffer);
    hardware_explain(result, &cause);
    message_warn("a thread has no counter, and its intervals are flagged: %s", buffer);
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
        heap_order_pass_milestone();
    if (!thread->translated)
        open_counter(thread);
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
    regions_close_all(thread);
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name);
    DEFINE(TRACE_THREAD_NAME, NUMBER(thread->stream.chunk->stream), TEXT(name));
    thread_store_totals(thread);
    thread->stream.chunk->thread_ended = trace_totals_check(thread->stream.chunk);
    stream_seal(&thread->stream);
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

/* A translated thread stores its totals at each system call. The others' chunks may be changing
 * under their owners, but a window always has one chunk or another at its start, and a stale total
 * in an earlier chunk is harmless. */
void threads_cut_off(const struct thread *survivor)
{
    for (struct thread *thread = __atomic_load_n(&threads, __ATOMIC_ACQUIRE); thread;
         thread = thread->next) {
        uint64_t count = 0;
        if (thread == survivor || thread->state != THREAD_RUNNING || thread->translated ||
            thread->hazards & HAZARD_BUSY || !process.counter->read_other(&thread->counter, &count))
            continue;
        struct trace_chunk *const chunk = __atomic_load_n(&thread->stream.chunk, __ATOMIC_RELAXED);
        if (!(__atomic_load_n(&thread->hazards, __ATOMIC_ACQUIRE) & HAZARD_BUSY))
            chunk->final_count = count;
    }
}

void threads_restart(struct thread *survivor, struct trace_identity identity)
{
    lock_reset(&list_lock);
    last_stream = 0;
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->state >= THREAD_RUNNING && !thread->translated)
            process.counter->close(&thread->counter, true);
        stream_abandon(&thread->stream);
        marker_events_release(thread);
        thread->state = THREAD_UNUSED;
    }
    reset(survivor, identity);
    thread_begin(survivor);
}
