#include "tools/views/aggregate.h"

#include "tools/analysis/callers.h"
#include "tools/base/unicode.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/render/shorten.h"
#include "tools/views/text.h"

#include <inttypes.h>

enum { STACK_LINES = 12, EXACT_BINS = 5, BAR_WIDTH = 30 };
enum { NAME_IN_A_SENTENCE = 80, NARROWEST_NAME = 16, NOISIEST_MARGIN = 30 }; /* in columns */

static const char *fitted_name(struct catalog *catalog, const char *name, size_t width)
{
    if (width == SIZE_MAX)
        return name;
    char *const printable = unicode_printable(name);
    char *const shortened = shorten_symbol(printable, width);
    const char *const fitted = catalog_string(catalog, span_of(shortened));
    free(shortened);
    free(printable);
    return fitted;
}

static const char *edge_text(struct catalog *catalog, const struct edge *edge, size_t name_width)
{
    if (!edge->name)
        return "the thread's start";
    if (edge->kind == EVENT_THREAD_END)
        return "the thread's end";
    if (edge->kind >= EVENT_BEGIN)
        return catalog_format(catalog, "the %s `%s`",
                              edge->kind == EVENT_BEGIN ? "start of"
                              : edge->kind == EVENT_END ? "end of"
                                                        : "mark",
                              fitted_name(catalog, edge->name->text, name_width));
    const struct caller caller = caller_of(edge->stack);
    if (!caller.frame)
        return edge->name->text;
    struct location location = *caller.location;
    location.function = fitted_name(catalog, location.function, name_width);
    return catalog_format(catalog, "%s %s", edge->name->text,
                          location_phrase(caller.frame, &location));
}

static const char *place_text(const struct interval_place *place, size_t name_width)
{
    struct catalog *const catalog = place->thread->image->catalog;
    const char *const region =
        place->region ? catalog_format(catalog, "in `%s`, ",
                                       fitted_name(catalog, place->region->text, name_width))
                      : "";
    if (place->interval == 0)
        return "from its start";
    if (place->inside)
        return catalog_format(catalog, "%sinside %s", region,
                              edge_text(catalog, &place->next, name_width));
    return catalog_format(catalog, "%sbetween %s and %s", region,
                          edge_text(catalog, &place->previous, name_width),
                          edge_text(catalog, &place->next, name_width));
}

const char *aggregate_place_text(const struct interval_place *place)
{
    return place_text(place, SIZE_MAX);
}

/* Shortens the names within the sentence, as far as they bear it. */
static const char *place_text_within(const struct interval_place *place, size_t room)
{
    size_t name_width = room;
    while (name_width > NARROWEST_NAME && unicode_width(place_text(place, name_width)) > room)
        name_width = name_width * 7 / 8;
    return place_text(place, name_width);
}

const char *aggregate_difference_text(const struct difference *difference)
{
    struct catalog *const catalog = difference->place.thread->image->catalog;
    const size_t first = difference->runs[0] + 1;
    const size_t other = difference->runs[1] + 1;
    const uint64_t *const values = difference->values;
    switch (difference->kind) {
    case DIFFERENCE_THREADS:
        return catalog_format(catalog, "the threads differ: run %zu has this one, run %zu does not",
                              first, other);
    case DIFFERENCE_CALLS:
        return catalog_format(catalog, "the calls differ: run %zu comes to %s, run %zu to %s",
                              first, edge_text(catalog, &difference->edges[0], NAME_IN_A_SENTENCE),
                              other, edge_text(catalog, &difference->edges[1], NAME_IN_A_SENTENCE));
    case DIFFERENCE_ADDRESSES:
        return catalog_format(
            catalog, "the addresses differ: 0x%" PRIx64 " in run %zu, 0x%" PRIx64 " in run %zu",
            values[0], first, values[1], other);
    default:
        return catalog_format(
            catalog, "%s: %s in run %zu, %s in run %zu",
            difference->kind == DIFFERENCE_SIZES ? "the sizes differ" : "the count differs",
            number_grouped(values[0]).text, first, number_grouped(values[1]).text, other);
    }
}

struct page {
    FILE *stream;
    const struct aggregate *aggregate;
    const struct run *first_run;
    size_t top;
};

