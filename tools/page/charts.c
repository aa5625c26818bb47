/* The data of the flame graph and the timeline. Lists of records are flat arrays of numbers, with
 * the fields in the order that flame_tree.js and timeline.js read them. */
#include "tools/page/page.h"

#include "tools/analysis/timeline.h"
#include "tools/views/text.h"

enum { FLAME_NODES = 25000 };

static void append_counts(json_t *list, const uint64_t *counts, size_t length)
{
    for (size_t index = 0; index < length; index++)
        json_array_append_new(list, json_count(counts[index]));
}

static void add_tree(struct page *page, json_t *list, const struct flame_side sides[SIDES],
                     enum path_direction direction)
{
    const struct flame flame = flame_build(sides, direction, FLAME_NODES);
    for (const struct flame_node *node = flame.nodes; node < flame.nodes + flame.count; node++) {
        const struct label *const label = &node->label;
        append_counts(list, (uint64_t[]){node->parent, label->kind}, 2);
        json_array_append_new(list, label->name ? page_name(page, label->name) : json_null());
        json_array_append_new(list, label->frame ? page_name(page, label->frame->key.module->name)
                                                 : json_null());
        for (size_t side = 0; side < SIDES && sides[side].run_count > 0; side++)
            append_counts(list, node->weights[side], WEIGHTS);
    }
    free(flame.nodes);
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
    json_object_set_new(flame, "shareAtLimit", page_share((double)at_limit, with_stack));
}

void page_add_flame(struct page *page, const struct run *const *const runs[SIDES],
                    const size_t run_counts[SIDES], struct filter filter)
{
    json_t *const flame = json_add_object(page->data, "flame");
    json_t *const counts = json_add_array(flame, "runCounts");
    struct flame_side sides[SIDES] = {0};
    for (size_t side = 0; side < SIDES && run_counts[side] > 0; side++) {
        sides[side].run_count = run_counts[side];
        json_array_append_new(counts, json_count(run_counts[side]));
        for (size_t index = 0; index < run_counts[side]; index++)
            samples_add_run(&sides[side].samples, runs[side][index], filter);
    }
    set_stack_limit(flame, &sides[SIDE_BASE].samples, runs[SIDE_BASE][0]);
    add_tree(page, json_add_array(flame, "callersFirst"), sides, PATH_FROM_OUTERMOST);
    add_tree(page, json_add_array(flame, "calleesFirst"), sides, PATH_FROM_INNERMOST);
    for (size_t side = 0; side < SIDES; side++)
        samples_free(&sides[side].samples);
}

static json_t *level_list(struct page *page, const struct stretches *level)
{
    json_t *const list = json_array();
    for (size_t index = 0; index < level->count; index++) {
        const struct stretch *const stretch = &level->items[index];
        append_counts(
            list, (uint64_t[]){stretch->start, stretch->end, stretch->count, stretch->calls}, 4);
        json_array_append_new(list,
                              stretch->name ? page_name(page, stretch->name->text) : json_null());
    }
    return list;
}

static bool heap_is_exact(const struct totals *totals, const struct image *image)
{
    for (size_t index = 0; index < totals->process_count; index++)
        if (totals->processes[index].image == image)
            return totals->processes[index].peak_exact;
    return false;
}

static void set_thread(struct page *page, json_t *object, const struct thread_timeline *thread)
{
    json_object_set_new(object, "name", page_text(text_thread(thread->row->thread)));
    json_set_count(object, "total", thread->row->tally.count);
    json_set_flag(object, "deeper", thread->deeper);
    json_object_set_new(object, "marks", level_list(page, &thread->levels[0]));
    json_t *const levels = json_add_array(object, "levels");
    for (size_t depth = 1; depth <= TIMELINE_DEPTH && thread->levels[depth].count > 0; depth++)
        json_array_append_new(levels, level_list(page, &thread->levels[depth]));
    json_set_count(object, "heapGrain", thread->heap_grain);
    json_t *const heap = json_add_array(object, "heap");
    for (size_t index = 0; index < thread->heap_count; index++) {
        const struct heap_point *const point = &thread->heap[index];
        append_counts(heap,
                      (uint64_t[]){point->start, point->lowest, point->highest, point->latest}, 4);
    }
}

void page_add_timeline(struct page *page, const struct totals *totals)
{
    struct timeline *const timeline = timeline_build(totals);
    json_t *const object = json_add_object(page->data, "timeline");
    json_set_count(object, "threadsInAll", totals->thread_count);
    json_t *const threads = json_add_array(object, "threads");
    for (size_t index = 0; index < timeline->count; index++) {
        const struct thread_timeline *const thread = &timeline->threads[index];
        json_t *const item = json_append_object(threads);
        set_thread(page, item, thread);
        json_set_flag(item, "heapExact", heap_is_exact(totals, thread->row->thread->image));
    }
    timeline_free(timeline);
}
