#include "tools/views/report.h"

#include "tools/analysis/ending.h"
#include "tools/reader/trace/identity.h"
#include "tools/views/region_events.h"

void report_add_regions(const struct document *document, const struct totals *totals)
{
    const struct column columns[] = {
        {"Region", COLUMN_SYMBOL, "name"},
        {"Calls", COLUMN_NUMBER, "calls"},
        {"Self", COLUMN_NUMBER, "self"},
        {"Total", COLUMN_NUMBER, "total"},
        {"Share", COLUMN_EXTRA},
        {"In allocator", COLUMN_EXTRA},
        {NULL, COLUMN_NUMBER, "allocator_calls", OUTPUT_CSV},
        {"Bytes", COLUMN_EXTRA, "allocator_bytes", OUTPUT_CSV | OUTPUT_HTML},
        {NULL, COLUMN_NUMBER, "allocator_count", OUTPUT_CSV},
        {NULL, COLUMN_NUMBER, "flagged_intervals"},
        {"", COLUMN_LABEL}};
    struct table table = TABLE_IN(document, "Regions", "regions", columns, totals->region_count);
    const struct event_columns events = event_columns_of(totals->run);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct region *const region = totals->regions[index];
        const struct tally *const total = &region->total;
        table_add(&table, region->name->text);
        table_add_number(&table, region->calls);
        table_add_number(&table, region->self);
        table_add_number(&table, total->count);
        table_add_pair(&table, CELL_SHARE, total->count, totals->total.count);
        table_add_unless_zero(&table, total->allocator.count);
        table_add_number(&table, total->allocator.calls);
        table_add_unless_zero(&table, total->allocator.bytes);
        table_add_number(&table, total->allocator.count);
        table_add_number(&table, total->flagged_intervals);
        table_add(&table, total->flagged_intervals ? "not exact"
                          : region->left_open      ? "left open"
                                                   : "");
        table_style_last(&table, STYLE_WARNING);
        json_t *const details = table_row_details(&table);
        if (details) {
            json_set_tally(details, total);
            json_set_count(details, "left_open", region->left_open);
            if (region->iterations) {
                json_set_count(details, "iterations", region->iterations);
                json_set_count(details, "allocations", total->allocations);
                json_set_text(details, "caveat", *region->caveat ? region->caveat : NULL);
            }
            region_events_to_json(details, &events, region);
        }
    }
    table_finish(&table);
}

void report_add_marks(const struct document *document, const struct totals *totals)
{
    const struct column columns[] = {{"Mark", COLUMN_SYMBOL, "name"},
                                     {"Hits", COLUMN_NUMBER, "calls"}};
    struct table table = TABLE_IN(document, "Marks", "marks", columns, totals->mark_count);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        table_add(&table, totals->marks[index]->name->text);
        table_add_number(&table, totals->marks[index]->marks);
    }
    table_finish(&table);
}

void report_add_allocator(const struct document *document, const struct totals *totals)
{
    const struct column columns[] = {{"Allocator function", COLUMN_SYMBOL, "function"},
                                     {"Calls", COLUMN_NUMBER, "calls"},
                                     {"Failed", COLUMN_NUMBER},
                                     {"Bytes", COLUMN_NUMBER, "bytes"},
                                     {view_unit_heading(totals->run), COLUMN_NUMBER, "count"},
                                     {"Per call", COLUMN_EXTRA},
                                     {"Share", COLUMN_EXTRA},
                                     {NULL, COLUMN_NUMBER, "failed_calls"}};
    struct table table =
        TABLE_IN(document, "Allocator", "allocator", columns, totals->allocator_count);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct allocator_row *const row = &totals->allocator[index];
        table_add(&table, row->function->text);
        table_add_number(&table, row->cost.calls);
        table_add_unless_zero(&table, row->failed_calls);
        table_add_unless_zero(&table, row->cost.bytes);
        table_add_number(&table, row->cost.count);
        table_add_number(&table, (row->cost.count + row->cost.calls / 2) / row->cost.calls);
        table_add_pair(&table, CELL_SHARE, row->cost.count, totals->total.count);
        table_add_number(&table, row->failed_calls);
    }
    table_finish(&table);
}

static void print_stack_of(const struct document *document, const struct caller_row *row)
{
    const struct site *const site = row->heaviest;
    document_break(document);
    terminal_paragraph(document->stream, STYLE_BOLD, "Stack ",
                       "of %s of the %s call%s from %s, to %s",
                       number_grouped(site->cost.calls).text, number_grouped(row->cost.calls).text,
                       plural(row->cost.calls), row->key.place, site->function->text);
    view_add_stack(document, NULL, site->stack, SIZE_MAX);
}

/* A terminal has room for the weight that is sorted by, and a page for all. */
static struct column heap_column(const struct report *report, const char *heading,
                                 enum caller_order order)
{
    return (struct column){heading, COLUMN_NUMBER, NULL, report->order == order ? 0 : OUTPUT_HTML};
}

