#include "tools/views/benchmarks.h"

#include "tools/analysis/lists.h"

enum figure { FIGURE_COUNT, FIGURE_ALLOCATIONS, FIGURE_BYTES, FIGURES };

struct row {
    uint64_t totals[FIGURES];
    const struct summary_row *of_series; /* NULL for a single run */
};

static struct row row_of(const struct region *benchmark, const struct summary *series)
{
    const struct tally *const total = &benchmark->total;
    const struct summary_row *const summary =
        series && series->run_count > 1 ? summary_find(&series->regions, benchmark->name->text)
                                        : NULL;
    return (struct row){{summary ? summary->medians[MEASURE_COUNT] : total->count,
                         total->allocations, total->allocator.bytes},
                        summary};
}

/* The digits line up if all of a column has a decimal, or none. */
static void add_per_iteration(struct table *table, uint64_t total, uint64_t iterations,
                              bool with_decimal)
{
    const __uint128_t tenths = ((__uint128_t)total * 10 + iterations / 2) / iterations;
    table_add_number(table, total / iterations);
    if (!with_decimal)
        return;
    char *const text = string_format("%s.%u", number_grouped((uint64_t)(tenths / 10)).text,
                                     (uint32_t)(tenths % 10));
    table_reword_last(table, text);
    free(text);
}

static void add_row(struct table *table, const struct region *benchmark, struct row row,
                    const bool with_decimal[FIGURES], bool has_allocations)
{
    const uint64_t iterations = benchmark->iterations;
    table_add(table, benchmark->name->text);
    add_per_iteration(table, row.totals[FIGURE_COUNT], iterations, with_decimal[FIGURE_COUNT]);
    if (row.of_series)
        table_add_format(
            table, "±%s",
            number_quotient(range_spread(row.of_series->ranges[MEASURE_COUNT]), 2 * iterations)
                .text);
    else
        table_add(table, "");
    for (enum figure figure = FIGURE_ALLOCATIONS; figure < FIGURES; figure++) {
        add_per_iteration(table, row.totals[figure], iterations, with_decimal[figure]);
        if (!has_allocations)
            table_reword_last(table, "");
    }
    table_add_number(table, iterations);
    table_add(table, benchmark->total.flagged_intervals ? "not exact" : benchmark->caveat);
    table_style_last(table, STYLE_WARNING);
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
    const bool has_allocations = list_has(run_fact(totals->run, TRACE_FACT_HOOKS), "alloc");
    struct region *const *const benchmarks = totals->benchmarks;
    bool with_decimal[FIGURES] = {0};
    for (size_t index = 0; index < table.rows_wanted; index++)
        for (enum figure figure = FIGURE_COUNT; figure < FIGURES; figure++)
            with_decimal[figure] |=
                row_of(benchmarks[index], series).totals[figure] % benchmarks[index]->iterations !=
                0;
    for (size_t index = 0; index < table.rows_wanted; index++)
        add_row(&table, benchmarks[index], row_of(benchmarks[index], series), with_decimal,
                has_allocations);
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
