#include "tools/views/report_heap.h"

/* "in p2 (as), after 1,234 instructions, in region 'parse'". */
static const char *peak_place(const struct totals *totals)
{
    struct catalog *const catalog = totals->run->catalog;
    const struct moment *const peak = &totals->heap.peak;
    if (!peak->thread)
        return "";
    const struct thread *const thread = peak->thread;
    const char *place = "";
    if (totals->process_count > 1 && thread->id != thread->image->id)
        place = catalog_format(catalog, " in thread %s of %s", thread->id,
                               image_program(thread->image));
    else if (totals->thread_count > 1)
        place = catalog_format(catalog, " in %s", thread_title(thread));
    if (peak->position > 0)
        place = catalog_format(catalog, "%s after %s %s", place,
                               number_grouped(peak->position).text, run_unit(totals->run));
    return peak->region ? catalog_format(catalog, "%s%s in region '%s'", place, *place ? "," : "",
                                         peak->region->text)
                        : place;
}

static void add_peak(const struct document *document, const struct totals *totals)
{
    const struct number_text bytes = number_grouped(totals->heap.use.peak_bytes);
    const bool exact = totals->heap.peak_exact;
    const char *const note = catalog_format(totals->run->catalog, "bytes%s%s", peak_place(totals),
                                            exact ? "" : " (an estimate: threads overlap)");
    if (document->format == OUTPUT_HTML)
        document_card(document, STYLE_PLAIN, "Peak heap", bytes.text, "%s", note);
    else
        document_fact(document, STYLE_PLAIN, "Heap", "peak %s%s %s", exact ? "" : "~", bytes.text,
                      note);
}

static void add_figure(const struct document *document, const char *label, uint64_t figure,
                       const char *note)
{
    if (document->format == OUTPUT_HTML)
        document_card(document, STYLE_PLAIN, label, number_grouped(figure).text, "%s", note);
    else
        document_fact(document, STYLE_PLAIN, label, "%s %s", number_grouped(figure).text, note);
}

static void add_leaks(const struct document *document, const struct totals *totals)
{
    struct catalog *const catalog = totals->run->catalog;
    const struct heap_use *const use = &totals->heap.use;
    const char *note = "bytes";
    if (use->leaked.blocks > 0)
        note = catalog_format(catalog, "bytes in %s block%s",
                              number_grouped(use->leaked.blocks).text, plural(use->leaked.blocks));
    if (use->unfreed.blocks > use->leaked.blocks)
        note = catalog_format(catalog, "%s; libc and other runtimes keep %s more for themselves",
                              note, number_grouped(use->unfreed.bytes - use->leaked.bytes).text);
    if (use->leaked.blocks > 0 && strcmp(run_fact(totals->run, TRACE_FACT_STACK), "0") == 0)
        note = catalog_format(
            catalog, "%s, including what libc keeps for itself, since there are no stacks", note);
    add_figure(document, "Leaked", use->leaked.bytes, note);
}

static void add_temporaries(const struct document *document, const struct totals *totals)
{
    const struct heap_use *const use = &totals->heap.use;
    if (use->temporary_calls == 0)
        return;
    const struct number_text share = number_share(use->temporary_count, totals->total.count);
    add_figure(document, "Temporary", use->temporary_calls,
               catalog_format(totals->run->catalog, "block%s, freed at once, for %s %s%s%s%s",
                              plural(use->temporary_calls),
                              number_grouped(use->temporary_count).text, run_unit(totals->run),
                              *share.text ? " (" : "", share.text, *share.text ? ")" : ""));
}

void report_add_heap(const struct document *document, const struct totals *totals)
{
    add_peak(document, totals);
    add_leaks(document, totals);
    add_temporaries(document, totals);
}

void json_set_heap_use(json_t *object, const struct heap_use *use)
{
    json_set_count(object, "unfreed_blocks", use->unfreed.blocks);
    json_set_count(object, "unfreed_bytes", use->unfreed.bytes);
    json_set_count(object, "leaked_blocks", use->leaked.blocks);
    json_set_count(object, "leaked_bytes", use->leaked.bytes);
    json_set_count(object, "temporary_calls", use->temporary_calls);
    json_set_count(object, "temporary_count", use->temporary_count);
    json_set_count(object, "peak_bytes", use->peak_bytes);
}

void json_set_heap(json_t *object, const struct heap_totals *heap)
{
    json_t *const item = json_add_object(object, "heap");
    json_set_heap_use(item, &heap->use);
    json_set_flag(item, "peak_exact", heap->peak_exact);
    if (!heap->peak.thread) {
        json_object_set_new(item, "peak", json_null());
        return;
    }
    json_t *const peak = json_add_object(item, "peak");
    json_set_text(peak, "process", heap->peak.thread->image->id);
    json_set_text(peak, "thread", heap->peak.thread->id);
    json_set_count(peak, "position", heap->peak.position);
    json_set_text(peak, "region", heap->peak.region ? heap->peak.region->text : NULL);
}