static void print_summary(const struct page *page)
{
    FILE *const stream = page->stream;
    const struct summary *const summary = &page->aggregate->summary;
    const struct alignment *const alignment = &page->aggregate->alignment;
    const struct run *const run = page->first_run;
    text_print_command(stream,
                       catalog_format(run->catalog, "%zu run%s of ", summary->run_count,
                                      plural(summary->run_count)),
                       run);
    text_print_filter(stream, &summary->first->filter);
    terminal_paragraph(stream, STYLE_DIM, "Counter    ", "%s",
                       text_counter(run, summary->exact, summary->complete));
    terminal_paragraph(stream, STYLE_DIM, "Total      ", "%s %s %s",
                       number_halved(summary->total.min, range_spread(summary->total)).text,
                       text_noise(summary->total).text, run_unit(run));
    terminal_paragraph(stream, STYLE_DIM, "Intervals  ", "%s of %s at ±0 (%s)",
                       number_grouped(alignment->exact_intervals).text,
                       number_grouped(alignment->intervals).text,
                       number_fine_share(alignment->exact_intervals, alignment->intervals).text);
    if (summary->run_count == 1)
        return;
    terminal_print(stream, STYLE_DIM, "Result     ");
    if (!alignment->aligned)
        terminal_print(stream, STYLE_BAD, "the runs do not line up");
    else if (!page->aggregate->noiseless)
        terminal_print(stream, STYLE_WARNING, "the runs line up, with noise");
    else
        terminal_print(stream, STYLE_GOOD, "%s",
                       alignment_worst_thread(alignment) ? "no noise, though addresses differ"
                                                         : "the runs are identical");
    fputc('\n', stream);
}

static void add_range(struct table *table, struct range range)
{
    table_add(table, number_halved(range.min, range_spread(range)).text);
    table_add(table, text_noise(range).text);
    table_style_last(table, range_spread(range) ? STYLE_WARNING : STYLE_PLAIN);
}

static void print_macro_noise(const struct page *page)
{
    const struct column columns[] = {{"Macro noise: region", COLUMN_SYMBOL},
                                     {"Self", COLUMN_NUMBER},
                                     {"Noise", COLUMN_NUMBER},
                                     {"Of self", COLUMN_EXTRA},
                                     {"Total", COLUMN_NUMBER},
                                     {"Noise", COLUMN_NUMBER}};
    struct table table = TABLE_OF(columns);
    for (size_t index = 0; index < MIN(page->aggregate->region_count, page->top); index++) {
        const struct summary_row *const row = page->aggregate->regions[index];
        const struct range self = row->ranges[MEASURE_SELF];
        table_add(&table, row->name);
        add_range(&table, self);
        table_add_format(&table, "%s%s", range_spread(self) ? "±" : "",
                         range_spread(self)
                             ? number_fine_share(range_spread(self), self.min + self.max).text
                             : "");
        add_range(&table, row->ranges[MEASURE_COUNT]);
    }
    text_print_table(page->stream, &table, page->aggregate->region_count);
}

static void add_bin(struct table *table, const char *noise, uint64_t intervals, uint64_t in_all)
{
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)((double)intervals / (double)in_all * BAR_WIDTH + 0.5));
    table_add(table, noise);
    table_add_number(table, intervals);
    table_add(table, number_fine_share(intervals, in_all).text);
    table_add(table, bar);
    table_style_last(table, STYLE_DIM);
}

/* The first few spreads have a row each, and the rest one for each power of ten. */
static void print_micro_noise(const struct page *page)
{
    const struct column columns[] = {{"Micro noise", COLUMN_LABEL},
                                     {"Intervals", COLUMN_NUMBER},
                                     {"Share", COLUMN_NUMBER},
                                     {"", COLUMN_DETAIL}};
    struct table table = TABLE_OF(columns);
    const struct alignment *const alignment = &page->aggregate->alignment;
    const struct noise_bin *const bins = alignment->histogram;
    for (size_t first = 0, end; first < alignment->bin_count; first = end) {
        uint64_t limit = 2;
        while (limit < bins[first].spread && limit < UINT64_MAX / 10)
            limit *= 10;
        uint64_t intervals = bins[first].intervals;
        for (end = first + 1;
             first >= EXACT_BINS && end < alignment->bin_count && bins[end].spread <= limit; end++)
            intervals += bins[end].intervals;
        const struct number_text least = text_noise((struct range){0, bins[first].spread});
        const struct number_text most = text_noise((struct range){0, bins[end - 1].spread});
        add_bin(&table,
                end == first + 1
                    ? least.text
                    : catalog_format(page->first_run->catalog, "%s to %s", least.text, most.text),
                intervals, alignment->intervals);
    }
    if (alignment->lined_up < alignment->intervals)
        add_bin(&table, "not lined up", alignment->intervals - alignment->lined_up,
                alignment->intervals);
    text_print_table(page->stream, &table, 0);
}

static void print_noisiest(const struct page *page)
{
    const struct alignment *const alignment = &page->aggregate->alignment;
    const struct column columns[] = {{"Noisiest", COLUMN_NUMBER},
                                     {"Thread", COLUMN_TEXT},
                                     {"Interval", COLUMN_EXTRA},
                                     {"Where", COLUMN_TEXT}};
    struct table table = TABLE_OF(columns);
    for (size_t index = 0; index < MIN(alignment->noisy_count, page->top); index++) {
        const struct noisy_interval *const noisy = &alignment->noisiest[index];
        table_add(&table, text_noise(noisy->count).text);
        table_add(&table, alignment->thread_count > 1 ? noisy->place.thread->id : "");
        table_add_number(&table, noisy->place.interval);
        table_add(&table,
                  place_text_within(&noisy->place, terminal_width(page->stream) - NOISIEST_MARGIN));
    }
    text_print_table(page->stream, &table, 0);
}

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

