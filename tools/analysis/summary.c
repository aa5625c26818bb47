#include "tools/analysis/summary.h"

#include "tools/analysis/callers.h"

#include <inttypes.h>

const char *const heap_figure_names[HEAP_FIGURES] = {[HEAP_PEAK] = "heap.peak",
                                                     [HEAP_LEAKED] = "heap.leaked",
                                                     [HEAP_CALLS] = "heap.calls",
                                                     [HEAP_BYTES] = "heap.bytes"};

const struct summary_row *summary_find(const struct summary_table *table, const char *name)
{
    struct summary_row *row;
    HASH_FIND_PTR(table->rows, &name, row);
    return row;
}

static struct summary_row *add_to_row(struct summary *summary, struct summary_table *table,
                                      const char *name, struct cost cost, uint64_t self)
{
    struct summary_row *row = (struct summary_row *)summary_find(table, name);
    if (!row) {
        row = pool_zeroed(&summary->pool,
                          sizeof *row + MEASURES * summary->run_count * sizeof(uint64_t));
        row->name = name;
        for (size_t measure = 0; measure < MEASURES; measure++)
            row->values[measure] = (uint64_t *)(row + 1) + measure * summary->run_count;
        HASH_ADD_PTR(table->rows, name, row);
    }
    row->values[MEASURE_COUNT][summary->runs_added] += cost.count;
    row->values[MEASURE_SELF][summary->runs_added] += self;
    row->values[MEASURE_CALLS][summary->runs_added] += cost.calls;
    row->values[MEASURE_BYTES][summary->runs_added] += cost.bytes;
    return row;
}

