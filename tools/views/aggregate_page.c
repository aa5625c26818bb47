#include "tools/views/pages.h"

#include "tools/page/page.h"
#include "tools/views/aggregate.h"
#include "tools/views/text.h"
#include "tools/views/view_file.h"

static void add_result(struct page *page, const struct aggregate *aggregate)
{
    const size_t run_count = aggregate->summary.run_count;
    if (run_count == 1)
        page_add_card(page, TONE_WARNING, "Result", "one run", "noise shows only in two or more");
    else if (!aggregate->alignment.aligned)
        page_add_card(page, TONE_BAD, "Result", "divergent", "the %zu runs do not line up",
                      run_count);
    else if (!aggregate->noiseless)
        page_add_card(page, TONE_WARNING, "Result", "noisy", "the %zu runs line up", run_count);
    else
        page_add_card(page, TONE_GOOD, "Result", "no noise", "the %zu runs %s", run_count,
                      alignment_worst_thread(&aggregate->alignment) ? "differ in addresses alone"
                                                                    : "are identical");
}

static void add_cards(struct page *page, const struct aggregate *aggregate)
{
    const struct range total = aggregate->summary.total;
    const struct alignment *const alignment = &aggregate->alignment;
    add_result(page, aggregate);
    page_add_card(page, TONE_PLAIN, "Total", number_halved(total.min, range_spread(total)).text,
                  "%s, halfway between the least and the most", run_unit(page->run));
    page_add_card(page, TONE_PLAIN, "Noise", text_noise(total).text, "%s; ±(max - min)/2",
                  run_unit(page->run));
    page_add_card(page, TONE_PLAIN, "Intervals at ±0",
                  number_fine_share(alignment->exact_intervals, alignment->intervals).text,
                  "%s of %s", number_grouped(alignment->exact_intervals).text,
                  number_grouped(alignment->intervals).text);
}

static void add_divergence(struct page *page, const struct alignment *alignment)
{
    const struct aligned_thread *const thread = alignment_worst_thread(alignment);
    const struct difference *differences[DIFFERENCE_KINDS];
    const size_t count = thread ? alignment_differences(thread, differences) : 0;
    for (size_t index = 0; index < count; index++) {
        const struct interval_place *const place = &differences[index]->place;
        const char *const text = catalog_format(
            page->run->catalog, "%s. Thread %s, interval %s, %s",
            aggregate_difference_text(differences[index]), text_thread(place->thread),
            number_grouped(place->interval).text, aggregate_place_text(place));
        page_set_stack(
            page_add_notice(page, TONE_WARNING, index == 0 ? "First divergence" : "Then", text),
            place->stack);
    }
}

static void add_causes(struct page *page, const struct aggregate *aggregate)
{
    for (size_t index = 0; index < aggregate->changes.count; index++) {
        const struct condition_change *const change = &aggregate->changes.items[index];
        page_add_notice(page, TONE_WARNING, "Differs",
                        catalog_format(page->run->catalog,
                                       "%s of process %s is '%s' in run 1 and '%s' in run %zu",
                                       change->label, change->image->id, change->values[0],
                                       change->values[1], change->other_run + 1));
    }
    for (size_t index = 0; index < aggregate->suggestions.count; index++)
        page_add_notice(page, TONE_PLAIN, "Hint", aggregate->suggestions.texts[index]);
}

/* Noise is half the spread. Up to ±2 each value has a bar; above, a bar ends at twice the last. */
static void add_histogram(struct page *page, const struct alignment *alignment)
{
    json_t *const histogram = json_add_object(page->data, "histogram");
    json_set_count(histogram, "notLinedUp", alignment->intervals - alignment->lined_up);
    json_t *const bars = json_add_array(histogram, "bars");
    size_t bin = 0;
    for (struct range bar = {0, 0}; bin < alignment->bin_count;) {
        uint64_t intervals = 0;
        for (; bin < alignment->bin_count && alignment->histogram[bin].spread <= bar.max; bin++)
            intervals += alignment->histogram[bin].intervals;
        PAGE_ADD_ROW(bars, json_count(bar.min), json_count(bar.max), json_count(intervals));
        const uint64_t doubled = bar.max > UINT64_MAX / 2 ? UINT64_MAX : 2 * bar.max;
        bar = (struct range){bar.max + 1, bar.max < 4 ? bar.max + 1 : doubled};
    }
}

static json_t *middle_cell(struct range range)
{
    return json_real((double)range.min + (double)range_spread(range) / 2);
}