/* JSON has the sites instead, each with its whole stack. */
void report_add_callers(const struct document *document, const struct report *report)
{
    const struct totals *const totals = report->totals;
    const bool has_stacks = strcmp(run_fact(totals->run, TRACE_FACT_STACK), "0") != 0;
    if (document->format == OUTPUT_JSON || (document->format != OUTPUT_CSV && !has_stacks))
        return;
    const struct column columns[] = {
        {"Call site", COLUMN_SYMBOL, "caller"},
        {"At", COLUMN_TEXT, "place"},
        {NULL, COLUMN_TEXT, "file"},
        {"Through", COLUMN_DETAIL, "through"},
        {"Calls", COLUMN_NUMBER, "calls"},
        {"Bytes", report->order > CALLERS_BY_BYTES ? COLUMN_EXTRA : COLUMN_NUMBER, "bytes"},
        {report->order == CALLERS_BY_UNFREED ? "Unfreed" : NULL, COLUMN_NUMBER},
        {"Leaked", report->order == CALLERS_BY_LEAKED ? COLUMN_NUMBER : COLUMN_EXTRA},
        heap_column(report, "At peak", CALLERS_BY_PEAK),
        heap_column(report, "Temporary", CALLERS_BY_TEMPORARY),
        heap_column(report, "Their cost", CALLERS_BY_TEMPORARY),
        {view_unit_heading(totals->run),
         report->order > CALLERS_BY_BYTES ? COLUMN_EXTRA : COLUMN_NUMBER, "count"},
        {NULL, COLUMN_NUMBER, "unfreed_blocks"},
        {NULL, COLUMN_NUMBER, "unfreed_bytes"},
        {NULL, COLUMN_NUMBER, "leaked_bytes"},
        {NULL, COLUMN_NUMBER, "peak_bytes"},
        {NULL, COLUMN_NUMBER, "temporary_calls"},
        {NULL, COLUMN_NUMBER, "temporary_count"}};
    const struct caller_rows rows = caller_rows_build(totals, report->order);
    struct table table = TABLE_IN(document, "Call sites", NULL, columns, rows.count);
    const size_t shown = table.rows_wanted;
    for (const struct caller_row *row = rows.items; row < rows.items + shown; row++) {
        table_add(&table, row->key.function);
        table_add(&table, row->key.place);
        table_add(&table, row->key.file);
        table_add(&table, row->key.callee);
        table_style_last(&table, STYLE_DIM);
        table_add_number(&table, row->cost.calls);
        table_add_number(&table, row->cost.bytes);
        table_add_unless_zero(&table, row->heap.unfreed.bytes);
        table_add_unless_zero(&table, row->heap.leaked.bytes);
        table_add_unless_zero(&table, row->heap.peak_bytes);
        table_add_unless_zero(&table, row->heap.temporary_calls);
        table_add_unless_zero(&table, row->heap.temporary_count);
        table_add_number(&table, row->cost.count);
        table_add_number(&table, row->heap.unfreed.blocks);
        table_add_number(&table, row->heap.unfreed.bytes);
        table_add_number(&table, row->heap.leaked.bytes);
        table_add_number(&table, row->heap.peak_bytes);
        table_add_number(&table, row->heap.temporary_calls);
        table_add_number(&table, row->heap.temporary_count);
    }
    table_finish(&table);
    for (size_t index = 0; document->format == OUTPUT_TEXT && report->stacks && index < shown;
         index++)
        print_stack_of(document, &rows.items[index]);
    free(rows.items);
}

static int compare_by_position(const void *left, const void *right)
{
    return COMPARE(((const struct thread_row *)left)->thread->position,
                   ((const struct thread_row *)right)->thread->position);
}

static void add_thread(struct table *table, const struct thread_row *row, uint64_t total)
{
    const struct thread *const thread = row->thread;
    const bool starts_process = thread->id == thread->image->id;
    table_add(table, table->format == OUTPUT_HTML ? thread_title(thread) : thread->id);
    table_add(table,
              starts_process || !*thread->name ? image_program(thread->image) : thread->name);
    table_add_number(table, row->tally.count);
    table_add_pair(table, CELL_SHARE, row->tally.count, total);
    table_add_unless_zero(table, row->tally.allocator.calls);
    table_add(table, starts_process ? ending_text(thread->image) : row->cut_off ? "cut off" : "");
    table_add(table, row->tally.flagged_intervals ? "not exact" : "");
    json_t *const details = table_row_details(table);
    if (!details)
        return;
    json_set_text(details, "process", thread->image->id);
    json_set_text(details, "name", thread->name);
    json_set_text(details, "origin", identity_origin_name(thread->identity.origin));
    json_set_flag(details, "cut_off", row->cut_off);
    json_set_count(details, "intervals", row->intervals);
    json_set_count(details, "interrupts", row->interrupts);
    json_set_tally(details, &row->tally);
}

static int compare_processes(const void *left_row, const void *right_row)
{
    const struct process_row *const left = left_row;
    const struct process_row *const right = right_row;
    const int order = COMPARE(right->tally.count, left->tally.count);
    return order ? order : COMPARE(left->image->position, right->image->position);
}

