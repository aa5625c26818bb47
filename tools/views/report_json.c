#include "tools/views/report.h"

#include "tools/analysis/ending.h"
#include "tools/base/message.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/reader/trace/identity.h"
#include "tools/views/report_evidence.h"
#include "tools/views/report_heap.h"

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

static void add_facts(json_t *data, const struct image *image)
{
    json_t *const arguments = json_add_array(data, "command");
    json_t *const variables = json_add_array(data, "variables");
    json_t *const facts = json_add_object(data, "facts");
    for (size_t index = 0; index < image->fact_count; index++) {
        const struct fact *const fact = &image->facts[index];
        if (strcmp(fact->key, TRACE_FACT_ARGUMENT) == 0)
            json_array_append_new(arguments, json_text(fact->value));
        else if (strcmp(fact->key, TRACE_FACT_VARIABLE) == 0)
            json_array_append_new(variables, json_text(fact->value));
        else if (strcmp(fact->key, TRACE_FACT_EVENT) != 0)
            json_set_text(facts, fact->key, fact->value);
    }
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
        json_set_heap(item, &row->heap);
    }
}

void report_json_add_totals(json_t *data, const struct totals *totals)
{
    json_set_tally(data, &totals->total);
    json_set_count(data, "intervals", totals->intervals);
    json_set_count(data, "interrupts", totals->interrupts);
    json_set_heap(data, &totals->heap);
    json_add_array(data, "warnings"); /* holds their place near the top */
    add_facts(data, totals->run->images[0]);
}

void report_json_add_details(json_t *data, const struct totals *totals)
{
    report_json_add_evidence(data, totals);
    add_processes(data, totals);
    /* The sites are printed after the warnings, to which finding their names may add. */
    for (size_t index = 0; index < totals->site_count; index++) {
        const struct stack *const stack = totals->sites[index]->stack;
        progress_show("Finding names", index, totals->site_count);
        for (uint32_t depth = 0; depth < stack->depth; depth++)
            frame_locations(stack->frames[depth]);
    }
}

/* Each frame is rendered once, as the text that stands for it in a stack. */
struct frame_texts {
    struct number_map by_frame;
    json_t *shared; /* the document's `frames`, if stacks hold indexes into it; else NULL */
};

static const char *frame_text(struct frame_texts *texts, struct frame *frame)
{
    struct number_entry *const known = number_map_insert(&texts->by_frame, (uintptr_t)frame);
    if (known->pointer)
        return known->pointer;
    json_t *const items = json_frame(frame);
    for (size_t index = 0; texts->shared && index < json_array_size(items); index++) {
        json_array_append(texts->shared, json_array_get(items, index));
        json_array_set_new(items, index, json_count(json_array_size(texts->shared) - 1));
    }
    known->pointer =
        pool_keep(&frame->key.module->catalog->pool, json_dumps(items, JSON_COMPACT | JSON_EMBED));
    json_decref(items);
    return known->pointer;
}

static void print_site(FILE *stream, const struct site *site, struct frame_texts *texts)
{
    json_t *const item = json_object();
    json_set_text(item, "allocator", site->function->text);
    set_cost(item, site->cost);
    json_set_count(item, "release_count", site->blocks.use.release_count);
    json_set_heap_use(item, &site->blocks.use);
    char *const members = json_dumps(item, JSON_COMPACT | JSON_EMBED);
    fprintf(stream, "    {%s,\"%s\":[", members, texts->shared ? "frames" : "stack");
    for (uint32_t depth = 0; depth < site->stack->depth; depth++) {
        if (depth > 0)
            fputc_unlocked(',', stream);
        fputs_unlocked(frame_text(texts, site->stack->frames[depth]), stream);
    }
    fputs("]}", stream);
    free(members);
    json_decref(item);
}

void report_json_print_sites(FILE *stream, const void *subject)
{
    const struct report *const report = subject;
    const struct totals *const totals = report->totals;
    struct frame_texts texts = {.shared = report->shared_frames ? json_array() : NULL};
    fputs("  \"sites\": [", stream);
    for (size_t index = 0; index < totals->site_count && !ferror(stream); index++) {
        fputs(index > 0 ? ",\n" : "\n", stream);
        print_site(stream, totals->sites[index], &texts);
    }
    fputs(texts.shared ? "\n  ],\n  \"frames\": " : "\n  ]\n", stream);
    if (texts.shared)
        json_print(texts.shared, stream);
    number_map_free(&texts.by_frame);
}
