/* Lists of records are flat arrays of numbers, in the order that the scripts read their fields. */
#include "tools/page/charts.h"

#include "tools/analysis/timeline.h"
#include "tools/render/html.h"

enum { FLAME_NODES = 25000 };

/* Charts refer to names by their index in one list. */
struct chart_names {
    json_t *list;
    struct number_map indexes; /* a name's address to its index, plus 1 */
};

static json_t *name_index(struct chart_names *names, const char *name)
{
    struct number_entry *const known = number_map_insert(&names->indexes, (uintptr_t)name);
    if (known->number == 0) {
        json_array_append_new(names->list, html_symbol(name));
        known->number = json_array_size(names->list);
    }
    return json_count(known->number - 1);
}

static void append_counts(json_t *list, const uint64_t *counts, size_t length)
{
    for (size_t index = 0; index < length; index++)
        json_array_append_new(list, json_count(counts[index]));
}

/* Returns whether any nodes were left out. */
static bool add_tree(struct chart_names *names, json_t *list, const struct flame_side sides[SIDES],
                     enum path_direction direction)
{
    const struct flame flame = flame_build(sides, direction, FLAME_NODES);
    bool pruned = false;
    for (const struct flame_node *node = flame.nodes; node < flame.nodes + flame.count; node++) {
        const struct label *const label = &node->label;
        pruned |= node != flame.nodes && !label->name;
        append_counts(list, (uint64_t[]){node->parent, label->kind}, 2);
        json_array_append_new(list, label->name ? name_index(names, label->name) : json_null());
        json_array_append_new(list,
                              label->module ? name_index(names, label->module->name) : json_null());
        for (size_t side = 0; side < SIDES && sides[side].run_count > 0; side++)
            append_counts(list, node->weights[side], WEIGHTS);
    }
    free(flame.nodes);
    return pruned;
}

/* So that a search counts the nodes that were left out too. */
static void add_name_totals(const struct chart_names *names, json_t *list,
                            const struct flame_side sides[SIDES])
{
    struct flame_total *const totals = flame_sum_by_name(sides, &names->indexes);
    for (size_t index = 0; index <= names->indexes.count; index++)
        for (size_t side = 0; side < SIDES && sides[side].run_count > 0; side++)
            append_counts(list, totals[index].weights[side], WEIGHTS);
    free(totals);
}

/* A stack that fills the limit has most likely lost its outer frames. */
static void set_stack_limit(json_t *flame, const struct samples *samples, const struct run *run)
{
    uint64_t limit = 0;
    uint64_t with_stack = 0;
    uint64_t at_limit = 0;
    span_to_number(span_of(run_fact(run, TRACE_FACT_STACK)), &limit);
    for (size_t index = 0; index < samples->count; index++) {
        const struct sample *const sample = samples->items[index];
        const uint64_t calls = sample->stack->depth > 0 ? sample->weights[WEIGHT_CALLS] : 0;
        with_stack += calls;
        at_limit += sample->stack->depth == limit ? calls : 0;
    }
    json_set_count(flame, "stackLimit", limit);
    json_object_set_new(flame, "shareAtLimit",
                        with_stack ? json_real((double)at_limit / (double)with_stack)
                                   : json_null());
}

static void add_flame(json_t *data, struct chart_names *names, struct flame_side sides[SIDES],
                      const struct run *run)
{
    json_t *const flame = json_add_object(data, "flame");
    json_t *const counts = json_add_array(flame, "runCounts");
    for (size_t side = 0; side < SIDES && sides[side].run_count > 0; side++)
        json_array_append_new(counts, json_count(sides[side].run_count));
    json_set_text(flame, "profile", profile_kind_name(sides[SIDE_BASE].samples.profile_kind));
    set_stack_limit(flame, &sides[SIDE_BASE].samples, run);
    bool pruned =
        add_tree(names, json_add_array(flame, "callersFirst"), sides, PATH_FROM_OUTERMOST);
    pruned |= add_tree(names, json_add_array(flame, "calleesFirst"), sides, PATH_FROM_INNERMOST);
    if (pruned)
        add_name_totals(names, json_add_array(flame, "nameTotals"), sides);
    for (size_t side = 0; side < SIDES; side++)
        samples_free(&sides[side].samples);
}

static json_t *level_list(struct chart_names *names, const struct slices *level)
{
    json_t *const list = json_array();
    for (size_t index = 0; index < level->count; index++) {
        const struct slice *const slice = &level->items[index];
        append_counts(list, (uint64_t[]){slice->start, slice->end, slice->count, slice->calls}, 4);
        json_array_append_new(list,
                              slice->name ? name_index(names, slice->name->text) : json_null());
    }
    return list;
}

