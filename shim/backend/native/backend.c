#include "shim/backend/native/calibrate.h"
#include "shim/backend/native/handlers.h"
#include "shim/backend/native/libc_calls.h"
#include "shim/backend/native/native.h"
#include "shim/backend/native/patch.h"
#include "shim/backend/native/thread_life.h"
#include "shim/common/duration.h"
#include "shim/core/process.h"
#include "shim/counter/hardware.h"
#include "shim/trace/warning.h"

#include <time.h>

static void attach(struct thread *first)
{
    thread_life_start();
    thread_life_watch_for_end(first);
    divert_listed_hooks();
    libc_calls_attach();
}

static void run(struct thread *first)
{
    signal_actions.entry = (uintptr_t)delivery_stub;
    current_thread = first;
    process.counter->resume(&first->base.counter);
    if (process.counter->needs_calibration)
        switch_calibrate(first);
}

static void after_fork(struct thread *survivor)
{
    survivor->native.hazards &= ~(uint32_t)HAZARD_VFORK;
}

static void open_counter(struct thread *thread)
{
    static bool warned;
    const int32_t result = process.counter->open(&thread->base.counter);
    if (result >= 0 || __atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        return;
    char buffer[MESSAGE_SIZE];
    struct text cause = text_in(buffer, sizeof buffer);
    hardware_explain(result, &cause);
    trace_warn("a thread has no counter, and its intervals are flagged: %s", buffer);
}

static void close_counter(struct thread *thread, bool forked)
{
    process.counter->close(&thread->base.counter, forked);
}

static bool is_in_shim(const struct thread *thread)
{
    return __atomic_load_n(&thread->native.hazards, __ATOMIC_ACQUIRE) & HAZARD_BUSY;
}

/* While a thread is in the shim its counter is paused, and may be half way through the pause. */
static bool read_count(const struct thread *thread, uint64_t *count)
{
    *count = thread->base.counter.count;
    if (__atomic_load_n(&thread->waiting_for_start, __ATOMIC_ACQUIRE))
        return true;
    return !is_in_shim(thread) && process.counter->read_other(&thread->base.counter, count) &&
           !is_in_shim(thread);
}

/* The thread may be moving on to a new chunk meanwhile. Its window always starts with one chunk or
 * the other, and a stale total in the earlier one is harmless. */
static void store_count(struct thread *thread)
{
    enum { MOST_TRIES = 100, PAUSE = 100 * MICROSECOND };
    uint64_t count = 0;
    bool known = read_count(thread, &count);
    for (uint32_t tries = 0; !known && tries < MOST_TRIES && is_in_shim(thread); tries++) {
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE}, 0);
        known = read_count(thread, &count);
    }
    struct trace_chunk *const chunk = __atomic_load_n(&thread->stream.chunk, __ATOMIC_RELAXED);
    if (known)
        chunk->final_count = count;
    else if (process.choice.kind != COUNTER_ZERO && !chunk->thread_ended)
        chunk->final_flags |= TRACE_FLAG_CUT_OFF;
}

const struct backend native_backend = {
    .patches_code = true,
    .divert = patch_function,
    .attach = attach,
    .run = run,
    .after_fork = after_fork,
    .begin_thread = open_counter,
    .release_thread = close_counter,
    .cut_off_thread = store_count,
};
