#include "tools/perf/stat/output.h"

#include "tools/perf/measure/ratios.h"
#include "tools/views/topdown_json.h"

static void add_ratio(json_t *array, const struct planned_event *planned, const struct ratio *ratio)
{
    json_t *const object = json_append_object(array);
    json_set_text(object, "event", planned->event.name);
    json_set_text(object, "name", ratio->name);
    json_object_set_new(object, "value", json_real(ratio->value));
    json_set_flag(object, "together", ratio->together);
}

static void set_figures(json_t *parent, const struct measurement *measurement,
                        const struct snapshot *earlier, const struct snapshot *later)
{
    const struct count_plan *const plan = &measurement->plan;
    struct reading *const readings = snapshots_difference(plan, earlier, later);
    json_object_set_new(parent, earlier ? "time" : "elapsed", json_real((double)later->time / 1e9));
    stat_add_counts(&(struct document){OUTPUT_JSON, .data = parent}, measurement, earlier, later);
    json_t *const ratios = json_add_array(parent, "ratios");
    for (size_t index = 0; index < plan->event_count; index++) {
        struct ratio ratio;
        if (ratios_own(plan, readings, index, &ratio))
            add_ratio(ratios, &plan->events[index], &ratio);
        if (ratios_per_thousand_instructions(plan, readings, index, &ratio))
            add_ratio(ratios, &plan->events[index], &ratio);
    }
    struct topdown_shares shares;
    const char *const failure = measurement_topdown(plan, readings, &shares);
    free(readings);
    if (!plan->wants_topdown)
        return;
    json_t *const topdown = json_add_object(parent, "topdown");
    json_set_flag(topdown, "supported", !failure);
    json_set_text(topdown, "reason", failure);
    if (!failure)
        shares_to_json(topdown, plan->topdown_method, &shares);
}

void stat_print_json(const struct measurement *measurement, FILE *stream)
{
    json_t *const document = json_document();
    json_t *const command = json_add_array(document, "command");
    for (char *const *word = measurement->request.words; *word; word++)
        json_array_append_new(command, json_text(*word));
    json_set_count(document, "status", (uint64_t)measurement->child.outcome.status);
    set_figures(document, measurement, NULL, &measurement->total);
    json_set_texts(document, "warnings", &measurement->warnings);
    if (measurement->interval) {
        json_t *const intervals = json_add_array(document, "intervals");
        for (size_t index = 1; measurement->snapshots && index < measurement->snapshot_count;
             index++)
            set_figures(json_append_object(intervals), measurement,
                        &measurement->snapshots[index - 1], &measurement->snapshots[index]);
    }
    json_print(document, stream);
}
