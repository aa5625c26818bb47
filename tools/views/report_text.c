#include "tools/views/report.h"

#include "tools/analysis/ending.h"
#include "tools/views/region_events.h"
#include "tools/views/text.h"

struct page {
    FILE *stream;
    const struct totals *totals;
    struct report_layout layout;
    const char *unit;
};

static void print_heap(const struct page *page)
{
    const struct totals *const totals = page->totals;
    terminal_paragraph(page->stream, STYLE_DIM, "Heap       ",
                       "peak %s%s bytes%s%s; unfreed %s bytes in %s block%s",
                       totals->peak_exact ? "" : "~", number_grouped(totals->peak_bytes).text,
                       totals->process_count > 1 ? " in one process" : "",
                       totals->peak_exact ? "" : " (an estimate: threads overlap)",
                       number_grouped(totals->unfreed.bytes).text,
                       number_grouped(totals->unfreed.blocks).text, plural(totals->unfreed.blocks));
}

static void print_summary(const struct page *page)
{
    FILE *const stream = page->stream;
    const struct totals *const totals = page->totals;
    const struct run *const run = totals->run;
    const struct cost allocator = totals->total.allocator;
    text_print_command(stream, "", run);
    terminal_paragraph(stream, STYLE_DIM, "Run        ", "%s: %s process%s, %s thread%s, %s",
                       run->path, number_grouped(totals->process_count).text,
                       totals->process_count == 1 ? "" : "es",
                       number_grouped(totals->thread_count).text, plural(totals->thread_count),
                       ending_outcome(ending_of_first_process(run)));
    text_print_filter(stream, &totals->filter);
    terminal_paragraph(stream, STYLE_DIM, "Counter    ", "%s",
                       text_counter(run, totals->exact, totals->complete));
    terminal_paragraph(stream, STYLE_DIM, "Total      ", "%s %s",
                       number_grouped(totals->total.count).text, run_unit(run));
    if (totals->interrupts > 0)
        terminal_paragraph(stream, STYLE_DIM, "Interrupts ", "%s, already taken off",
                           number_grouped(totals->interrupts).text);
    if (allocator.calls == 0)
        return;
    const struct number_text share = number_share(allocator.count, totals->total.count);
    terminal_paragraph(stream, STYLE_DIM, "Allocator  ", "%s %s%s%s%s in %s call%s, for %s bytes",
                       number_grouped(allocator.count).text, run_unit(run), *share.text ? " (" : "",
                       share.text, *share.text ? ")" : "", number_grouped(allocator.calls).text,
                       plural(allocator.calls), number_grouped(allocator.bytes).text);
    print_heap(page);
}

/* Blank for 0, so that a column of nothing else goes. */
static void add_unless_zero(struct table *table, uint64_t number)
{
    table_add(table, number ? number_grouped(number).text : "");
}

static void add_share(struct table *table, const struct page *page, uint64_t count)
{
    table_add(table, number_share(count, page->totals->total.count).text);
}

static void print_allocator(const struct page *page)
{
    const struct column columns[] = {{"Allocator function", COLUMN_SYMBOL},
                                     {"Calls", COLUMN_NUMBER},
                                     {"Failed", COLUMN_NUMBER},
                                     {"Bytes", COLUMN_NUMBER},
                                     {page->unit, COLUMN_NUMBER},
                                     {"Per call", COLUMN_EXTRA},
                                     {"Share", COLUMN_EXTRA}};
    struct table table = TABLE_OF(columns);
    const struct totals *const totals = page->totals;
    for (size_t index = 0; index < MIN(totals->allocator_count, page->layout.top); index++) {
        const struct allocator_row *const row = &totals->allocator[index];
        table_add(&table, row->function->text);
        table_add_number(&table, row->cost.calls);
        add_unless_zero(&table, row->failed_calls);
        add_unless_zero(&table, row->cost.bytes);
        table_add_number(&table, row->cost.count);
        table_add_number(&table, (row->cost.count + row->cost.calls / 2) / row->cost.calls);
        add_share(&table, page, row->cost.count);
    }
    text_print_table(page->stream, &table, totals->allocator_count);
}

static void print_stacks(const struct page *page, struct caller_rows rows)
{
    for (size_t index = 0; index < MIN(rows.count, page->layout.top); index++) {
        const struct caller_row *const row = &rows.items[index];
        const struct site *const site = row->costliest;
        fputc('\n', page->stream);
        terminal_paragraph(
            page->stream, STYLE_BOLD, "Stack ", "of %s of the %s call%s from %s, to %s",
            number_grouped(site->cost.calls).text, number_grouped(row->cost.calls).text,
            plural(row->cost.calls), row->key.place, site->function->text);
        text_print_stack(page->stream, site->stack, SIZE_MAX);
    }
}

static void print_callers(const struct page *page)
{
    const struct totals *const totals = page->totals;
    if (strcmp(run_fact(totals->run, TRACE_FACT_STACK), "0") == 0)
        return;
    const struct column columns[] = {{"Call site", COLUMN_SYMBOL}, {"At", COLUMN_TEXT},
                                     {"Through", COLUMN_DETAIL},   {"Calls", COLUMN_NUMBER},
                                     {"Bytes", COLUMN_NUMBER},     {"Unfreed", COLUMN_EXTRA},
                                     {page->unit, COLUMN_NUMBER}};
    struct table table = TABLE_OF(columns);
    const struct caller_rows rows = caller_rows_build(totals, page->layout.order);
    for (size_t index = 0; index < MIN(rows.count, page->layout.top); index++) {
        const struct caller_row *const row = &rows.items[index];
        table_add(&table, row->key.function);
        table_add(&table, row->key.place);
        table_add(&table, row->key.callee);
        table_style_last(&table, STYLE_DIM);
        table_add_number(&table, row->cost.calls);
        table_add_number(&table, row->cost.bytes);
        add_unless_zero(&table, row->unfreed.bytes);
        table_add_number(&table, row->cost.count);
    }
    text_print_table(page->stream, &table, rows.count);
    if (page->layout.stacks)
        print_stacks(page, rows);
    free(rows.items);
}

