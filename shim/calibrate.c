/* Measuring the shim's instructions that lie between a counter's reading and the program. */
#include "shim/gate.h"
#include "shim/hooks.h"
#include "shim/messages.h"
#include "shim/process.h"

enum { TRIALS_IN_A_ROUND = 6, MOST_ROUNDS = 8, MOST_SAMPLES = TRIALS_IN_A_ROUND * MOST_ROUNDS };

struct samples {
    uint64_t values[MOST_SAMPLES];
    uint32_t count;
};

static struct samples between_calls;
static struct samples within_call;
static bool follows_a_trial;

/* Starts the thread's count again, so that the trials leave nothing in it. */
static void take_sample(struct counter_thread *counter, struct samples *samples)
{
    if (samples && !counter->flags && counter->count)
        samples->values[samples->count++] = counter->count;
    counter->count = counter->interrupts = counter->flags = 0;
}

static void enter_trial(struct thread *thread, struct call *call)
{
    (void)call;
    take_sample(&thread->counter, follows_a_trial ? &between_calls : NULL);
    follows_a_trial = true;
}

static void leave_trial(struct thread *thread, struct call *call)
{
    (void)call;
    take_sample(&thread->counter, &within_call);
}

CALLBACK_HOOK(trial, .enter = enter_trial, .leave = leave_trial);

/* The least value that came up three times, or 0. Interrupts and page faults add to a sample, and
 * on some CPUs a read now and then comes an instruction early. */
static uint64_t settled_value(const struct samples *samples)
{
    enum { AGREEMENT = 3 };
    uint64_t settled = 0;
    for (uint32_t at = 0; at < samples->count; at++) {
        uint32_t equals = 0;
        for (uint32_t other = 0; other < samples->count; other++)
            equals += samples->values[other] == samples->values[at];
        if (equals >= AGREEMENT && (!settled || samples->values[at] < settled))
            settled = samples->values[at];
    }
    return settled;
}

/* Nothing but one call instruction may lie between two trials. */
static void run_round(void)
{
    _Static_assert(TRIALS_IN_A_ROUND == 6, "one call for each trial");
    follows_a_trial = false;
    trial_stub(), trial_stub(), trial_stub(), trial_stub(), trial_stub(), trial_stub();
    __asm__ volatile(""); /* keeps the last from becoming a jump */
}

static bool measure(struct gate_overhead *overhead)
{
    for (uint32_t round = 0; round < MOST_ROUNDS; round++) {
        run_round();
        const uint64_t between = settled_value(&between_calls);
        const uint64_t within = settled_value(&within_call);
        if (between && within) {
            /* The call is the program's, and the target is hook_nothing's one instruction. */
            *overhead = (struct gate_overhead){.between_calls = between - 1,
                                               .within_call = within - 1,
                                               .of_nothing = 1,
                                               .extra_mask = UINT64_MAX};
            return true;
        }
    }
    return false;
}

void gate_calibrate(struct thread *thread)
{
    struct gate_overhead overhead = {.flags = TRACE_FLAG_COUNTER_OFF};
    const bool measured = measure(&overhead);
    /* How many rounds it took must not show in the program's first interval. */
    process.counter->pause(&thread->counter);
    if (!measured)
        message_warn("the counter gave no steady readings when the process started, so its counts "
                     "include the shim's own instructions and are flagged; see `detshim doctor`");
    gate_overhead = overhead;
    take_sample(&thread->counter, NULL);
    process.counter->resume(&thread->counter);
}
