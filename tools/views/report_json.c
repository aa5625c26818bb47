#include "tools/views/report.h"

#include "tools/analysis/ending.h"
#include "tools/base/message.h"
#include "tools/reader/trace/identity.h"

static void set_cost(json_t *object, struct cost cost)
{
    json_set_count(object, "calls", cost.calls);
    json_set_count(object, "bytes", cost.bytes);
    json_set_count(object, "count", cost.count);
}

void json_set_tally(json_t *object, const struct tally *tally)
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

static void add_facts(json_t *data, const struct image *image)
{
    json_t *const arguments = json_add_array(data, "command");
    json_t *const facts = json_add_object(data, "facts");
    for (size_t index = 0; index < image->fact_count; index++) {
        const struct fact *const fact = &image->facts[index];
        if (strcmp(fact->key, TRACE_FACT_ARGUMENT) == 0)
            json_array_append_new(arguments, json_text(fact->value));
        else if (strcmp(fact->key, TRACE_FACT_EVENT) != 0)
            json_set_text(facts, fact->key, fact->value);
    }
}

static void add_sites(json_t *data, const struct totals *totals)
{
    json_t *const items = json_add_array(data, "sites");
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

static void add_processes(json_t *data, const struct totals *totals)
{
    json_t *const items = json_add_array(data, "processes");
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
        json_set_tally(item, &row->tally);
        set_heap(item, row->unfreed, row->peak_bytes, row->peak_exact);
    }
}

void report_json_add_totals(json_t *data, const struct totals *totals)
{
    json_set_tally(data, &totals->total);
    json_set_count(data, "intervals", totals->intervals);
    json_set_count(data, "interrupts", totals->interrupts);
    set_heap(data, totals->unfreed, totals->peak_bytes, totals->peak_exact);
    json_add_array(data, "warnings"); /* holds their place near the top */
    add_facts(data, totals->run->images[0]);
}

void report_json_add_details(json_t *data, const struct totals *totals)
{
    add_processes(data, totals);
    add_sites(data, totals);
}