/* A vfork child is no thread of the program's. */
static bool has_further_threads(const struct totals *totals)
{
    for (size_t index = 0; index < totals->thread_count; index++) {
        const struct thread *const thread = totals->threads[index].thread;
        if (thread->id != thread->image->id && thread->identity.origin != TRACE_ORIGIN_VFORK)
            return true;
    }
    return false;
}

/* From the costliest. Text needs it only where the table of threads is not one of processes. */
void report_add_processes(const struct document *document, const struct totals *totals)
{
    if (totals->process_count < 2 ||
        (document->format != OUTPUT_HTML && !has_further_threads(totals)))
        return;
    const struct column columns[] = {{"Process", COLUMN_TEXT},
                                     {view_unit_heading(totals->run), COLUMN_NUMBER},
                                     {"Share", COLUMN_EXTRA},
                                     {"Allocator calls", COLUMN_EXTRA},
                                     {"Peak heap", COLUMN_EXTRA},
                                     {"Leaked", COLUMN_EXTRA},
                                     {"Ending", COLUMN_TEXT, NULL, OUTPUT_HTML},
                                     {"", COLUMN_LABEL, NULL, OUTPUT_HTML}};
    struct table table = TABLE_IN(document, "Processes", NULL, columns, totals->process_count);
    const size_t size = totals->process_count * sizeof *totals->processes;
    struct process_row *const rows = xmemdup(totals->processes, size, size);
    SORT(rows, totals->process_count, compare_processes);
    for (const struct process_row *row = rows; row < rows + table.rows_wanted; row++) {
        table_add_format(&table, "%s (%s)", row->image->id, image_program(row->image));
        table_add_number(&table, row->tally.count);
        table_add_pair(&table, CELL_SHARE, row->tally.count, totals->total.count);
        table_add_unless_zero(&table, row->tally.allocator.calls);
        table_add_unless_zero(&table, row->heap.use.peak_bytes);
        if (!row->heap.peak_exact)
            table_reword_last(&table,
                              catalog_format(totals->run->catalog, "~%s",
                                             number_grouped(row->heap.use.peak_bytes).text));
        table_add_unless_zero(&table, row->heap.use.leaked.bytes);
        table_add(&table, ending_text(row->image));
        table_add(&table, row->tally.flagged_intervals ? "not exact"
                          : row->heap.peak_exact       ? ""
                                                       : "estimated peak");
    }
    table_finish(&table);
    free(rows);
}

/* The costliest threads: in a page from the costliest, and in text in order of creation. JSON has
 * them all, process by process. */
void report_add_threads(const struct document *document, const struct totals *totals)
{
    const size_t redundant = document->format == OUTPUT_HTML ? totals->process_count : 1;
    if (totals->thread_count <= redundant && document->format != OUTPUT_JSON)
        return;
    const struct column columns[] = {
        {totals->process_count > 1 ? "Process or thread" : "Thread", COLUMN_TEXT, "id"},
        {"Name", COLUMN_TEXT, NULL, OUTPUT_TEXT},
        {view_unit_heading(totals->run), COLUMN_NUMBER},
        {"Share", COLUMN_EXTRA},
        {"Allocator calls", COLUMN_EXTRA},
        {"Ending", COLUMN_TEXT},
        {"", COLUMN_LABEL, NULL, OUTPUT_HTML}};
    struct table table = TABLE_IN(document, "Threads", "threads", columns, totals->thread_count);
    struct thread_row *const rows = totals_threads_by_count(totals);
    if (document->format == OUTPUT_TEXT)
        SORT(rows, table.rows_wanted, compare_by_position);
    const struct thread_row *const shown = document->format == OUTPUT_JSON ? totals->threads : rows;
    for (size_t index = 0; index < table.rows_wanted; index++)
        add_thread(&table, &shown[index], totals->total.count);
    table_finish(&table);
    free(rows);
}

void report_add_random(const struct document *document, const struct totals *totals)
{
    const struct column columns[] = {{"Randomness from", COLUMN_TEXT, "source"},
                                     {"Drawn for", COLUMN_TEXT, "module"},
                                     {"First by", COLUMN_DETAIL, NULL, OUTPUT_TEXT},
                                     {"Calls", COLUMN_NUMBER, "calls"},
                                     {"Bytes", COLUMN_NUMBER, "bytes"},
                                     {NULL, COLUMN_NUMBER, "count"},
                                     {"Defused", COLUMN_LABEL, "defused"}};
    struct table table = TABLE_IN(document, "Randomness", "random", columns, totals->random_count);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct random_row *const row = totals->random[index];
        const struct caller caller = caller_of(row->first_stack);
        table_add(&table, row->source->text);
        table_add(&table, row->module->name);
        table_add(&table, caller.frame && caller.location->named ? caller.location->function : "");
        table_add_number(&table, row->cost.calls);
        table_add_number(&table, row->cost.bytes);
        table_add_number(&table, row->cost.count);
        table_add_pair(&table, CELL_FLAG, row->defused, 0);
        table_style_last(&table, row->defused ? STYLE_PLAIN : STYLE_WARNING);
    }
    table_finish(&table);
}