static int compare_values(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void finish_table(struct summary_table *table, size_t run_count)
{
    uint64_t *const sorted = NEW_ARRAY(sorted, run_count);
    for (struct summary_row *row = table->rows; row; row = row->hh.next) {
        for (size_t measure = 0; measure < MEASURES; measure++) {
            memcpy(sorted, row->values[measure], run_count * sizeof *sorted);
            SORT(sorted, run_count, compare_values);
            row->ranges[measure] = (struct range){sorted[0], sorted[run_count - 1]};
            row->medians[measure] =
                range_middle((struct range){sorted[(run_count - 1) / 2], sorted[run_count / 2]});
        }
    }
    free(sorted);
}

static void add_heap(struct summary *summary, const struct totals *totals)
{
    const uint64_t figures[HEAP_FIGURES] = {[HEAP_PEAK] = totals->heap.use.peak_bytes,
                                            [HEAP_LEAKED] = totals->heap.use.leaked.bytes,
                                            [HEAP_CALLS] = totals->total.allocator.calls,
                                            [HEAP_BYTES] = totals->total.allocator.bytes};
    for (size_t figure = 0; figure < HEAP_FIGURES; figure++)
        add_to_row(summary, &summary->heap, heap_figure_names[figure],
                   (struct cost){.count = figures[figure]}, 0);
    summary->peak_exact &= totals->heap.peak_exact;
    summary->misses_allocations |= totals->heap.misses_allocations;
    for (size_t index = 0; index < totals->site_count; index++) {
        const struct site *const site = totals->sites[index];
        const struct caller caller = caller_of(site->stack);
        const char *const function = caller_function(&caller);
        const struct blocks leaked = site->blocks.use.leaked;
        add_to_row(summary, &summary->callers, function, site->cost, 0);
        if (leaked.blocks > 0)
            add_to_row(summary, &summary->leaks, function,
                       (struct cost){.calls = leaked.blocks, .count = leaked.bytes}, 0);
    }
}

static void add_rows(struct summary *summary, const struct totals *totals, enum summary_depth depth)
{
    add_to_row(summary, &summary->whole, "total", (struct cost){.count = totals->total.count}, 0);
    for (size_t index = 0; index < totals->region_count; index++) {
        const struct region *const region = totals->regions[index];
        const struct cost cost = {region->calls, region->total.allocator.bytes,
                                  region->total.count};
        add_to_row(summary, &summary->regions, region->name->text, cost, region->self)->iterations =
            region->iterations;
    }
    for (size_t index = 0; index < totals->allocator_count; index++) {
        const struct allocator_row *const row = &totals->allocator[index];
        add_to_row(summary, &summary->allocator, row->function->text, row->cost, 0);
    }
    if (depth == SUMMARY_WITH_CALLERS)
        add_heap(summary, totals);
}

static void add_profile(struct summary *summary, const struct totals *totals)
{
    const struct profile *const profile = &totals->profile;
    summary->profile_whole &= profile_is_whole(profile, &totals->filter, totals->total.count);
    add_to_row(summary, &summary->profiled, "total", (struct cost){.count = profile->total}, 0);
    for (size_t index = 0; index < profile->function_count; index++) {
        const struct function_row *const counted = &profile->functions[index];
        const struct function *const function = counted->function;
        struct summary_row *const row =
            add_to_row(summary, &summary->functions, function->key,
                       (struct cost){counted->calls, 0, counted->self}, 0);
        row->code = (struct code_place){function, function->file, function->line};
        row->values[MEASURE_INCLUSIVE][summary->runs_added] = counted->total;
    }
    for (size_t index = 0; index < profile->line_count; index++) {
        const struct line_row *const line = &profile->lines[index];
        const char *const key = catalog_format(totals->run->catalog, "%p %p %" PRIu32,
                                               (const void *)line->code.function->key,
                                               (const void *)line->code.file, line->code.line);
        struct summary_row *const row =
            add_to_row(summary, &summary->lines, key, (struct cost){.count = line->self}, 0);
        row->code = line->code;
        row->size = MAX(row->size, line->size);
    }
}

static void add_run(struct summary *summary, const struct totals *totals)
{
    summary->matched |= totals->matched;
    summary->exact &= totals->exact;
    summary->complete &= totals->complete;
    if (!summary->obstacle)
        summary->obstacle = causes_first_obstacle(&totals->causes, totals->run->catalog);
    warnings_add_all(&summary->warnings, "", &totals->warnings);
    range_include(&summary->total, totals->total.count, summary->runs_added == 0);
    summary->runs_added++;
}

struct summary summary_build(struct run *const *runs, size_t run_count, struct filter filter,
                             enum summary_depth depth)
{
    struct summary summary = {.runs = runs,
                              .run_count = run_count,
                              .exact = true,
                              .complete = true,
                              .profile_kind = PROFILE_KIND_PATHS,
                              .peak_exact = true,
                              .profile_whole = true};
    for (size_t index = 0; index < run_count; index++)
        summary.profile_kind = MIN(summary.profile_kind, profile_kind_of(runs[index]));
    const bool with_profile = summary.profile_kind != PROFILE_KIND_NONE;
    for (size_t index = 0; index < run_count; index++) {
        struct totals *const totals =
            totals_build(runs[index], filter,
                         (with_profile ? TOTALS_WITH_PROFILE : TOTALS_PLAIN) |
                             (depth == SUMMARY_WITH_CALLERS ? TOTALS_WITH_HEAP : TOTALS_PLAIN));
        if (with_profile)
            add_profile(&summary, totals);
        add_rows(&summary, totals, depth);
        add_run(&summary, totals);
        if (index == 0)
            summary.first = totals;
        else
            totals_free(totals);
    }
    finish_table(&summary.whole, run_count);
    finish_table(&summary.regions, run_count);
    finish_table(&summary.allocator, run_count);
    finish_table(&summary.callers, run_count);
    finish_table(&summary.heap, run_count);
    finish_table(&summary.leaks, run_count);
    finish_table(&summary.profiled, run_count);
    finish_table(&summary.functions, run_count);
    finish_table(&summary.lines, run_count);
    return summary;
}

void summary_free(struct summary *summary)
{
    HASH_CLEAR(hh, summary->whole.rows);
    HASH_CLEAR(hh, summary->regions.rows);
    HASH_CLEAR(hh, summary->allocator.rows);
    HASH_CLEAR(hh, summary->callers.rows);
    HASH_CLEAR(hh, summary->heap.rows);
    HASH_CLEAR(hh, summary->leaks.rows);
    HASH_CLEAR(hh, summary->profiled.rows);
    HASH_CLEAR(hh, summary->functions.rows);
    HASH_CLEAR(hh, summary->lines.rows);
    pool_free(&summary->pool);
    warnings_free(&summary->warnings);
    totals_free(summary->first);
}
