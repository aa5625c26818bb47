#include "tools/analysis/aggregate.h"

#include "tools/analysis/lists.h"

static bool any_thread_differs_in(const struct alignment *alignment, enum difference_kind kind)
{
    for (size_t index = 0; index < alignment->thread_count; index++)
        if (alignment->threads[index].first[kind].found)
            return true;
    return false;
}

static bool has_threads(const struct run *run)
{
    for (size_t index = 0; index < run->image_count; index++)
        for (size_t thread = 0; thread < run->images[index]->thread_count; thread++)
            if (run->images[index]->threads[thread].identity.origin == TRACE_ORIGIN_THREAD)
                return true;
    return false;
}

/* Returns whether there was any. */
static bool suggest_default_defusals(struct aggregate *aggregate, const struct run *run)
{
    struct warnings *const suggestions = &aggregate->suggestions;
    const size_t earlier = suggestions->count;
    const char *const defused = run_fact(run, TRACE_FACT_DEFUSE);
    const char *const aslr = run_fact(run, TRACE_FACT_ASLR);
    if (!list_has(defused, "random"))
        warnings_add(suggestions, "randomness was not defused: try DETSHIM_DEFUSE=+random");
    else if (aggregate->summary.real_randomness)
        warnings_add(suggestions, "real randomness was drawn: try DETSHIM_RANDOM_FROM=all");
    if (strcmp(aslr, "on") == 0)
        warnings_add(suggestions, "ASLR was on and moves addresses: try DETSHIM_DEFUSE=+aslr");
    if (strcmp(aslr, "forbidden") == 0)
        warnings_add(suggestions,
                     "ASLR moves addresses, and this system forbids switching it off: allow the "
                     "personality system call (in Docker, --security-opt seccomp=unconfined)");
    if (!list_has(defused, "thread-start") && has_threads(run))
        warnings_add(suggestions,
                     "new threads race their creators: try DETSHIM_DEFUSE=+thread-start");
    if (!list_has(defused, "purge") && suggestions->count == earlier)
        warnings_add(suggestions,
                     "jemalloc and mimalloc purge by the clock: try DETSHIM_DEFUSE=+purge");
    return suggestions->count > earlier;
}

static void suggest_further_defusals(struct warnings *suggestions, const struct run *run)
{
    const char *const defused = run_fact(run, TRACE_FACT_DEFUSE);
    const bool clock = list_has(defused, "clock");
    const bool pid = list_has(defused, "pid");
    if (has_threads(run) || run->image_count > 1)
        warnings_add(suggestions,
                     "threads and processes that wait for each other take different paths as "
                     "their timing changes: look at one with --thread, or run with one worker");
    if (!clock || !pid)
        warnings_add(suggestions, "the program may use %s: try DETSHIM_DEFUSE=%s",
                     clock ? "its process id"
                     : pid ? "the time"
                           : "the time or its process id",
                     clock ? "+pid"
                     : pid ? "+clock"
                           : "+clock,+pid");
    warnings_add(suggestions, "a file that one run leaves behind can change the next: start each "
                              "from the same files");
}

/* From the likeliest cause. Guesses are made only where nothing is known to be wrong. */
static void suggest(struct aggregate *aggregate)
{
    const struct alignment *const alignment = &aggregate->alignment;
    const struct run *const run = aggregate->summary.runs[0];
    struct warnings *const suggestions = &aggregate->suggestions;
    if (strcmp(run_fact(run, TRACE_FACT_EXACT), "1") != 0 &&
        any_thread_differs_in(alignment, DIFFERENCE_COUNT)) {
        warnings_add(suggestions,
                     "the counter %s has noise of its own: try DETSHIM_COUNTER=instructions:soft",
                     run_fact(run, TRACE_FACT_COUNTER));
        if (alignment->aligned && !any_thread_differs_in(alignment, DIFFERENCE_SIZES) &&
            !any_thread_differs_in(alignment, DIFFERENCE_ADDRESSES))
            return;
    }
    for (size_t index = 0; index < aggregate->changes.count; index++) {
        const struct condition_change *const change = &aggregate->changes.items[index];
        warnings_add(suggestions, "%s", change->remedy);
    }
    if (!suggest_default_defusals(aggregate, run) && aggregate->changes.count == 0)
        suggest_further_defusals(suggestions, run);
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
    aggregate.noiseless = alignment->aligned &&
                          alignment->exact_intervals == alignment->intervals &&
                          !any_thread_differs_in(alignment, DIFFERENCE_SIZES);
    if (alignment_worst_thread(alignment))
        suggest(&aggregate);
    const struct condition_change *const mixed = conditions_find_mixed(&aggregate.changes);
    if (mixed && !aggregate.noiseless)
        warnings_add(&aggregate.summary.warnings,
                     "these runs are not all of one thing, so what differs is not noise: %s "
                     "differs among them. Compare them with `detshim diff`",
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
