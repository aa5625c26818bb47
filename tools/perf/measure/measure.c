#include "tools/perf/measure/measure.h"

#include "shim/common/system.h"
#include "tools/base/memory.h"
#include "tools/perf/measure/counting.h"

#include <time.h>

/* TopDown's shares have 8 bits, and reading them starts them afresh. */
static const uint64_t topdown_read_interval = 1000000000;

/* A multiplexed event gets turns of a few milliseconds. With less time than this, it had so few
 * that a phase of the program can fall between them. */
static const uint64_t least_time_to_scale = 100000000;

static struct snapshot copy_of(const struct snapshot *snapshot, size_t event_count)
{
    const size_t size = event_count * sizeof *snapshot->readings;
    return (struct snapshot){snapshot->time, xmemdup(snapshot->readings, size, size)};
}

/* The last snapshot is always kept, as the start of the next interval. */
static void end_interval(struct measurement *measurement)
{
    if (measurement->snapshot_count) {
        struct snapshot *const last = &measurement->snapshots[measurement->snapshot_count - 1];
        if (measurement->on_interval)
            measurement->on_interval(measurement, last, &measurement->total, measurement->context);
        if (!measurement->keeps_snapshots) {
            free(last->readings);
            *last = copy_of(&measurement->total, measurement->plan.event_count);
            return;
        }
    }
    APPEND(measurement->snapshots, measurement->snapshot_count,
           copy_of(&measurement->total, measurement->plan.event_count));
}

static void follow(struct measurement *measurement, struct counting *counting, int64_t start)
{
    uint64_t period = measurement->interval;
    if (!period && topdown_uses_metrics(measurement->plan.topdown_method))
        period = topdown_read_interval;
    if (measurement->interval)
        end_interval(measurement);
    for (bool ended = false; !ended;) {
        const int64_t deadline =
            period ? start + (int64_t)((measurement->total.time / period + 1) * period) : INT64_MAX;
        ended = child_wait(&measurement->child, deadline);
        measurement->total.time = (uint64_t)(system_clock(CLOCK_MONOTONIC) - start);
        counting_read(counting, measurement->total.readings);
        if (measurement->interval)
            end_interval(measurement);
    }
}

static uint64_t read_timer(const struct measurement *measurement, enum timer timer)
{
    const struct rusage *const usage = &measurement->child.usage;
    const struct timeval time = timer == TIMER_USER ? usage->ru_utime : usage->ru_stime;
    return timer == TIMER_ELAPSED ? measurement->total.time : event_nanoseconds(time);
}

static void complete_total(struct measurement *measurement, size_t index)
{
    struct planned_event *const planned = &measurement->plan.events[index];
    struct reading *const total = &measurement->total.readings[index];
    if (planned->timer) {
        planned->source = SOURCE_TIMER;
        *total = (struct reading){read_timer(measurement, planned->timer), 1, 1};
    } else if (planned->source == SOURCE_NONE &&
               event_from_usage(&planned->event, &measurement->child.usage, &total->count)) {
        planned->source = SOURCE_USAGE;
        total->enabled = total->running = 1;
    }
    /* Over a whole run, no time means that counting never began, as in a set-uid program. */
    if (planned->source == SOURCE_PERF && !total->enabled)
        total->enabled = 1;
}

/* Each warning names the events that it holds for, between these two texts. */
static const char *const cautions[][2] = {
    {"the run is too short to scale well: ",
     " had a counter for less than 0.1 s. Run longer, or count fewer events"},
    {"no counter was ever free for ",
     ". Run longer, count fewer events, or stop the NMI watchdog with `sudo sysctl "
     "kernel.nmi_watchdog=0`; a set-uid program cannot be counted"},
    {"only one type of core counts ",
     ", and scaling assumes that the others behave alike. `taskset` keeps a program on one type"},
    {"only user mode is counted for ",
     ". `sudo sysctl kernel.perf_event_paranoid=1` permits the kernel's share"},
    {"perf events are not permitted for ",
     ", so the kernel's resource usage is shown instead. It has no time series, and leaves out "
     "children that were not waited for"},
};

