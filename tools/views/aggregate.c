#include "tools/views/aggregate.h"

#include "tools/page/charts.h"
#include "tools/views/schedule.h"

static void print_result(FILE *stream, const struct aggregate *aggregate)
{
    terminal_print(stream, STYLE_DIM, "Result     ");
    if (!aggregate->alignment.aligned)
        terminal_print(stream, STYLE_BAD, "the runs do not line up");
    else if (!aggregate->noiseless)
        terminal_print(stream, STYLE_WARNING, "the runs line up, with noise");
    else
        terminal_print(stream, STYLE_GOOD, "%s",
                       aggregate->functions_differ ? "no noise, though functions differ"
                       : alignment_worst_thread(&aggregate->alignment)
                           ? "no noise, though addresses differ"
                           : "the runs are identical");
    fputc('\n', stream);
}

static void print_summary(const struct document *text, const struct aggregate *aggregate)
{
    const struct range total = aggregate->summary.total;
    const struct alignment *const alignment = &aggregate->alignment;
    document_fact(text, STYLE_PLAIN, "Total", "%s %s %s",
                  number_halved(total.min, range_spread(total)).text,
                  number_noise(range_spread(total)).text, run_unit(aggregate->summary.runs[0]));
    document_fact(text, STYLE_PLAIN, "Intervals", "%s of %s at ±0 (%s)",
                  number_grouped(alignment->exact_intervals).text,
                  number_grouped(alignment->intervals).text,
                  number_fine_share(alignment->exact_intervals, alignment->intervals).text);
    if (aggregate->summary.run_count > 1)
        print_result(text->stream, aggregate);
}

static void add_result_card(const struct document *page, const struct aggregate *aggregate)
{
    const size_t runs = aggregate->summary.run_count;
    if (runs == 1)
        document_card(page, STYLE_WARNING, "Result", "one run",
                      "noise shows only in two or more runs");
    else if (!aggregate->alignment.aligned)
        document_card(page, STYLE_BAD, "Result", "divergent", "the %zu runs do not line up", runs);
    else if (!aggregate->noiseless)
        document_card(page, STYLE_WARNING, "Result", "noisy", "the %zu runs line up", runs);
    else
        document_card(page, STYLE_GOOD, "Result", "no noise", "the %zu runs %s", runs,
                      aggregate->functions_differ                     ? "differ in their functions"
                      : alignment_worst_thread(&aggregate->alignment) ? "differ in addresses alone"
                                                                      : "are identical");
}

static void add_page_summary(const struct document *page, const struct aggregate *aggregate)
{
    const struct run *const run = aggregate->summary.runs[0];
    const struct range total = aggregate->summary.total;
    const struct alignment *const alignment = &aggregate->alignment;
    document_fact(page, STYLE_PLAIN, "Defused", "%s", run_fact(run, TRACE_FACT_DEFUSE));
    document_fact(page, STYLE_PLAIN, "CPU", "%s", run_fact(run, TRACE_FACT_CPU));
    add_result_card(page, aggregate);
    document_card(page, STYLE_PLAIN, "Total", number_halved(total.min, range_spread(total)).text,
                  "%s, halfway between the least and the most", run_unit(run));
    document_card(page, STYLE_PLAIN, "Noise", number_noise(range_spread(total)).text,
                  "%s; ±(max - min)/2", run_unit(run));
    document_card(page, STYLE_PLAIN, "Intervals at ±0",
                  number_fine_share(alignment->exact_intervals, alignment->intervals).text,
                  "%s of %s", number_grouped(alignment->exact_intervals).text,
                  number_grouped(alignment->intervals).text);
    charts_add_histogram(page->data, alignment);
}

static void add_json_summary(json_t *data, const struct aggregate *aggregate)
{
    const struct summary *const summary = &aggregate->summary;
    const struct alignment *const alignment = &aggregate->alignment;
    json_set_count(data, "runs", summary->run_count);
    json_set_flag(data, "aligned", alignment->aligned);
    json_set_flag(data, "noiseless", aggregate->noiseless);
    json_set_count(data, "intervals", alignment->intervals);
    json_set_count(data, "exact_intervals", alignment->exact_intervals);
    json_set_range(data, "total", summary->total);
    json_t *const changes = json_add_array(data, "differences");
    for (size_t index = 0; index < aggregate->changes.count; index++) {
        const struct condition_change *const change = &aggregate->changes.items[index];
        json_t *const item = json_append_object(changes);
        json_set_text(item, "what", change->key);
        json_set_text(item, "process", change->image->id);
        json_set_text(item, "first", change->values[0]);
        json_set_text(item, "other", change->values[1]);
        json_set_count(item, "other_run", change->other_run + 1);
    }
    json_t *const paths = json_add_array(data, "paths");
    for (size_t index = 0; index < summary->run_count; index++)
        json_array_append_new(paths, json_text(summary->runs[index]->path));
    json_t *const bins = json_add_array(data, "histogram");
    for (size_t index = 0; index < alignment->bin_count; index++)
        json_array_append_new(bins,
                              json_count_pair("spread", alignment->histogram[index].spread,
                                              "intervals", alignment->histogram[index].intervals));
}

static void add_causes(const struct document *document, const struct aggregate *aggregate)
{
    if (aggregate->changes.count + aggregate->suggestions.count > 0)
        document_break(document);
    for (size_t index = 0; index < aggregate->changes.count; index++) {
        const struct condition_change *const change = &aggregate->changes.items[index];
        const bool in_first = change->image == aggregate->summary.runs[0]->images[0];
        document_remark(document, STYLE_WARNING, "differs",
                        "%s%s%s is '%s' in run 1 and '%s' in run %zu (%s)", change->label,
                        in_first ? "" : " of process ", in_first ? "" : change->image->id,
                        change->values[0], change->values[1], change->other_run + 1,
                        aggregate->summary.runs[change->other_run]->path);
    }
    view_add_hints(document, &aggregate->suggestions);
}

static void fill(const struct document *document, const void *subject)
{
    const struct aggregate *const aggregate = subject;
    const struct summary *const summary = &aggregate->summary;
    const struct run *const run = summary->runs[0];
    struct number_map frames = {0};
    view_add_command(document,
                     catalog_format(run->catalog, "%zu run%s of ", summary->run_count,
                                    plural(summary->run_count)),
                     run);
    view_add_filter(document, &summary->first->filter);
    view_add_counter(document, run, summary->exact, summary->complete);
    schedule_view_add_ranges(document, summary, "schedule", "Turns");
    if (document->format == OUTPUT_JSON)
        add_json_summary(document->data, aggregate);
    else if (document->format == OUTPUT_HTML)
        add_page_summary(document, aggregate);
    else
        print_summary(document, aggregate);
    aggregate_add_tables(document, aggregate, &frames);
    aggregate_add_divergence(document, &aggregate->alignment, &frames);
    add_causes(document, aggregate);
    view_add_warnings(document, &summary->warnings, run->catalog);
    json_frames_free(&frames);
}

bool aggregate_show(const struct aggregate *aggregate, struct view_request request)
{
    return view_show(request, "aggregate", aggregate->summary.runs[0], fill, aggregate);
}