/* Those with noise first, then the costliest. */
static void print_threads(const struct page *page)
{
    const struct alignment *const alignment = &page->aggregate->alignment;
    if (alignment->thread_count < 2)
        return;
    const struct column columns[] = {
        {"Thread", COLUMN_TEXT},  {text_unit_heading(page->first_run), COLUMN_NUMBER},
        {"Noise", COLUMN_NUMBER}, {"Intervals", COLUMN_NUMBER},
        {"At ±0", COLUMN_NUMBER}, {"", COLUMN_LABEL}};
    struct table table = TABLE_OF(columns);
    const struct aligned_thread **const threads = NEW_ARRAY(threads, alignment->thread_count);
    for (size_t index = 0; index < alignment->thread_count; index++)
        threads[index] = &alignment->threads[index];
    SORT(threads, alignment->thread_count, compare_threads);
    for (size_t index = 0; index < MIN(alignment->thread_count, page->top); index++) {
        table_add(&table, text_thread(threads[index]->thread));
        add_range(&table, threads[index]->total);
        table_add_number(&table, threads[index]->intervals);
        table_add_number(&table, threads[index]->exact_intervals);
        table_add(&table, threads[index]->aligned ? "" : "diverges");
        table_style_last(&table, STYLE_BAD);
    }
    text_print_table(page->stream, &table, alignment->thread_count);
    free(threads);
}

static void print_divergence(const struct page *page)
{
    const struct aligned_thread *const thread = alignment_worst_thread(&page->aggregate->alignment);
    const struct difference *differences[DIFFERENCE_KINDS];
    const size_t count = thread ? alignment_differences(thread, differences) : 0;
    for (size_t index = 0; index < count; index++) {
        const struct difference *const difference = differences[index];
        const struct interval_place *const place = &difference->place;
        fputc('\n', page->stream);
        terminal_paragraph(page->stream, STYLE_BOLD,
                           index == 0 ? "First divergence: " : "Then: ", "%s%s",
                           count == 1 && difference->kind == DIFFERENCE_COUNT ? "only " : "",
                           aggregate_difference_text(difference));
        if (difference->kind == DIFFERENCE_THREADS)
            terminal_paragraph(page->stream, STYLE_PLAIN, "  ", "thread %s",
                               text_thread(place->thread));
        else
            terminal_paragraph(page->stream, STYLE_PLAIN, "  ", "thread %s, interval %s, %s",
                               text_thread(place->thread), number_grouped(place->interval).text,
                               place_text(place, NAME_IN_A_SENTENCE));
        if (place->stack->depth == 0 || (index > 0 && difference->kind != DIFFERENCE_CALLS))
            continue;
        if (place->stack != place->next.stack)
            terminal_paragraph(page->stream, STYLE_PLAIN, "  ", "the last stack before it:");
        text_print_stack(page->stream, place->stack, STACK_LINES);
    }
}

static void print_causes(const struct page *page)
{
    const struct aggregate *const aggregate = page->aggregate;
    if (aggregate->changes.count + aggregate->suggestions.count > 0)
        fputc('\n', page->stream);
    for (size_t index = 0; index < aggregate->changes.count; index++) {
        const struct condition_change *const change = &aggregate->changes.items[index];
        terminal_paragraph(page->stream, STYLE_WARNING,
                           "differs: ", "%s%s%s is '%s' in run 1 and '%s' in run %zu (%s)",
                           change->label,
                           change->image == page->first_run->images[0] ? "" : " of process ",
                           change->image == page->first_run->images[0] ? "" : change->image->id,
                           change->values[0], change->values[1], change->other_run + 1,
                           aggregate->summary.runs[change->other_run]->path);
    }
    for (size_t index = 0; index < aggregate->suggestions.count; index++)
        terminal_paragraph(page->stream, STYLE_BOLD, "hint: ", "%s",
                           aggregate->suggestions.texts[index]);
}

void aggregate_print_text(const struct aggregate *aggregate, size_t top, FILE *stream)
{
    const struct page page = {stream, aggregate, aggregate->summary.runs[0], top};
    print_summary(&page);
    print_macro_noise(&page);
    print_micro_noise(&page);
    print_noisiest(&page);
    print_threads(&page);
    print_divergence(&page);
    print_causes(&page);
    text_print_warnings(stream, &aggregate->summary.warnings, page.first_run->catalog);
}
