#include "tools/analysis/diff.h"

#include "tools/analysis/conditions.h"
#include "tools/analysis/ending.h"
#include "tools/analysis/hints.h"
#include "tools/analysis/schedule.h"
#include "tools/base/numbers.h"

static const char *const side_names[SIDES] = {"base", "new"};

static struct changes match_rows(const struct summary_table *base, const struct summary_table *new)
{
    struct changes changes = {0};
    for (const struct summary_row *row = base->rows; row; row = row->hh.next)
        APPEND(changes.items, changes.count, change_of(row, summary_find(new, row->name)));
    for (const struct summary_row *row = new->rows; row; row = row->hh.next)
        if (!summary_find(base, row->name))
            APPEND(changes.items, changes.count, change_of(NULL, row));
    changes_sort(changes, CENTER_MEDIAN);
    return changes;
}

struct outlier {
    enum side side;
    size_t run;
    uint64_t distance;      /* from its side's median */
    uint64_t next_distance; /* of the run that is next farthest, on either side */
};

static struct outlier find_outlier(const struct diff *diff, const struct change *change)
{
    struct outlier outlier = {0};
    for (enum side side = SIDE_BASE; side < SIDES; side++) {
        const uint64_t median = change_value(change, side, MEASURE_COUNT);
        for (size_t run = 0; run < diff->sides[side].run_count; run++) {
            const uint64_t value = change->rows[side]->values[MEASURE_COUNT][run];
            const uint64_t away = MAX(value, median) - MIN(value, median);
            if (away > outlier.distance)
                outlier = (struct outlier){side, run, away, outlier.distance};
            else
                outlier.next_distance = MAX(outlier.next_distance, away);
        }
    }
    return outlier;
}

static bool seeds_vary(const struct summary *side)
{
    return strcmp(run_fact(side->runs[0], TRACE_FACT_SEED),
                  run_fact(side->runs[side->run_count - 1], TRACE_FACT_SEED)) != 0;
}

const char *diff_describe_outlier(const struct diff *diff, const struct change *change)
{
    const struct outlier outlier = find_outlier(diff, change);
    const struct summary *const side = &diff->sides[outlier.side];
    const struct run *const run = side->runs[outlier.run];
    const uint64_t value = change->rows[outlier.side]->values[MEASURE_COUNT][outlier.run];
    const uint64_t median = change_value(change, outlier.side, MEASURE_COUNT);
    const char *advice = "`detshim aggregate` shows where the runs differ";
    if (outlier.run == 0 && value > median && outlier.distance / 4 > outlier.next_distance)
        advice = "if the first run fills a cache, record with --warmup 1";
    else if (seeds_vary(side))
        advice = catalog_format(
            run->catalog, "its seed is %s, and a limit must be wider than the spread between seeds",
            run_fact(run, TRACE_FACT_SEED));
    return catalog_format(run->catalog,
                          "%s run %zu (%s) stands out with %s, against a median of %s; %s",
                          side_names[outlier.side], outlier.run + 1, run->path,
                          number_grouped(value).text, number_grouped(median).text, advice);
}

/* One run that is far from all the others can hide any change within the noise. */
static void warn_of_outlier(struct diff *diff)
{
    const struct outlier outlier = find_outlier(diff, &diff->total);
    if (outlier.distance / 10 > outlier.next_distance &&
        outlier.distance > change_value(&diff->total, outlier.side, MEASURE_COUNT) / 100)
        warnings_add(&diff->warnings, "%s", diff_describe_outlier(diff, &diff->total));
}

__attribute__((format(printf, 2, 3))) static void declare_unfit(struct diff *diff,
                                                                const char *format, ...)
{
    char *reason;
    FORMAT_ARGUMENTS(reason, format);
    warnings_add(&diff->warnings, "%s", reason);
    if (!diff->unfit_for_gate)
        diff->unfit_for_gate = catalog_string(diff->sides[0].runs[0]->catalog, span_of(reason));
    free(reason);
}

static size_t count_abrupt_endings(const struct run *run, const struct filter *filter)
{
    size_t count = 0;
    for (size_t index = 0; index < run->image_count; index++)
        count += run->images[index]->header.ending == TRACE_ENDING_NONE &&
                 filter_takes_image(filter, run->images[index]);
    return count;
}

/* A program that stops early has a lower count, which must not pass for an improvement. */
static void check_ending(struct diff *diff, const struct run *run)
{
    const struct run *const base = diff->sides[SIDE_BASE].runs[0];
    const char *const expected = ending_outcome(ending_of_first_process(base));
    const struct image *const last = ending_of_first_process(run);
    const struct filter *const filter = &diff->sides[SIDE_BASE].first->filter;
    struct condition_changes changes = {.filter = filter};
    conditions_compare(&changes, base, run, 0);
    const struct condition_change *const child = conditions_find(&changes, "ending");
    if (strcmp(expected, ending_outcome(last)) != 0)
        declare_unfit(diff, "the program ended differently: %s in %s, but %s in %s", expected,
                      base->path, ending_outcome(last), run->path);
    else if (last->header.ending == TRACE_ENDING_NONE)
        declare_unfit(diff, "the program was killed or crashed in %s", run->path);
    else if (child)
        declare_unfit(diff, "process %s (%s) ended differently: %s in %s, but %s in %s",
                      child->image->id, image_program(child->image), child->values[0], base->path,
                      child->values[1], run->path);
    else if (count_abrupt_endings(run, filter) > count_abrupt_endings(base, filter))
        declare_unfit(diff, "more processes were killed or crashed in %s than in %s", run->path,
                      base->path);
    free(changes.items);
}

