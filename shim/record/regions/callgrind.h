/* Callgrind's client requests, as regions.
 *
 * Callgrind collects while the process is instrumented and the thread's toggle is on. A part is all
 * that it collects between one zero or dump and the next. Each part is a region with a name of its
 * own, open on every thread that collects. Only its end tells what it is called, or that it counts
 * for nothing, so the name is replaced or withdrawn then. */
#ifndef SHIM_RECORD_REGIONS_CALLGRIND_H
#define SHIM_RECORD_REGIONS_CALLGRIND_H

#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"

enum callgrind_request {
    CALLGRIND_START,
    CALLGRIND_STOP,
    CALLGRIND_TOGGLE,
    CALLGRIND_ZERO,
    CALLGRIND_DUMP,
};

extern const struct lifecycle callgrind_lifecycle;

/* Counts the changes that concern every thread. It stays 0 unless the requests are hooked. */
extern uint32_t callgrind_generation;

/* Whether the request would change what other threads collect. They must then be stopped for it. */
bool callgrind_concerns_all(enum callgrind_request request);

/* `label` is that of a dump, and may be empty. */
void callgrind_serve(struct thread *thread, enum callgrind_request request, const char *label);

/* If so, the thread must catch up before it runs any more of the program. */
static inline bool callgrind_is_ahead_of(const struct thread *thread)
{
    return thread->callgrind_generation != __atomic_load_n(&callgrind_generation, __ATOMIC_ACQUIRE);
}

void callgrind_catch_up(struct thread *thread);

#endif
