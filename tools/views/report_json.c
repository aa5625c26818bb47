#include "tools/views/report.h"

#include "tools/analysis/ending.h"
#include "tools/base/message.h"
#include "tools/reader/trace/identity.h"
#include "tools/views/json_parts.h"
#include "tools/views/region_events.h"

static void set_cost(json_t *object, struct cost cost)
{
    json_set_count(object, "calls", cost.calls);
    json_set_count(object, "bytes", cost.bytes);
    json_set_count(object, "count", cost.count);
}

static void set_tally(json_t *object, const struct tally *tally)
{
    json_set_count(object, "total", tally->count);
    json_set_count(object, "flagged_intervals", tally->flagged_intervals);
    set_cost(json_add_object(object, "in_allocator"), tally->allocator);
}

static void set_unfreed(json_t *object, struct unfreed unfreed)
{
    json_set_count(object, "unfreed_blocks", unfreed.blocks);
    json_set_count(object, "unfreed_bytes", unfreed.bytes);
}

static void set_heap(json_t *object, struct unfreed unfreed, uint64_t peak_bytes, bool peak_exact)
{
    json_t *const heap = json_add_object(object, "heap");
    set_unfreed(heap, unfreed);
    json_set_count(heap, "peak_bytes", peak_bytes);
    json_set_flag(heap, "peak_exact", peak_exact);
}

static void add_facts(json_t *document, const struct image *image)
{
    json_t *const arguments = json_add_array(document, "command");
    json_t *const facts = json_add_object(document, "facts");
    for (size_t index = 0; index < image->fact_count; index++) {
        const struct fact *const fact = &image->facts[index];
        if (strcmp(fact->key, TRACE_FACT_ARGUMENT) == 0)
            json_array_append_new(arguments, json_text(fact->value));
        else if (strcmp(fact->key, TRACE_FACT_EVENT) != 0)
            json_set_text(facts, fact->key, fact->value);
    }
}

static void add_allocator(json_t *document, const struct totals *totals)
{
    json_t *const items = json_add_array(document, "allocator");
    for (size_t index = 0; index < totals->allocator_count; index++) {
        json_t *const item = json_append_object(items);
        json_set_text(item, "function", totals->allocator[index].function->text);
        set_cost(item, totals->allocator[index].cost);
        json_set_count(item, "failed_calls", totals->allocator[index].failed_calls);
    }
}

static void add_sites(json_t *document, const struct totals *totals)
{
    json_t *const items = json_add_array(document, "sites");
    struct number_map frames = {0};
    for (size_t index = 0; index < totals->site_count; index++) {
        const struct site *const site = totals->sites[index];
        json_t *const item = json_append_object(items);
        progress_show("Finding names", index, totals->site_count);
        json_set_text(item, "allocator", site->function->text);
        set_cost(item, site->cost);
        json_set_count(item, "release_count", site->release_count);
        set_unfreed(item, site->unfreed);
        json_object_set_new(item, "stack", json_stack(site->stack, &frames));
    }
    json_frames_free(&frames);
}

static void add_regions(json_t *document, const struct totals *totals)
{
    json_t *const items = json_add_array(document, "regions");
    const struct event_columns columns = event_columns_of(totals->run);
    for (size_t index = 0; index < totals->region_count; index++) {
        const struct region *const region = totals->regions[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, "name", region->name->text);
        json_set_count(item, "calls", region->calls);
        json_set_count(item, "self", region->self);
        set_tally(item, &region->total);
        json_set_count(item, "left_open", region->left_open);
        region_events_to_json(item, &columns, region);
    }
}

static void add_marks(json_t *document, const struct totals *totals)
{
    json_t *const items = json_add_array(document, "marks");
    for (size_t index = 0; index < totals->mark_count; index++) {
        json_t *const item = json_append_object(items);
        json_set_text(item, "name", totals->marks[index]->name->text);
        json_set_count(item, "calls", totals->marks[index]->marks);
    }
}

static void add_random(json_t *document, const struct totals *totals)
{
    json_t *const items = json_add_array(document, "random");
    for (size_t index = 0; index < totals->random_count; index++) {
        const struct random_row *const row = totals->random[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, "source", row->source->text);
        json_set_text(item, "module", row->module->name);
        set_cost(item, row->cost);
        json_set_flag(item, "defused", row->defused);
    }
}

static void add_processes(json_t *document, const struct totals *totals)
{
    json_t *const items = json_add_array(document, "processes");
    for (size_t index = 0; index < totals->process_count; index++) {
        const struct process_row *const row = &totals->processes[index];
        const struct image *const image = row->image;
        json_t *const item = json_append_object(items);
        json_set_text(item, "id", image->id);
        json_set_text(item, "origin", identity_origin_name(image->header.identity.origin));
        json_set_count(item, "pid", image->header.pid);
        json_set_text(item, "program", image_fact(image, TRACE_FACT_PROGRAM));
        json_set_text(item, "ending", ending_name(image));
        json_object_set_new(item, "status",
                            ending_has_status(image) ? json_count(image->header.exit_status & 0xff)
                                                     : json_null());
        set_tally(item, &row->tally);
        set_heap(item, row->unfreed, row->peak_bytes, row->peak_exact);
    }
}

static void add_threads(json_t *document, const struct totals *totals)
{
    json_t *const items = json_add_array(document, "threads");
    for (size_t index = 0; index < totals->thread_count; index++) {
        const struct thread_row *const row = &totals->threads[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, "id", row->thread->id);
        json_set_text(item, "process", row->thread->image->id);
        json_set_text(item, "name", row->thread->name);
        json_set_text(item, "origin", identity_origin_name(row->thread->identity.origin));
        json_set_flag(item, "cut_off", row->cut_off);
        json_set_count(item, "intervals", row->intervals);
        json_set_count(item, "interrupts", row->interrupts);
        set_tally(item, &row->tally);
    }
}

void report_print_json(const struct totals *totals, FILE *stream)
{
    const struct run *const run = totals->run;
    json_t *const document = json_document();
    json_set_counter(document, run, totals->exact, totals->complete);
    set_tally(document, &totals->total);
    json_set_count(document, "intervals", totals->intervals);
    json_set_count(document, "interrupts", totals->interrupts);
    set_heap(document, totals->unfreed, totals->peak_bytes, totals->peak_exact);
    json_add_array(document, "warnings"); /* holds their place near the top */
    add_facts(document, run->images[0]);
    add_regions(document, totals);
    add_marks(document, totals);
    add_allocator(document, totals);
    add_random(document, totals);
    add_processes(document, totals);
    add_threads(document, totals);
    add_sites(document, totals);
    json_set_warnings(document, &totals->warnings, run->catalog);
    json_print(document, stream);
}
