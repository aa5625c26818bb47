#include "tools/views/aggregate.h"

#include "tools/views/profile.h"

enum { EXACT_BINS = 5, BAR_WIDTH = 30, NOISIEST_MARGIN = 30 };

/* Two cells: the midpoint and the noise. */
static void add_range(struct table *table, struct range range)
{
    table_add_pair(table, CELL_MIDPOINT, range.min, range.max);
    table_add_pair(table, CELL_NOISE, range.min, range.max);
    table_style_last(table, range_spread(range) ? STYLE_WARNING : STYLE_PLAIN);
}

static void add_macro_noise(const struct document *document, const struct aggregate *aggregate)
{
    const struct column columns[] = {
        {document->format == OUTPUT_TEXT ? "Macro noise: region" : "Region", COLUMN_SYMBOL, "name"},
        {"Self", COLUMN_NUMBER, "self"},
        {"Noise", COLUMN_NUMBER},
        {"Of self", COLUMN_EXTRA, NULL, OUTPUT_TEXT},
        {"Total", COLUMN_NUMBER, "total"},
        {"Noise", COLUMN_NUMBER},
        {"Calls", COLUMN_NUMBER, "calls", OUTPUT_HTML | OUTPUT_JSON}};
    struct table table = TABLE_IN(document, "Regions", "regions", columns, aggregate->region_count);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct summary_row *const row = aggregate->regions[index];
        const struct range self = row->ranges[MEASURE_SELF];
        const struct range calls = row->ranges[MEASURE_CALLS];
        table_add(&table, row->name);
        add_range(&table, self);
        table_add_format(&table, "±%s",
                         number_fine_share(range_spread(self), self.min + self.max).text);
        if (range_spread(self) == 0)
            table_reword_last(&table, "");
        add_range(&table, row->ranges[MEASURE_COUNT]);
        table_add_pair(&table, CELL_MIDPOINT, calls.min, calls.max);
    }
    table_finish(&table);
}

static void add_bin(struct table *table, uint64_t intervals, uint64_t in_all)
{
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)((double)intervals / (double)in_all * BAR_WIDTH + 0.5));
    table_add_number(table, intervals);
    table_add(table, number_fine_share(intervals, in_all).text);
    table_add(table, bar);
    table_style_last(table, STYLE_DIM);
}

/* The histogram as text. The first few spreads have a row each, and the rest one for each power
 * of ten. */
static void add_micro_noise(const struct document *document, const struct alignment *alignment)
{
    const struct column columns[] = {{"Micro noise", COLUMN_LABEL},
                                     {"Intervals", COLUMN_NUMBER},
                                     {"Share", COLUMN_NUMBER},
                                     {"", COLUMN_DETAIL}};
    struct table table = TABLE_IN(document, NULL, NULL, columns, 0);
    const struct noise_bin *const bins = alignment->histogram;
    for (size_t first = 0, end; first < alignment->bin_count; first = end) {
        uint64_t limit = 2;
        while (limit < bins[first].spread && limit < UINT64_MAX / 10)
            limit *= 10;
        uint64_t intervals = bins[first].intervals;
        for (end = first + 1;
             first >= EXACT_BINS && end < alignment->bin_count && bins[end].spread <= limit; end++)
            intervals += bins[end].intervals;
        if (end == first + 1)
            table_add(&table, number_noise(bins[first].spread).text);
        else
            table_add_format(&table, "%s to %s", number_noise(bins[first].spread).text,
                             number_noise(bins[end - 1].spread).text);
        add_bin(&table, intervals, alignment->intervals);
    }
    if (alignment->lined_up < alignment->intervals) {
        table_add(&table, "not lined up");
        add_bin(&table, alignment->intervals - alignment->lined_up, alignment->intervals);
    }
    table_finish(&table);
}