static void print_regions(const struct page *page)
{
    const struct column columns[] = {{"Region", COLUMN_SYMBOL}, {"Calls", COLUMN_NUMBER},
                                     {"Self", COLUMN_NUMBER},   {"Total", COLUMN_NUMBER},
                                     {"Share", COLUMN_EXTRA},   {"In allocator", COLUMN_EXTRA},
                                     {"", COLUMN_LABEL}};
    struct table table = TABLE_OF(columns);
    const struct totals *const totals = page->totals;
    for (size_t index = 0; index < MIN(totals->region_count, page->layout.top); index++) {
        const struct region *const region = totals->regions[index];
        table_add(&table, region->name->text);
        table_add_number(&table, region->calls);
        table_add_number(&table, region->self);
        table_add_number(&table, region->total.count);
        add_share(&table, page, region->total.count);
        add_unless_zero(&table, region->total.allocator.count);
        table_add(&table, region->total.flagged_intervals ? "not exact"
                          : region->left_open             ? "left open"
                                                          : "");
        table_style_last(&table, STYLE_WARNING);
    }
    text_print_table(page->stream, &table, totals->region_count);
}

static void print_marks(const struct page *page)
{
    const struct column columns[] = {{"Mark", COLUMN_SYMBOL}, {"Hits", COLUMN_NUMBER}};
    struct table table = TABLE_OF(columns);
    const struct totals *const totals = page->totals;
    for (size_t index = 0; index < MIN(totals->mark_count, page->layout.top); index++) {
        table_add(&table, totals->marks[index]->name->text);
        table_add_number(&table, totals->marks[index]->marks);
    }
    text_print_table(page->stream, &table, totals->mark_count);
}

static int compare_by_position(const void *left, const void *right)
{
    return COMPARE(((const struct thread_row *)left)->thread->position,
                   ((const struct thread_row *)right)->thread->position);
}

static int compare_by_count(const void *left_row, const void *right_row)
{
    const struct thread_row *const left = left_row;
    const struct thread_row *const right = right_row;
    const int order = COMPARE(right->tally.count, left->tally.count);
    return order ? order : compare_by_position(left, right);
}

static void add_thread(struct table *table, const struct page *page, const struct thread_row *row)
{
    const struct thread *const thread = row->thread;
    const bool starts_process = thread->id == thread->image->id;
    table_add(table, thread->id);
    table_add(table,
              starts_process || !*thread->name ? image_program(thread->image) : thread->name);
    table_add_number(table, row->tally.count);
    add_share(table, page, row->tally.count);
    add_unless_zero(table, row->tally.allocator.calls);
    table_add(table, starts_process ? ending_text(thread->image) : row->cut_off ? "cut off" : "");
}

/* The costliest, in order of creation. */
static void print_threads(const struct page *page)
{
    const struct totals *const totals = page->totals;
    if (totals->thread_count < 2)
        return;
    const struct column columns[] = {
        {totals->process_count > 1 ? "Process or thread" : "Thread", COLUMN_TEXT},
        {"Name", COLUMN_TEXT},
        {page->unit, COLUMN_NUMBER},
        {"Share", COLUMN_EXTRA},
        {"Allocator calls", COLUMN_EXTRA},
        {"Ending", COLUMN_TEXT}};
    struct table table = TABLE_OF(columns);
    const size_t size = totals->thread_count * sizeof *totals->threads;
    const size_t shown = MIN(totals->thread_count, page->layout.top);
    struct thread_row *const rows = xmemdup(totals->threads, size, size);
    SORT(rows, totals->thread_count, compare_by_count);
    SORT(rows, shown, compare_by_position);
    for (size_t index = 0; index < shown; index++)
        add_thread(&table, page, &rows[index]);
    text_print_table(page->stream, &table, totals->thread_count);
    free(rows);
}

static void print_random(const struct page *page)
{
    const struct column columns[] = {{"Randomness from", COLUMN_TEXT}, {"Drawn for", COLUMN_TEXT},
                                     {"First by", COLUMN_DETAIL},      {"Calls", COLUMN_NUMBER},
                                     {"Bytes", COLUMN_NUMBER},         {"Defused", COLUMN_LABEL}};
    struct table table = TABLE_OF(columns);
    const struct totals *const totals = page->totals;
    for (size_t index = 0; index < MIN(totals->random_count, page->layout.top); index++) {
        const struct random_row *const row = totals->random[index];
        const struct caller caller = caller_of(row->first_stack);
        table_add(&table, row->source->text);
        table_add(&table, row->module->name);
        table_add(&table, caller.frame && caller.location->named ? caller.location->function : "");
        table_add_number(&table, row->cost.calls);
        table_add_number(&table, row->cost.bytes);
        table_add(&table, row->defused ? "yes" : "no");
        table_style_last(&table, row->defused ? STYLE_PLAIN : STYLE_WARNING);
    }
    text_print_table(page->stream, &table, totals->random_count);
}

void report_print_text(const struct totals *totals, struct report_layout layout, FILE *stream)
{
    const struct page page = {stream, totals, layout, text_unit_heading(totals->run)};
    print_summary(&page);
    print_regions(&page);
    region_events_print(totals, layout.top, stream);
    print_marks(&page);
    print_allocator(&page);
    print_callers(&page);
    print_threads(&page);
    print_random(&page);
    text_print_warnings(stream, &totals->warnings, totals->run->catalog);
}