static void set_thread(struct chart_names *names, json_t *object,
                       const struct thread_timeline *thread)
{
    json_object_set_new(object, "name", html_text(thread_title(thread->row.thread)));
    json_set_count(object, "total", thread->row.tally.count);
    json_set_flag(object, "deeper", thread->deeper);
    json_object_set_new(object, "marks", level_list(names, &thread->levels[0]));
    json_t *const levels = json_add_array(object, "levels");
    for (size_t depth = 1; depth <= TIMELINE_DEPTH && thread->levels[depth].count > 0; depth++)
        json_array_append_new(levels, level_list(names, &thread->levels[depth]));
    json_set_flag(object, "heapExact", thread->process_heap->peak_exact);
    const struct moment *const moment = &thread->process_heap->peak;
    if (moment->thread == thread->row.thread) {
        json_t *const peak = json_add_object(object, "peak");
        json_set_count(peak, "bytes", thread->process_heap->use.peak_bytes);
        json_set_count(peak, "position", moment->position);
        json_object_set_new(peak, "region",
                            moment->region ? name_index(names, moment->region->text) : json_null());
    }
    json_t *const heap = json_add_array(object, "heap");
    for (size_t index = 0; index < thread->heap_count; index++) {
        const struct heap_point *const point = &thread->heap[index];
        append_counts(
            heap,
            (uint64_t[]){point->start, point->end, point->lowest, point->highest, point->latest},
            5);
    }
}

static void add_timeline(json_t *data, struct chart_names *names, const struct totals *totals)
{
    struct timeline *const timeline = timeline_build(totals);
    json_t *const object = json_add_object(data, "timeline");
    json_set_count(object, "threadsInAll", totals->thread_count);
    json_t *const threads = json_add_array(object, "threads");
    for (size_t index = 0; index < timeline->count; index++) {
        const struct thread_timeline *const thread = &timeline->threads[index];
        json_t *const item = json_append_object(threads);
        set_thread(names, item, thread);
        json_set_flag(item, "hasRunPeak", thread->row.thread == totals->heap.peak.thread);
    }
    timeline_free(timeline);
}

void charts_add_run(json_t *data, const struct totals *totals)
{
    struct chart_names names = {json_add_array(data, "names")};
    struct flame_side sides[SIDES] = {
        {samples_of(totals->run, totals->filter, &totals->profile), 1}};
    add_flame(data, &names, sides, totals->run);
    add_timeline(data, &names, totals);
    number_map_free(&names.indexes);
}

void charts_add_diff(json_t *data, const struct diff *diff)
{
    struct chart_names names = {json_add_array(data, "names")};
    struct flame_side sides[SIDES] = {0};
    for (enum side side = SIDE_BASE; side < SIDES; side++) {
        const struct summary *const summary = &diff->sides[side];
        sides[side] = (struct flame_side){
            {diff->profile.kind, profile_diff_names(&diff->profile, side)}, summary->run_count};
        for (size_t index = 0; index < summary->run_count; index++)
            samples_add_run(&sides[side].samples, summary->runs[index], summary->first->filter);
    }
    add_flame(data, &names, sides, diff->sides[SIDE_BASE].runs[0]);
    number_map_free(&names.indexes);
}

/* Noise is half the spread. Up to ±2 each value has a bar; above, a bar ends at twice the last.
 * Empty ones are left out. */
void charts_add_histogram(json_t *data, const struct alignment *alignment)
{
    json_t *const histogram = json_add_object(data, "histogram");
    json_set_count(histogram, "notLinedUp", alignment->intervals - alignment->lined_up);
    json_t *const bars = json_add_array(histogram, "bars");
    size_t bin = 0;
    for (struct range bar = {0, 0}; bin < alignment->bin_count;) {
        uint64_t intervals = 0;
        for (; bin < alignment->bin_count && alignment->histogram[bin].spread <= bar.max; bin++)
            intervals += alignment->histogram[bin].intervals;
        if (intervals > 0)
            json_array_append_new(bars, json_pack("[ooo]", json_count(bar.min), json_count(bar.max),
                                                  json_count(intervals)));
        const uint64_t doubled = bar.max > UINT64_MAX / 2 ? UINT64_MAX : 2 * bar.max;
        bar = (struct range){bar.max + 1, bar.max < 4 ? bar.max + 1 : doubled};
    }
}
