#include "shim/backend/native/calibrate.h"

#include "shim/backend/native/native.h"
#include "shim/backend/native/switch.h"
#include "shim/core/process.h"
#include "shim/hook/hooks.h"
#include "shim/trace/warning.h"

enum { TRIALS_IN_A_ROUND = 4, MOST_ROUNDS = 16, MOST_SAMPLES = TRIALS_IN_A_ROUND * MOST_ROUNDS };

/* What lies between one trial and the next, besides the usual path. */
enum detour { DETOUR_NONE, DETOUR_RELEASE, DETOUR_VFORK_RETURN };

struct samples {
    uint64_t values[MOST_SAMPLES];
    uint32_t count;
};

static struct {
    enum detour detour;
    uint32_t entered; /* in this round */
    struct samples between_calls;
    struct samples within_call;
} trials;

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
    take_sample(&thread->base.counter, trials.entered++ ? &trials.between_calls : NULL);
}

static void leave_trial(struct thread *thread, struct call *call)
{
    (void)call;
    take_sample(&thread->base.counter, &trials.within_call);
    if (trials.entered == TRIALS_IN_A_ROUND)
        return;
    if (trials.detour == DETOUR_RELEASE)
        signal_hold_all(&thread->base.signals);
    if (trials.detour == DETOUR_VFORK_RETURN)
        thread->native.hazards |= HAZARD_VFORK;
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

/* A disturbed value may come up three times first, so a lower one calls for more trials. */
static bool is_beyond_doubt(const struct samples *samples)
{
    const uint64_t settled = settled_value(samples);
    for (uint32_t at = 0; at < samples->count; at++)
        if (samples->values[at] < settled)
            return false;
    return settled;
}

/* Nothing but one call instruction may lie between two trials. */
static void run_round(void)
{
    _Static_assert(TRIALS_IN_A_ROUND == 4, "one call for each trial");
    trials.entered = 0;
    trial_stub(), trial_stub(), trial_stub(), trial_stub();
    __asm__ volatile(""); /* keeps the last from becoming a jump */
}

/* The count between two trials, or 0 if it or the count within one never settles. */
static uint64_t measure_between(enum detour detour)
{
    trials.detour = detour;
    trials.between_calls.count = trials.within_call.count = 0;
    for (uint32_t round = 0; round < MOST_ROUNDS; round++) {
        run_round();
        if (is_beyond_doubt(&trials.between_calls) && is_beyond_doubt(&trials.within_call))
            break;
    }
    return settled_value(&trials.within_call) ? settled_value(&trials.between_calls) : 0;
}

static bool measure(struct switch_overhead *overhead)
{
    const uint64_t releasing = measure_between(DETOUR_RELEASE);
    const uint64_t vfork_return = measure_between(DETOUR_VFORK_RETURN);
    const uint64_t usual = measure_between(DETOUR_NONE);
    if (!usual || releasing < usual || vfork_return < usual)
        return false;
    /* The call is the program's, and the target is hook_nothing's one instruction. */
    *overhead = (struct switch_overhead){
        .between_calls = usual - 1,
        .within_call = settled_value(&trials.within_call) - 1,
        .of_nothing = 1,
        .of_release = (int32_t)(releasing - usual),
        .of_vfork_return = (int32_t)(vfork_return - usual),
        .extra_mask = UINT64_MAX,
    };
    return true;
}

void switch_calibrate(struct thread *thread)
{
    struct switch_overhead overhead = {.flags = TRACE_FLAG_COUNTER_OFF};
    const bool measured = measure(&overhead);
    /* How many rounds it took must not show in the program's first interval. */
    process.counter->pause(&thread->base.counter);
    if (!measured)
        trace_warn("the counter gave no steady readings when the process started, so its counts "
                   "include the shim's own instructions and are flagged; see `detshim doctor`");
    switch_overhead = overhead;
    take_sample(&thread->base.counter, NULL);
    process.counter->resume(&thread->base.counter);
}