static bool caution_holds(size_t caution, const struct planned_event *planned, struct reading total)
{
    const bool holds[ARRAY_LENGTH(cautions)] = {
        reading_is_scaled(total) && total.running < least_time_to_scale,
        planned->source == SOURCE_PERF && !total.running,
        planned->one_core_type && reading_is_scaled(total),
        planned->user_mode_only && total.running && !event_is_time(&planned->event),
        planned->source == SOURCE_USAGE,
    };
    return holds[caution] && !planned->is_companion;
}

static void add_cautions(struct measurement *measurement)
{
    for (size_t caution = 0; caution < ARRAY_LENGTH(cautions); caution++) {
        char *names = xstrdup("");
        for (size_t index = 0; index < measurement->plan.event_count; index++) {
            const struct planned_event *const planned = &measurement->plan.events[index];
            if (caution_holds(caution, planned, measurement->total.readings[index]))
                names = reconcat(names, names, *names ? ", " : "", planned->event.name, NULL);
        }
        if (*names)
            warnings_add(&measurement->warnings, "%s%s%s", cautions[caution][0], names,
                         cautions[caution][1]);
        free(names);
    }
}

/* Each event takes a descriptor. The program keeps the limit that it would have had. */
static struct counting open_with_many_descriptors(struct count_plan *plan, pid_t process)
{
    struct rlimit before = {0};
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){before.rlim_max, before.rlim_max});
    const struct counting counting = counting_open(plan, process);
    setrlimit(RLIMIT_NOFILE, &before);
    return counting;
}

bool measurement_run(struct measurement *measurement)
{
    struct count_plan *const plan = &measurement->plan;
    measurement->total.readings = NEW_ARRAY(measurement->total.readings, plan->event_count);
    if (!child_create(&measurement->child, &measurement->request))
        return false;
    struct counting counting = open_with_many_descriptors(plan, measurement->child.process);
    const int64_t start = system_clock(CLOCK_MONOTONIC);
    const bool started = child_release(&measurement->child);
    if (started)
        follow(measurement, &counting, start);
    counting_close(&counting);
    for (size_t index = 0; index < plan->event_count; index++)
        complete_total(measurement, index);
    add_cautions(measurement);
    return started;
}

void measurement_free(struct measurement *measurement)
{
    for (size_t index = 0; index < measurement->snapshot_count; index++)
        free(measurement->snapshots[index].readings);
    free(measurement->snapshots);
    warnings_free(&measurement->warnings);
    free(measurement->total.readings);
    plan_free(&measurement->plan);
}

struct reading *snapshots_difference(const struct count_plan *plan, const struct snapshot *earlier,
                                     const struct snapshot *later)
{
    struct reading *const readings = NEW_ARRAY(readings, plan->event_count);
    for (size_t index = 0; index < plan->event_count; index++)
        readings[index] = reading_between(earlier ? earlier->readings[index] : (struct reading){0},
                                          later->readings[index]);
    return readings;
}

bool measurement_has_count(const struct count_plan *plan, const struct reading *readings,
                           size_t index)
{
    return plan->events[index].source != SOURCE_NONE && reading_is_known(readings[index]);
}

const char *measurement_topdown(const struct count_plan *plan, const struct reading *readings,
                                struct topdown_shares *shares)
{
    if (plan->topdown_method == TOPDOWN_NONE)
        return plan->topdown_reason;
    double counts[TOPDOWN_MAX_EVENTS] = {0};
    for (size_t offset = 0; offset < topdown_event_count(plan->topdown_method); offset++) {
        const size_t index = plan->first_topdown_event + offset;
        if (plan->events[index].source != SOURCE_PERF)
            return plan->events[index].reason;
        if (!reading_is_known(readings[index]))
            return TOPDOWN_DOES_NOT_FIT;
        counts[offset] = (double)reading_scaled(readings[index]);
    }
    return shares_compute(plan->topdown_method, counts, shares) ? NULL : "no slots were counted";
}
