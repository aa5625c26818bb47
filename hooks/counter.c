/* A program that stops its own perf events stops the shim's too, and no reading shows it later. */
#include "shim/core/process.h"
#include "shim/counter/activate.h"
#include "shim/hook/hooks.h"

#include <linux/prctl.h>

static void leave_prctl(struct thread *thread, struct call *call)
{
    if ((int32_t)call->arguments[0] == PR_TASK_PERF_EVENTS_DISABLE)
        counter_restart_events(process.counter, &thread->base.counter);
}

HOOK(prctl, .leave = leave_prctl, .native_only = true);
