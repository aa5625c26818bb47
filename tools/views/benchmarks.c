#include "tools/views/benchmarks.h"

#include "tools/analysis/lists.h"

static void add_per_iteration(struct table *table, uint64_t total, uint64_t iterations)
{
    table_add_number(table, total / iterations);
    table_reword_last(table, number_quotient(total, iterations).text);
}

void benchmarks_add_table(const struct document *document, const struct totals *totals,
                          const struct summary *series)
{
    const struct column columns[] = {{"Benchmark, per iteration", COLUMN_TEXT},
                                     {view_unit_heading(totals->run), COLUMN_NUMBER},
                                     {"Noise", COLUMN_NUMBER},
                                     {"Allocations", COLUMN_NUMBER},
                                     {"Bytes", COLUMN_NUMBER},
                                     {"Iterations", COLUMN_EXTRA},
                                     {"", COLUMN_LABEL}};
    struct table table = TABLE_IN(document, totals->benchmark_count ? "Benchmarks" : NULL, NULL,
                                  columns, totals->benchmark_count);
    const bool repeated = series && series->run_count > 1;
    const bool has_allocations = list_has(run_fact(totals->run, TRACE_FACT_HOOKS), "alloc");
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct region *const benchmark = totals->benchmarks[index];
        const struct tally *const total = &benchmark->total;
        const uint64_t iterations = benchmark->iterations;
        const struct summary_row *const row =
            repeated ? summary_find(&series->regions, benchmark->name->text) : NULL;
        table_add(&table, benchmark->name->text);
        add_per_iteration(&table, row ? row->medians[MEASURE_COUNT] : total->count, iterations);
        table_add_format(
            &table, "%s%s", row ? "±" : "",
            row ? number_quotient(range_spread(row->ranges[MEASURE_COUNT]), 2 * iterations).text
                : "");
        table_add(&table,
                  has_allocations ? number_quotient(total->allocations, iterations).text : "");
        table_add(&table,
                  has_allocations ? number_quotient(total->allocator.bytes, iterations).text : "");
        table_add_number(&table, iterations);
        table_add(&table, total->flagged_intervals ? "not exact" : benchmark->caveat);
        table_style_last(&table, STYLE_WARNING);
    }
    table_finish(&table);
}

static void fill(const struct document *document, const void *subject)
{
    const struct summary *const series = subject;
    const struct run *const run = series->runs[0];
    document_fact(document, STYLE_PLAIN, "Run", "%s%s", run->path,
                  series->run_count > 1 ? " and the next ones" : "");
    view_add_counter(document, run, series->exact, series->complete);
    benchmarks_add_table(document, series->first, series);
    view_add_warnings(document, &series->warnings, run->catalog);
}

void benchmarks_show(const struct summary *series, FILE *stream)
{
    view_show((struct view_request){OUTPUT_TEXT, stream, SIZE_MAX}, "bench", series->runs[0], fill,
              series);
}
