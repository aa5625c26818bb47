/* Measuring the shim's instructions that lie between a counter's reading and the program. */
#include "shim/gate.h"
#include "shim/hooks.h"

enum { TRIALS = 9 };

static uint64_t entered;
static uint64_t left;
static struct gate_overhead least = {UINT64_MAX, UINT64_MAX, 0};

static void enter_trial(struct thread *thread, struct call *call)
{
    (void)call;
    entered = thread->counter.count;
    if (left && entered - left < least.between_calls)
        least.between_calls = entered - left;
}

static void leave_trial(struct thread *thread, struct call *call)
{
    (void)call;
    left = thread->counter.count;
    if (left - entered < least.within_call)
        least.within_call = left - entered;
}

CALLBACK_HOOK(trial, .enter = enter_trial, .leave = leave_trial);

/* The compiler turns a run of calls into one instruction each. Interrupts only ever add, so the
 * least of several trials is the true figure. */
void gate_calibrate(struct thread *thread)
{
    _Static_assert(TRIALS == 9, "one call for each trial");
    trial_stub(), trial_stub(), trial_stub(), trial_stub(), trial_stub();
    trial_stub(), trial_stub(), trial_stub(), trial_stub();
    if (!thread->counter.flags && least.between_calls && least.within_call)
        gate_overhead = (struct gate_overhead){
            .between_calls = least.between_calls - 1, /* the call is the program's */
            .within_call = least.within_call - 1,
            .of_nothing = 1,
        };
    thread->counter.count = 0;
    thread->counter.interrupts = 0;
}