static void add_regions(struct page *page, const struct aggregate *aggregate)
{
    const struct page_column columns[] = {{"Region", CELL_NAME},
                                          {"Self", CELL_NUMBER},
                                          {"Noise", CELL_NOISE},
                                          {"Total", CELL_NUMBER},
                                          {"Noise", CELL_NOISE},
                                          {"Calls", CELL_NUMBER},
                                          {0}};
    json_t *const rows = page_add_table(page, "Regions", columns, aggregate->region_count);
    for (size_t index = 0; index < MIN(aggregate->region_count, PAGE_MOST_ROWS); index++) {
        const struct summary_row *const row = aggregate->regions[index];
        const struct range self = row->ranges[MEASURE_SELF];
        const struct range total = row->ranges[MEASURE_COUNT];
        PAGE_ADD_ROW(rows, page_symbol(row->name), middle_cell(self),
                     json_count(range_spread(self)), middle_cell(total),
                     json_count(range_spread(total)), middle_cell(row->ranges[MEASURE_CALLS]));
    }
}

static void add_noisiest(struct page *page, const struct alignment *alignment)
{
    const struct page_column columns[] = {
        {"Where", CELL_NAME},      {"Thread", CELL_TEXT},
        {"Interval", CELL_NUMBER}, {text_unit_heading(page->run), CELL_NUMBER},
        {"Noise", CELL_NOISE},     {0}};
    json_t *const rows =
        page_add_table(page, "Noisiest intervals", columns, alignment->noisy_count);
    for (size_t index = 0; index < MIN(alignment->noisy_count, PAGE_MOST_ROWS); index++) {
        const struct noisy_interval *const noisy = &alignment->noisiest[index];
        PAGE_ADD_ROW(rows, page_text(aggregate_place_text(&noisy->place)),
                     page_text(noisy->place.thread->id), json_count(noisy->place.interval),
                     middle_cell(noisy->count), json_count(range_spread(noisy->count)));
    }
}

static void add_threads(struct page *page, const struct alignment *alignment)
{
    const struct page_column columns[] = {{"Thread", CELL_NAME},
                                          {text_unit_heading(page->run), CELL_NUMBER},
                                          {"Noise", CELL_NOISE},
                                          {"Intervals", CELL_NUMBER},
                                          {"At ±0", CELL_NUMBER},
                                          {"Note", CELL_NOTE},
                                          {0}};
    json_t *const rows = page_add_table(page, "Threads", columns, alignment->thread_count);
    for (size_t index = 0; index < MIN(alignment->thread_count, PAGE_MOST_ROWS); index++) {
        const struct aligned_thread *const thread = &alignment->threads[index];
        PAGE_ADD_ROW(rows, page_text(text_thread(thread->thread)), middle_cell(thread->total),
                     json_count(range_spread(thread->total)), json_count(thread->intervals),
                     json_count(thread->exact_intervals),
                     page_text(thread->aligned ? "" : "diverges"));
    }
}

static void add_runs(struct page *page, const struct summary *summary)
{
    const struct page_column columns[] = {{"Path", CELL_NAME}, {"Run", CELL_NUMBER}, {0}};
    json_t *const rows = page_add_table(page, "Runs", columns, summary->run_count);
    for (size_t index = 0; index < MIN(summary->run_count, PAGE_MOST_ROWS); index++)
        PAGE_ADD_ROW(rows, page_text(summary->runs[index]->path), json_count(index + 1));
}

bool page_write_aggregate(const char *path, const struct aggregate *aggregate)
{
    struct output_file file;
    if (!path || !view_file_open(&file, path))
        return !path;
    const struct summary *const summary = &aggregate->summary;
    struct page page = page_start("aggregate", summary->runs[0], &summary->first->filter);
    page_add_counter(&page, summary->exact, summary->complete);
    page_add_fact(&page, "Defused", run_fact(page.run, TRACE_FACT_DEFUSE));
    page_add_fact(&page, "CPU", run_fact(page.run, TRACE_FACT_CPU));
    add_cards(&page, aggregate);
    add_divergence(&page, &aggregate->alignment);
    add_causes(&page, aggregate);
    add_histogram(&page, &aggregate->alignment);
    add_regions(&page, aggregate);
    add_noisiest(&page, &aggregate->alignment);
    add_threads(&page, &aggregate->alignment);
    add_runs(&page, summary);
    page_finish(&page, &summary->warnings, file.stream);
    return output_file_close(&file);
}
