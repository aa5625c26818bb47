#include "tools/views/aggregate.h"

#include "tools/views/json_parts.h"

static void set_place(json_t *object, const struct interval_place *place, struct number_map *frames)
{
    json_set_text(object, "thread", place->thread->id);
    json_set_count(object, "interval", place->interval);
    json_set_text(object, "region", place->region ? place->region->text : NULL);
    json_set_text(object, "where", aggregate_place_text(place));
    json_object_set_new(object, "stack", json_stack(place->stack, frames));
}

static json_t *difference_object(const struct difference *difference, struct number_map *frames)
{
    static const char *const kinds[] = {[DIFFERENCE_THREADS] = "threads",
                                        [DIFFERENCE_CALLS] = "calls",
                                        [DIFFERENCE_SIZES] = "sizes",
                                        [DIFFERENCE_COUNT] = "count",
                                        [DIFFERENCE_ADDRESSES] = "addresses"};
    json_t *const object = json_object();
    json_set_text(object, "kind", kinds[difference->kind]);
    json_set_text(object, "text", aggregate_difference_text(difference));
    json_t *const runs = json_add_array(object, "runs");
    json_t *const values = json_add_array(object, "values");
    for (size_t index = 0; index < ARRAY_LENGTH(difference->runs); index++) {
        json_array_append_new(runs, json_count(difference->runs[index] + 1));
        if (difference->kind > DIFFERENCE_CALLS)
            json_array_append_new(values, json_count(difference->values[index]));
    }
    set_place(object, &difference->place, frames);
    return object;
}

/* The thread's earliest difference, with the first of each other kind in `later`; or null. */
static json_t *divergence(const struct aligned_thread *thread, struct number_map *frames)
{
    const struct difference *differences[DIFFERENCE_KINDS];
    const size_t count = thread ? alignment_differences(thread, differences) : 0;
    if (count == 0)
        return json_null();
    json_t *const object = difference_object(differences[0], frames);
    json_t *const later = json_add_array(object, "later");
    for (size_t index = 1; index < count; index++)
        json_array_append_new(later, difference_object(differences[index], frames));
    return object;
}

static void add_threads(json_t *document, const struct alignment *alignment,
                        struct number_map *frames)
{
    json_t *const items = json_add_array(document, "threads");
    for (size_t index = 0; index < alignment->thread_count; index++) {
        const struct aligned_thread *const thread = &alignment->threads[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, "id", thread->thread->id);
        json_set_text(item, "process", thread->thread->image->id);
        json_set_text(item, "program", image_fact(thread->thread->image, TRACE_FACT_PROGRAM));
        json_set_text(item, "name", thread->thread->name);
        json_set_flag(item, "aligned", thread->aligned);
        json_set_count(item, "intervals", thread->intervals);
        json_set_count(item, "exact_intervals", thread->exact_intervals);
        json_set_range(item, "total", thread->total);
        json_object_set_new(item, "first_divergence", divergence(thread, frames));
    }
}

static void add_regions(json_t *document, const struct aggregate *aggregate)
{
    json_t *const items = json_add_array(document, "regions");
    for (size_t index = 0; index < aggregate->region_count; index++) {
        const struct summary_row *const row = aggregate->regions[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, "name", row->name);
        json_set_range(item, "calls", row->ranges[MEASURE_CALLS]);
        json_set_range(item, "self", row->ranges[MEASURE_SELF]);
        json_set_range(item, "total", row->ranges[MEASURE_COUNT]);
    }
}

static void add_noise(json_t *document, const struct alignment *alignment,
                      struct number_map *frames)
{
    json_t *const bins = json_add_array(document, "histogram");
    for (size_t index = 0; index < alignment->bin_count; index++) {
        json_t *const bin = json_append_object(bins);
        json_set_count(bin, "spread", alignment->histogram[index].spread);
        json_set_count(bin, "intervals", alignment->histogram[index].intervals);
    }
    json_t *const items = json_add_array(document, "noisiest");
    for (size_t index = 0; index < alignment->noisy_count; index++) {
        json_t *const item = json_append_object(items);
        json_set_range(item, "count", alignment->noisiest[index].count);
        set_place(item, &alignment->noisiest[index].place, frames);
    }
}

static void add_changes(json_t *document, const struct condition_changes *changes)
{
    json_t *const items = json_add_array(document, "differences");
    for (size_t index = 0; index < changes->count; index++) {
        const struct condition_change *const change = &changes->items[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, "what", change->key);
        json_set_text(item, "process", change->image->id);
        json_set_text(item, "first", change->values[0]);
        json_set_text(item, "other", change->values[1]);
        json_set_count(item, "other_run", change->other_run + 1);
    }
}

void aggregate_print_json(const struct aggregate *aggregate, FILE *stream)
{
    const struct summary *const summary = &aggregate->summary;
    const struct alignment *const alignment = &aggregate->alignment;
    struct number_map frames = {0};
    json_t *const document = json_document();
    json_set_count(document, "runs", summary->run_count);
    json_set_counter(document, summary->runs[0], summary->exact, summary->complete);
    json_set_flag(document, "aligned", alignment->aligned);
    json_set_flag(document, "noiseless", aggregate->noiseless);
    json_set_count(document, "intervals", alignment->intervals);
    json_set_count(document, "exact_intervals", alignment->exact_intervals);
    json_set_range(document, "total", summary->total);
    json_object_set_new(document, "first_divergence",
                        divergence(alignment_worst_thread(alignment), &frames));
    add_changes(document, &aggregate->changes);
    json_set_texts(document, "suggestions", &aggregate->suggestions);
    json_t *const paths = json_add_array(document, "paths");
    for (size_t index = 0; index < summary->run_count; index++)
        json_array_append_new(paths, json_text(summary->runs[index]->path));
    add_regions(document, aggregate);
    add_threads(document, alignment, &frames);
    add_noise(document, alignment, &frames);
    json_set_warnings(document, &summary->warnings, summary->runs[0]->catalog);
    json_frames_free(&frames);
    json_print(document, stream);
}
