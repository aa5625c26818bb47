#include "tools/analysis/summary.h"

#include "tools/analysis/callers.h"

const struct summary_row *summary_find(const struct summary_table *table, const char *name)
{
    struct summary_row *row;
    HASH_FIND_PTR(table->rows, &name, row);
    return row;
}

static void add_to_row(struct summary *summary, struct summary_table *table, const char *name,
                       struct cost cost, uint64_t self)
{
    struct summary_row *row = (struct summary_row *)summary_find(table, name);
    if (!row) {
        row = pool_zeroed(&summary->pool, sizeof *row);
        row->name = name;
        HASH_ADD_PTR(table->rows, name, row);
    }
    row->current[MEASURE_COUNT] += cost.count;
    row->current[MEASURE_SELF] += self;
    row->current[MEASURE_CALLS] += cost.calls;
    row->current[MEASURE_BYTES] += cost.bytes;
}

static void end_run(struct summary_table *table, bool is_first)
{
    for (struct summary_row *row = table->rows; row; row = row->hh.next) {
        for (size_t measure = 0; measure < MEASURES; measure++) {
            range_include(&row->ranges[measure], row->current[measure], is_first);
            row->current[measure] = 0;
        }
    }
}

static void add_rows(struct summary *summary, const struct totals *totals, enum summary_depth depth)
{
    for (size_t index = 0; index < totals->region_count; index++) {
        const struct region *const region = totals->regions[index];
        const struct cost cost = {region->calls, region->total.allocator.bytes,
                                  region->total.count};
        add_to_row(summary, &summary->regions, region->name->text, cost, region->self);
    }
    for (size_t index = 0; index < totals->allocator_count; index++) {
        const struct allocator_row *const row = &totals->allocator[index];
        add_to_row(summary, &summary->allocator, row->function->text, row->cost, 0);
    }
    for (size_t index = 0; depth == SUMMARY_WITH_CALLERS && index < totals->site_count; index++) {
        const struct site *const site = totals->sites[index];
        const struct caller caller = caller_of(site->stack);
        add_to_row(summary, &summary->callers, caller_function(&caller), site->cost, 0);
    }
}

static void add_run(struct summary *summary, const struct totals *totals, bool is_first)
{
    summary->matched |= totals->matched;
    summary->exact &= totals->exact;
    summary->complete &= totals->complete;
    summary->flagged |= totals->total.flagged_intervals > 0;
    for (size_t index = 0; index < totals->random_count; index++)
        summary->real_randomness |= !totals->random[index]->defused;
    warnings_add_all(&summary->warnings, "", &totals->warnings);
    range_include(&summary->total, totals->total.count, is_first);
    end_run(&summary->regions, is_first);
    end_run(&summary->allocator, is_first);
    end_run(&summary->callers, is_first);
}

struct summary summary_build(struct run *const *runs, size_t run_count, struct filter filter,
                             enum summary_depth depth)
{
    struct summary summary = {
        .runs = runs, .run_count = run_count, .exact = true, .complete = true};
    for (size_t index = 0; index < run_count; index++) {
        struct totals *const totals = totals_build(runs[index], filter, TOTALS_WITHOUT_HEAP);
        add_rows(&summary, totals, depth);
        add_run(&summary, totals, index == 0);
        if (index == 0)
            summary.first = totals;
        else
            totals_free(totals);
    }
    return summary;
}

void summary_free(struct summary *summary)
{
    HASH_CLEAR(hh, summary->regions.rows);
    HASH_CLEAR(hh, summary->allocator.rows);
    HASH_CLEAR(hh, summary->callers.rows);
    pool_free(&summary->pool);
    warnings_free(&summary->warnings);
    totals_free(summary->first);
}