static void add_noisiest(const struct document *document, const struct aggregate *aggregate,
                         struct number_map *frames)
{
    const struct alignment *const alignment = &aggregate->alignment;
    const bool is_text = document->format == OUTPUT_TEXT;
    const struct column columns[] = {
        {is_text ? "Noisiest" : "Where", is_text ? COLUMN_NUMBER : COLUMN_TEXT},
        {"Thread", COLUMN_TEXT},
        {"Interval", COLUMN_EXTRA},
        {view_unit_heading(aggregate->summary.runs[0]), COLUMN_NUMBER, "count",
         OUTPUT_HTML | OUTPUT_JSON},
        {"Noise", COLUMN_NUMBER, NULL, OUTPUT_HTML},
        {"Where", COLUMN_TEXT, NULL, OUTPUT_TEXT}};
    const size_t room = is_text ? terminal_width(document->stream) - NOISIEST_MARGIN : SIZE_MAX;
    struct table table = TABLE_IN(document, "Noisiest intervals", "noisiest", columns,
                                  MIN(alignment->noisy_count, document->top));
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct noisy_interval *const noisy = &alignment->noisiest[index];
        const char *const where = place_text_within(&noisy->place, room);
        table_add(&table, is_text ? number_noise(range_spread(noisy->count)).text : where);
        table_add(&table, alignment->thread_count > 1 || !is_text ? noisy->place.thread->id : "");
        table_add_number(&table, noisy->place.interval);
        add_range(&table, noisy->count);
        table_add(&table, where);
        json_t *const details = table_row_details(&table);
        if (details)
            json_set_place(details, &noisy->place, frames);
    }
    table_finish(&table);
}

/* Those with noise first, then the costliest. */
static int compare_threads(const void *left_thread, const void *right_thread)
{
    const struct aligned_thread *const left = *(const struct aligned_thread *const *)left_thread;
    const struct aligned_thread *const right = *(const struct aligned_thread *const *)right_thread;
    const bool left_noisy = left->exact_intervals < left->intervals;
    const bool right_noisy = right->exact_intervals < right->intervals;
    if (left_noisy != right_noisy)
        return COMPARE(right_noisy, left_noisy);
    return left->total.max != right->total.max ? COMPARE(right->total.max, left->total.max)
                                               : COMPARE(left, right);
}

static void add_thread(struct table *table, const struct aligned_thread *row,
                       struct number_map *frames)
{
    table_add(table, thread_title(row->thread));
    add_range(table, row->total);
    table_add_number(table, row->intervals);
    table_add_number(table, row->exact_intervals);
    table_add(table, row->aligned ? "" : "diverges");
    table_style_last(table, STYLE_BAD);
    json_t *const details = table_row_details(table);
    if (!details)
        return;
    json_set_text(details, "id", row->thread->id);
    json_set_text(details, "process", row->thread->image->id);
    json_set_text(details, "program", image_fact(row->thread->image, TRACE_FACT_PROGRAM));
    json_set_text(details, "name", row->thread->name);
    json_set_flag(details, "aligned", row->aligned);
    json_object_set_new(details, "first_divergence", json_divergence(row, frames));
}

static void add_threads(const struct document *document, const struct aggregate *aggregate,
                        struct number_map *frames)
{
    const struct alignment *const alignment = &aggregate->alignment;
    if (alignment->thread_count < 2 && document->format == OUTPUT_TEXT)
        return;
    const struct column columns[] = {
        {"Thread", COLUMN_TEXT},
        {view_unit_heading(aggregate->summary.runs[0]), COLUMN_NUMBER, "total"},
        {"Noise", COLUMN_NUMBER},
        {"Intervals", COLUMN_NUMBER, "intervals"},
        {"At ±0", COLUMN_NUMBER, "exact_intervals"},
        {"", COLUMN_LABEL}};
    struct table table = TABLE_IN(document, "Threads", "threads", columns, alignment->thread_count);
    const struct aligned_thread **const threads = NEW_ARRAY(threads, alignment->thread_count);
    for (size_t index = 0; index < alignment->thread_count; index++)
        threads[index] = &alignment->threads[index];
    if (document->format == OUTPUT_TEXT)
        SORT(threads, alignment->thread_count, compare_threads);
    for (size_t index = 0; index < table.rows_wanted; index++)
        add_thread(&table, threads[index], frames);
    table_finish(&table);
    free(threads);
}

static void add_runs(const struct document *page, const struct summary *summary)
{
    const struct column columns[] = {{"Path", COLUMN_TEXT}, {"Run", COLUMN_NUMBER}};
    struct table table = TABLE_IN(page, "Runs", NULL, columns, summary->run_count);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        table_add(&table, summary->runs[index]->path);
        table_add_number(&table, index + 1);
    }
    table_finish(&table);
}

void aggregate_add_tables(const struct document *document, const struct aggregate *aggregate,
                          struct number_map *frames)
{
    add_macro_noise(document, aggregate);
    profile_add_noise(document, &aggregate->summary);
    add_micro_noise(document, &aggregate->alignment);
    add_noisiest(document, aggregate, frames);
    add_threads(document, aggregate, frames);
    if (document->format == OUTPUT_HTML)
        add_runs(document, &aggregate->summary);
}