/* Runs of two builds or scripts in one folder would pass for noise, and hide a regression. */
static void check_side_is_uniform(struct diff *diff, enum side side)
{
    const struct summary *const summary = &diff->sides[side];
    struct condition_changes changes = {0};
    for (size_t index = 1; index < summary->run_count; index++)
        conditions_compare(&changes, summary->runs[0], summary->runs[index], index);
    const struct condition_change *const mixed = conditions_find_mixed(&changes);
    /* An input that is made afresh for each run may differ in ways that cost nothing. */
    if (mixed && (strcmp(mixed->key, "file") != 0 || range_spread(summary->total) > 0))
        declare_unfit(diff,
                      "the %s runs did not all measure the same thing: %s differs among them (%s "
                      "and %s); record them again with --overwrite",
                      side_names[side], mixed->label, mixed->values[0], mixed->values[1]);
    free(changes.items);
}

static void check_side(struct diff *diff, enum side side)
{
    const struct summary *const summary = &diff->sides[side];
    warnings_add_all(&diff->warnings, side == SIDE_BASE ? "base: " : "new: ", &summary->warnings);
    if (summary->obstacle && !diff->unfit_for_gate)
        diff->unfit_for_gate =
            catalog_format(summary->runs[0]->catalog, "the %s data is %s: %s", side_names[side],
                           summary->complete ? "not exact" : "incomplete", summary->obstacle);
    check_side_is_uniform(diff, side);
    for (size_t index = 0; index < summary->run_count; index++)
        check_ending(diff, summary->runs[index]);
}

/* The binaries, their arguments and the files that those name are what a user changes on purpose.
 */
static void warn_of_conditions(struct diff *diff, const struct condition_changes *changes)
{
    for (size_t index = 0; index < changes->count; index++) {
        const struct condition_change *const change = &changes->items[index];
        if (change->minor && diff->total.status == CHANGE_NONE)
            continue;
        if (strcmp(change->key, "binary") != 0 && strcmp(change->key, "command") != 0 &&
            strcmp(change->key, "file") != 0 && strcmp(change->key, "ending") != 0)
            warnings_add(&diff->warnings, "%s differs: '%s' in the base, '%s' in the new; %s",
                         change->label, change->values[0], change->values[1], change->remedy);
    }
}

/* Runs that agree within a side prove little: they may all have read the same second. */
static void explain(struct diff *diff)
{
    const struct summary *const base = &diff->sides[SIDE_BASE];
    const struct summary *const new = &diff->sides[SIDE_NEW];
    struct condition_changes changes = {0};
    conditions_compare(&changes, base->runs[0], new->runs[0], 0);
    warn_of_conditions(diff, &changes);
    diff->one_build = conditions_one_build(base->runs[0], new->runs[0]);
    if (diff->total.status != CHANGE_NONE || range_spread(new->total) > 0) {
        const struct evidence evidence = {new->runs[0], &new->first->filter, NULL, &changes};
        schedule_add_hints(&diff->suggestions, new->runs, new->run_count);
        hints_add_inputs(&diff->suggestions, &evidence);
        hints_add_defusals(&diff->suggestions, &evidence);
    }
    free(changes.items);
}

struct diff diff_build(struct run *const *runs, size_t base_count, size_t run_count,
                       struct filter filter)
{
    struct diff diff = {.sides = {summary_build(runs, base_count, filter, SUMMARY_WITH_CALLERS),
                                  summary_build(runs + base_count, run_count - base_count, filter,
                                                SUMMARY_WITH_CALLERS)}};
    const struct summary *const base = &diff.sides[SIDE_BASE];
    const struct summary *const new = &diff.sides[SIDE_NEW];
    diff.total = change_of(base->whole.rows, new->whole.rows);
    diff.regions = match_rows(&base->regions, &new->regions);
    diff.allocator = match_rows(&base->allocator, &new->allocator);
    diff.callers = match_rows(&base->callers, &new->callers);
    for (size_t figure = 0; figure < HEAP_FIGURES; figure++)
        diff.heap[figure] = change_of(summary_find(&base->heap, heap_figure_names[figure]),
                                      summary_find(&new->heap, heap_figure_names[figure]));
    diff.leaks = match_rows(&base->leaks, &new->leaks);
    diff.profile = profile_diff_build(diff.sides);
    if (diff.profile.kind == PROFILE_KIND_NONE && base->profile_kind != new->profile_kind)
        warnings_add(
            &diff.warnings,
            "the %s has no profile, so functions cannot be compared; record it with --profile %s",
            base->profile_kind ? "new side" : "base",
            profile_kind_name(MAX(base->profile_kind, new->profile_kind)));
    check_side(&diff, SIDE_BASE);
    check_side(&diff, SIDE_NEW);
    explain(&diff);
    warn_of_outlier(&diff);
    if (strcmp(run_fact(runs[0], TRACE_FACT_EXACT), "1") != 0 &&
        MIN(base->run_count, new->run_count) == 1)
        warnings_add(&diff.warnings, "the counter has noise, which one run cannot show; record "
                                     "each side with `detshim run -n 5`");
    warnings_add_all(&diff.warnings, "", &runs[0]->catalog->warnings);
    return diff;
}

void diff_free(struct diff *diff)
{
    summary_free(&diff->sides[SIDE_BASE]);
    summary_free(&diff->sides[SIDE_NEW]);
    free(diff->regions.items);
    free(diff->allocator.items);
    free(diff->callers.items);
    free(diff->leaks.items);
    profile_diff_free(&diff->profile);
    warnings_free(&diff->warnings);
    warnings_free(&diff->suggestions);
}
