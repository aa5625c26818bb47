/* For the adapter of a harness that has no native functions to mark, such as pytest's. These are no
 * part of detshim.h. */
#include "shim/record/regions/benchmark.h"
#include "shim/common/settings.h"
#include "shim/hook/hooks.h"
#include "shim/record/heap/settle.h"

#include <string.h>

/* void *detshim_benchmark_pass(function, first, second, third) calls the function with those three
 * arguments, as one pass. */
static void enter_pass(struct thread *thread, struct call *call)
{
    call->target = call->arguments[0];
    memmove(call->arguments, call->arguments + 1, 3 * sizeof *call->arguments);
    benchmark_enter_pass(thread);
}

static void leave_pass(struct thread *thread, struct call *call)
{
    (void)call;
    benchmark_leave_pass(thread);
}

static void enter_settle(struct thread *thread, struct call *call)
{
    (void)call;
    if (settings.benchmark_plan.run_id)
        heap_settle(thread);
}

HOOK(detshim_benchmark_pass, .enter = enter_pass, .leave = leave_pass);
HOOK(detshim_benchmark_settle, .enter = enter_settle);
