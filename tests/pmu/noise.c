/* What disturbs a real counter, at random places that repeat for a seed. */
#include "tests/pmu/model.h"

#include <err.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LONGEST_OUTAGE = 200, MOST_REPLAYED = 3 };

uint64_t random_below(uint64_t limit)
{
    static uint64_t position;
    uint64_t mixed = options.seed + (position += UINT64_C(0x9e3779b97f4a7c15));
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (mixed ^ mixed >> 31) % limit;
}

static bool is_due(uint64_t period, const char *name)
{
    const bool due = period != 0 && random_below(period) == 0;
    if (due)
        model_log("%s", name);
    return due;
}

static void evict(const struct model_thread *thread)
{
    for (struct model_event *event = events; event; event = event->next)
        if (event->thread == thread->id && event->attributes.pinned)
            event->evicted = true;
    pmu_reschedule(thread);
}

static void disturb_schedule(struct model_thread *thread)
{
    if (thread->outage_left != 0 && --thread->outage_left == 0)
        pmu_reschedule(thread);
    if (is_due(options.outages, "outage")) {
        thread->outage_left = 1 + random_below(LONGEST_OUTAGE);
        pmu_reschedule(thread);
    }
    if (is_due(options.evictions, "eviction"))
        evict(thread);
    if (is_due(options.migrations, "migration")) {
        thread->on_small_core = !thread->on_small_core;
        pmu_reschedule(thread);
    }
    if (!is_due(options.switches, "switch"))
        return;
    if (random_below(2))
        pmu_reschedule(thread);
    else
        pmu_move_one(thread);
}

/* By `read` from outside, which shares nothing with the way that the library counts them. */
void count_page_faults(struct model_thread *thread)
{
    const struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .exclude_kernel = true,
    };
    if (thread->fault_counter == 0)
        thread->fault_counter =
            (int32_t)syscall(SYS_perf_event_open, &attributes, thread->id, -1, -1, 0);
    uint64_t faults = 0;
    if (read(thread->fault_counter, &faults, sizeof faults) != sizeof faults)
        err(MODEL_FAILURE, "counting the page faults of thread %d", thread->id);
    const uint64_t added = faults - thread->faults;
    thread->faults = faults;
    if (added != 0)
        pmu_advance(thread, &(struct activity){.overcount = added, .exceptions = added});
}

void retire(struct model_thread *thread, bool locked)
{
    struct activity activity = {
        .instructions = 1,
        .interrupts = is_due(options.interrupts, "interrupt"),
        .exceptions = is_due(options.exceptions, "exception"),
        .locked = locked,
        .speculated_locks = locked && options.spec_lock_map,
    };
    activity.overcount = (options.exact_interrupts ? 0 : activity.interrupts) + activity.exceptions;
    if (activity.speculated_locks)
        activity.overcount += random_below(MOST_REPLAYED + 1);
    thread->measured_steps++;
    pmu_advance(thread, &activity);
    disturb_schedule(thread);
}
