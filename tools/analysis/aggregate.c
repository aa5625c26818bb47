#include "tools/analysis/aggregate.h"

#include "tools/analysis/hints.h"
#include "tools/analysis/overcount.h"
#include "tools/analysis/schedule.h"

static bool any_thread_differs_in(const struct alignment *alignment, enum difference_kind kind)
{
    for (size_t index = 0; index < alignment->thread_count; index++)
        if (alignment->threads[index].first[kind].found)
            return true;
    return false;
}

/* A first run that differs from later ones that agree has left something behind for them. */
static bool first_run_stands_out(const struct summary *summary)
{
    const uint64_t *const totals = summary->whole.rows->values[MEASURE_COUNT];
    for (size_t index = 2; index < summary->run_count; index++)
        if (totals[index] != totals[1])
            return false;
    return summary->run_count > 2 && totals[0] != totals[1];
}

/* From the likeliest cause. */
static void suggest(struct aggregate *aggregate)
{
    const struct alignment *const alignment = &aggregate->alignment;
    const struct run *const run = aggregate->summary.runs[0];
    struct warnings *const suggestions = &aggregate->suggestions;
    const struct condition_change *const seeds =
        conditions_find(&aggregate->changes, TRACE_FACT_SEED);
    if (strcmp(run_fact(run, TRACE_FACT_EXACT), "1") != 0 &&
        any_thread_differs_in(alignment, DIFFERENCE_COUNT)) {
        warnings_add(suggestions, "the counter %s has noise of its own; try %s",
                     run_fact(run, TRACE_FACT_COUNTER),
                     hint_setting(run, "counter", "instructions:soft"));
        if (alignment->aligned && !any_thread_differs_in(alignment, DIFFERENCE_SIZES) &&
            !any_thread_differs_in(alignment, DIFFERENCE_ADDRESSES))
            return;
    }
    for (size_t index = 0; index < aggregate->changes.count; index++) {
        const struct condition_change *const change = &aggregate->changes.items[index];
        if (change != seeds)
            warnings_add(suggestions, "%s", change->remedy);
    }
    /* Seeds are varied on purpose, and what they change would hide the signs of any other cause. */
    if (seeds) {
        warnings_add(
            suggestions,
            "this is the spread between seeds, which a gate's limit must be wider than. To see "
            "whether there is noise as well, give every run the same --seed");
        return;
    }
    if (first_run_stands_out(&aggregate->summary))
        warnings_add(suggestions,
                     "only the first run differs, so it may have filled a cache; try `detshim run "
                     "--warmup 1`, or --prepare to start each run from the same files");
    const struct evidence evidence = {run, &aggregate->summary.first->filter,
                                      alignment_worst_thread(alignment)->thread->image,
                                      &aggregate->changes};
    schedule_add_hints(suggestions, aggregate->summary.runs, aggregate->summary.run_count);
    hints_add_inputs(suggestions, &evidence);
    hints_add_defusals(suggestions, &evidence);
    if (strcmp(run_fact(run, TRACE_FACT_EXACT), "1") == 0 && overcount_caveat(run) &&
        any_thread_differs_in(alignment, DIFFERENCE_COUNT))
        warnings_add(suggestions, "small differences may come from the counter %s: %s; try %s",
                     run_fact(run, TRACE_FACT_COUNTER), overcount_caveat(run),
                     hint_setting(run, "counter", "instructions:soft"));
}

static int compare_by_self(const void *left_row, const void *right_row)
{
    const struct summary_row *const left = *(const struct summary_row *const *)left_row;
    const struct summary_row *const right = *(const struct summary_row *const *)right_row;
    const int order = COMPARE(right->ranges[MEASURE_SELF].max, left->ranges[MEASURE_SELF].max);
    return order ? order : strcmp(left->name, right->name);
}

struct aggregate aggregate_build(struct run *const *runs, size_t run_count, struct filter filter,
                                 size_t noisiest_wanted)
{
    struct aggregate aggregate = {
        .summary = summary_build(runs, run_count, filter, SUMMARY_WITHOUT_CALLERS),
        .alignment = alignment_build(runs, run_count, filter, noisiest_wanted)};
    const struct alignment *const alignment = &aggregate.alignment;
    for (const struct summary_row *row = aggregate.summary.regions.rows; row; row = row->hh.next)
        APPEND(aggregate.regions, aggregate.region_count, row);
    SORT(aggregate.regions, aggregate.region_count, compare_by_self);
    for (size_t index = 1; index < run_count; index++)
        conditions_compare(&aggregate.changes, runs[0], runs[index], index);
    for (const struct summary_row *row = aggregate.summary.functions.rows; row; row = row->hh.next)
        aggregate.functions_differ |= range_spread(row->ranges[MEASURE_COUNT]) > 0;
    aggregate.noiseless = alignment->aligned &&
                          alignment->exact_intervals == alignment->intervals &&
                          !any_thread_differs_in(alignment, DIFFERENCE_SIZES);
    if (alignment_worst_thread(alignment))
        suggest(&aggregate);
    const struct condition_change *const mixed = conditions_find_mixed(&aggregate.changes);
    if (mixed && !aggregate.noiseless)
        warnings_add(&aggregate.summary.warnings,
                     "the runs did not all measure the same thing, because %s differs among them. "
                     "That is a change and not noise, so compare them with `detshim diff`",
                     mixed->label);
    if (run_count == 1)
        warnings_add(&aggregate.summary.warnings,
                     "one run cannot show noise; record several with `detshim run -n 5`");
    return aggregate;
}

void aggregate_free(struct aggregate *aggregate)
{
    free(aggregate->regions);
    free(aggregate->changes.items);
    warnings_free(&aggregate->suggestions);
    alignment_free(&aggregate->alignment);
    summary_free(&aggregate->summary);
}
