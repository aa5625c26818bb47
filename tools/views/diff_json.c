#include "tools/views/diff.h"

#include "tools/views/json_parts.h"

static void set_sides(json_t *object, const struct change *change, enum measure measure)
{
    json_set_count(object, "base", change_value(change, SIDE_BASE, measure));
    json_set_count(object, "new", change_value(change, SIDE_NEW, measure));
}

static void set_change(json_t *object, const struct change *change)
{
    static const char *const statuses[] = {
        [CHANGE_NONE] = "same",     [CHANGE_WITHIN_NOISE] = "noise", [CHANGE_GREW] = "grew",
        [CHANGE_SHRANK] = "shrank", [CHANGE_ADDED] = "added",        [CHANGE_REMOVED] = "removed"};
    set_sides(object, change, MEASURE_COUNT);
    json_set_text(object, "status", statuses[change->status]);
    json_set_range(object, "base_range", change->ranges[SIDE_BASE][MEASURE_COUNT]);
    json_set_range(object, "new_range", change->ranges[SIDE_NEW][MEASURE_COUNT]);
}

static void add_changes(json_t *items, struct changes changes, bool are_regions)
{
    for (size_t index = 0; index < changes.count; index++) {
        const struct change *const change = &changes.items[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, are_regions ? "name" : "function", change->name);
        set_change(item, change);
        if (are_regions)
            set_sides(json_add_object(item, "self"), change, MEASURE_SELF);
        set_sides(json_add_object(item, "calls"), change, MEASURE_CALLS);
        set_sides(json_add_object(item, "bytes"), change, MEASURE_BYTES);
    }
}

static json_t *gate_object(const struct diff *diff, const struct gate *gate)
{
    static const char *const verdicts[] = {
        [VERDICT_PASSED] = "passed", [VERDICT_FAILED] = "failed", [VERDICT_REFUSED] = "refused"};
    json_t *const object = json_object();
    json_set_text(object, "verdict", verdicts[gate->verdict]);
    json_set_text(object, "refusal", gate->refusal);
    json_t *const items = json_add_array(object, "breaches");
    for (size_t index = 0; index < gate->breach_count; index++) {
        const struct breach *const breach = &gate->breaches[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, "region", breach->change == &diff->total ? NULL : breach->change->name);
        set_sides(item, breach->change, MEASURE_COUNT);
        json_set_text(item, "limit", breach->limit->text);
    }
    return object;
}

void diff_print_json(const struct diff *diff, const struct gate *gate, FILE *stream)
{
    const struct summary *const base = &diff->sides[SIDE_BASE];
    const struct summary *const new = &diff->sides[SIDE_NEW];
    json_t *const document = json_document();
    json_set_counter(document, base->runs[0], base->exact && new->exact,
                     base->complete && new->complete);
    json_t *const runs = json_add_object(document, "runs");
    json_set_count(runs, "base", base->run_count);
    json_set_count(runs, "new", new->run_count);
    set_change(json_add_object(document, "total"), &diff->total);
    json_object_set_new(document, "gate",
                        gate->limit_count ? gate_object(diff, gate) : json_null());
    json_set_texts(document, "warnings", &diff->warnings);
    add_changes(json_add_array(document, "regions"), diff->regions, true);
    add_changes(json_add_array(document, "allocator"), diff->allocator, false);
    add_changes(json_add_array(document, "sites"), diff->callers, false);
    json_print(document, stream);
}
