#include "shim/backend/soft/running.h"

#include "shim/common/duration.h"
#include "shim/core/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <time.h>

enum { FIRST_PAUSE = 20 * MICROSECOND, LONGEST_PAUSE = 50 * MILLISECOND, MOST_PAUSES = 200 };

static uint32_t stoppers;

/* A vfork child is a process of its own, which outlives its creator's. */
static bool ends_with_process(const struct thread *thread)
{
    return thread->identity.origin != TRACE_ORIGIN_VFORK;
}

/* This sets `running` and then reads `stoppers`, and a stopper does the opposite, so at least one
 * of the two sees the other. */
void running_resume(struct thread *thread)
{
    if (LIKELY(thread->running && !__atomic_load_n(&stoppers, __ATOMIC_RELAXED)))
        return;
    for (;;) {
        __atomic_store_n(&thread->running, true, __ATOMIC_SEQ_CST);
        const uint32_t waiting_for = __atomic_load_n(&stoppers, __ATOMIC_SEQ_CST);
        if (!waiting_for || !ends_with_process(thread))
            break;
        thread_store_totals(thread);
        SYSTEM_CALL(SYS_futex, &stoppers, FUTEX_WAIT_PRIVATE, waiting_for, 0);
    }
    struct trace_chunk *const chunk = thread->stream.chunk;
    chunk->thread_ended = 0; /* a vfork child's exec has failed */
    chunk->final_flags |= TRACE_FLAG_CUT_OFF;
}

/* A sandbox may have killed a thread in mid-run, and that one will never stop. */
static bool is_any_running(void)
{
    for (const struct thread *thread = thread_first(); thread; thread = thread_next(thread))
        if (__atomic_load_n(&thread->running, __ATOMIC_SEQ_CST) && ends_with_process(thread) &&
            SYSTEM_CALL(SYS_tgkill, process.id, thread->base.id, 0) != -ESRCH)
            return true;
    return false;
}

/* A thread that has just woken stops by itself, so the costly recall waits for a second look. */
void running_stop_others(void)
{
    __atomic_add_fetch(&stoppers, 1, __ATOMIC_SEQ_CST);
    int64_t pause = FIRST_PAUSE;
    for (uint32_t pauses = 0; pauses < MOST_PAUSES && is_any_running(); pauses++) {
        if (pauses)
            translate_recall_threads();
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = pause}, 0);
        pause = 2 * pause < LONGEST_PAUSE ? 2 * pause : LONGEST_PAUSE;
    }
}

void running_release_others(void)
{
    __atomic_sub_fetch(&stoppers, 1, __ATOMIC_SEQ_CST);
    SYSTEM_CALL(SYS_futex, &stoppers, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

void running_after_fork(void)
{
    stoppers = 0;
    for (struct thread *thread = thread_first(); thread; thread = thread_next(thread))
        thread->running = false;
}
