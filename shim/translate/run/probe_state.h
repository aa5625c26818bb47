/* Each thread's side of probes: its log and counters, and taking back what a signal overtook. */
#ifndef SHIM_TRANSLATE_RUN_PROBE_STATE_H
#define SHIM_TRANSLATE_RUN_PROBE_STATE_H

#include "shim/translate/cache/cache.h"
#include "shim/translate/probe_clients.h"
#include "shim/translate/thread.h"

enum { PROBE_COUNTERS_ROOM = PROBE_COUNTER_LIMIT * sizeof(uint64_t) };

/* For an object that a new thread takes. False without memory for its counters. */
bool probes_reset_thread(struct translated_thread *thread);

/* What the probes of the instruction at a recovery point have done by then. */
struct probe_effects probes_effects_at(const struct fragment *fragment, struct point point);

/* The instruction that `pending` is about will not run after all, or not from the same translation.
 */
void probes_take_back(struct translated_thread *thread);

/* The instruction that `pending` is about has run. */
static inline void probes_confirm(struct translated_thread *thread)
{
    thread->pending = (struct probe_effects){0};
}

/* Logs a transfer to thread->pc, if there is a client of probes. */
void probes_log(struct translated_thread *thread, enum transfer_kind kind, uintptr_t stack_pointer);

static inline void probes_hand_over_log(struct translated_thread *thread)
{
    const size_t size = (size_t)(thread->log_offset + THREAD_LOG_SIZE);
    if (!size)
        return;
    thread->log_offset = -THREAD_LOG_SIZE;
    PROBE_CLIENTS_NOTIFY(take_log, thread,
                         (const struct transfer *)((const uint8_t *)thread - THREAD_LOG_SIZE),
                         size / sizeof(struct transfer));
}

/* Does what a probe left the cache for. */
void probes_serve_exit(struct translated_thread *thread, enum exit_kind kind);

/* As a handler starts, and as it returns. thread->pc is where the thread goes on. */
void probes_enter_handler(struct translated_thread *thread, ucontext_t *frame);
void probes_leave_handler(struct translated_thread *thread, const ucontext_t *frame);

#endif
