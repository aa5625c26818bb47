/* The region of a benchmark, as shim/common/benchmark_plan.h describes it.
 *
 * A thread that runs passes is a driver, and is in the region while it measures. Every other thread
 * of the benchmark's processes is in it while any driver is, except for the harness's first thread.
 * Such a thread enters and leaves when it next goes on after a wait, which is exact when threads
 * take turns. */
#ifndef SHIM_RECORD_REGIONS_BENCHMARK_H
#define SHIM_RECORD_REGIONS_BENCHMARK_H

#include "shim/common/benchmark_plan.h"
#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"
#include "shim/divert/divert.h"

/* Once the trace is open, and before any function is marked. */
void benchmark_start(void);

/* `roles` has a bit for each enum benchmark_role of the function. Hooks it for those that need its
 * arguments. Returns the name that it must be marked with for the others, or NULL. */
struct name *benchmark_adopt(const struct function *function, uint32_t roles);

/* At the edge of a marked call. False if the name is not one from benchmark_adopt. */
bool benchmark_follow_call(struct thread *thread, enum trace_tag edge, const struct name *name);

/* For an adapter that frames each pass itself, and has all of it measured. */
void benchmark_enter_pass(struct thread *thread);
void benchmark_leave_pass(struct thread *thread);

/* To ask before the thread goes on with the program's code: whether it has to enter or leave the
 * region. If so, the second function does that. */
bool benchmark_is_ahead_of(const struct thread *thread);
void benchmark_catch_up(struct thread *thread);

extern const struct lifecycle benchmark_lifecycle;

#endif
