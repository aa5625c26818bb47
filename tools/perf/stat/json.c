#include "tools/perf/stat/output.h"

#include "tools/base/memory.h"
#include "tools/perf/measure/ratios.h"
#include "tools/perf/stat/shares_json.h"

static void set_seconds(json_t *object, const char *key, uint64_t nanoseconds)
{
    json_object_set_new(object, key, json_real((double)nanoseconds / 1e9));
}

static void set_counts(json_t *object, const struct count_plan *plan,
                       const struct reading *readings, size_t index)
{
    const struct reading reading = readings[index];
    const bool supported = plan->events[index].source != SOURCE_NONE;
    const bool known = measurement_has_count(plan, readings, index);
    json_set_text(object, "name", plan->events[index].event.name);
    json_set_flag(object, "supported", supported);
    json_object_set_new(object, "count", known ? json_count(reading.count) : json_null());
    json_object_set_new(object, "scaled",
                        known ? json_count(reading_scaled(reading)) : json_null());
    json_object_set_new(object, "share",
                        supported ? json_real(reading_share(reading)) : json_null());
}

static void add_ratio(json_t *array, const struct planned_event *planned, const struct ratio *ratio)
{
    json_t *const object = json_append_object(array);
    json_set_text(object, "event", planned->event.name);
    json_set_text(object, "name", ratio->name);
    json_object_set_new(object, "value", json_real(ratio->value));
    json_set_flag(object, "together", ratio->together);
}

static void set_derived(json_t *parent, const struct count_plan *plan,
                        const struct reading *readings)
{
    json_t *const ratios = json_add_array(parent, "ratios");
    for (size_t index = 0; index < plan->event_count; index++) {
        struct ratio ratio;
        if (ratios_own(plan, readings, index, &ratio))
            add_ratio(ratios, &plan->events[index], &ratio);
        if (ratios_per_thousand_instructions(plan, readings, index, &ratio))
            add_ratio(ratios, &plan->events[index], &ratio);
    }
    if (!plan->wants_topdown)
        return;
    struct topdown_shares shares;
    const char *const failure = measurement_topdown(plan, readings, &shares);
    json_t *const topdown = json_add_object(parent, "topdown");
    json_set_flag(topdown, "supported", !failure);
    json_set_text(topdown, "reason", failure);
    if (!failure)
        shares_to_json(topdown, plan->topdown_method, &shares);
}

static void add_total(json_t *events, const struct measurement *measurement, size_t index)
{
    static const char *const sources[] = {[SOURCE_PERF] = "perf",
                                          [SOURCE_USAGE] = "rusage",
                                          [SOURCE_TRANSLATOR] = "translator",
                                          [SOURCE_TIMER] = "timer"};
    const struct planned_event *const planned = &measurement->plan.events[index];
    json_t *const object = json_append_object(events);
    set_counts(object, &measurement->plan, measurement->total.readings, index);
    json_set_text(object, "unit", event_is_time(&planned->event) ? "nanoseconds" : "events");
    json_set_text(object, "source", sources[planned->source]);
    json_set_flag(object, "user_mode_only",
                  planned->event.flags & PERF_EXCLUDE_KERNEL && !event_is_time(&planned->event));
    json_set_flag(object, "includes_translator",
                  measurement->includes_translator && planned->source != SOURCE_TRANSLATOR);
    json_set_text(object, "reason", planned->source == SOURCE_NONE ? planned->reason : NULL);
}

static void add_interval(json_t *intervals, const struct count_plan *plan,
                         const struct snapshot *earlier, const struct snapshot *later)
{
    struct reading *const readings = snapshots_difference(plan, earlier, later);
    json_t *const interval = json_append_object(intervals);
    set_seconds(interval, "time", later->time);
    json_t *const events = json_add_array(interval, "events");
    for (size_t index = 0; index < plan->event_count; index++)
        if (plan_is_in_series(plan, index))
            set_counts(json_append_object(events), plan, readings, index);
    set_derived(interval, plan, readings);
    free(readings);
}

void stat_print_json(const struct measurement *measurement, FILE *stream)
{
    const struct count_plan *const plan = &measurement->plan;
    json_t *const document = json_document();
    json_t *const command = json_add_array(document, "command");
    for (char *const *word = measurement->request.words; *word; word++)
        json_array_append_new(command, json_text(*word));
    json_set_count(document, "status", (uint64_t)measurement->child.outcome.status);
    set_seconds(document, "elapsed", measurement->total.time);

    json_t *const events = json_add_array(document, "events");
    for (size_t index = 0; index < plan->event_count; index++)
        if (!plan->events[index].is_companion)
            add_total(events, measurement, index);
    set_derived(document, plan, measurement->total.readings);

    json_t *const warnings = json_add_array(document, "warnings");
    for (size_t index = 0; index < measurement->warnings.count; index++)
        json_array_append_new(warnings, json_text(measurement->warnings.texts[index]));
    if (measurement->interval) {
        json_t *const intervals = json_add_array(document, "intervals");
        for (size_t index = 1; index < measurement->snapshot_count; index++)
            add_interval(intervals, plan, &measurement->snapshots[index - 1],
                         &measurement->snapshots[index]);
    }
    json_print(document, stream);
}
