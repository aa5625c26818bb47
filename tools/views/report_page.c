#include "tools/views/pages.h"

#include "tools/analysis/callers.h"
#include "tools/analysis/ending.h"
#include "tools/page/page.h"
#include "tools/views/text.h"
#include "tools/views/view_file.h"

static void add_facts(struct page *page, const struct totals *totals)
{
    const struct run *const run = totals->run;
    page_add_counter(page, totals->exact, totals->complete);
    page_add_fact(page, "Run", run->path);
    if (totals->process_count > 1)
        page_add_fact(page, "Processes", number_grouped(totals->process_count).text);
    page_add_fact(page, "Ending", ending_outcome(ending_of_first_process(run)));
    page_add_fact(page, "Defused", run_fact(run, TRACE_FACT_DEFUSE));
    page_add_fact(page, "Seed", run_fact(run, TRACE_FACT_SEED));
    page_add_fact(page, "CPU", run_fact(run, TRACE_FACT_CPU));
}

static void add_cards(struct page *page, const struct totals *totals)
{
    const struct cost allocator = totals->total.allocator;
    const char *const unit = run_unit(totals->run);
    page_add_card(page, TONE_PLAIN, "Total", number_grouped(totals->total.count).text,
                  "%s in %s thread%s", unit, number_grouped(totals->thread_count).text,
                  plural(totals->thread_count));
    if (allocator.calls == 0)
        return;
    const struct number_text share = number_share(allocator.count, totals->total.count);
    page_add_card(page, TONE_PLAIN, "In the allocator", number_grouped(allocator.count).text,
                  "%s%s%s", unit, *share.text ? ", or " : "", share.text);
    page_add_card(page, TONE_PLAIN, "Allocator calls", number_grouped(allocator.calls).text,
                  "for %s bytes", number_grouped(allocator.bytes).text);
    page_add_card(page, TONE_PLAIN, "Peak heap", number_grouped(totals->peak_bytes).text,
                  "bytes%s%s", totals->process_count > 1 ? " in one process" : "",
                  totals->peak_exact ? "" : "; an estimate: threads overlap");
    page_add_card(page, TONE_PLAIN, "Unfreed", number_grouped(totals->unfreed.bytes).text,
                  "bytes in %s block%s", number_grouped(totals->unfreed.blocks).text,
                  plural(totals->unfreed.blocks));
}

static json_t *share_of_total(const struct totals *totals, uint64_t count)
{
    return page_share((double)count, totals->total.count);
}

static const char *region_note(const struct region *region)
{
    if (region->total.flagged_intervals > 0)
        return "not exact";
    return region->left_open > 0 ? "left open" : "";
}

static void add_regions(struct page *page, const struct totals *totals)
{
    const struct page_column columns[] = {
        {"Region", CELL_NAME},  {"Calls", CELL_NUMBER}, {"Self", CELL_NUMBER},
        {"Total", CELL_NUMBER}, {"Share", CELL_SHARE},  {"In allocator", CELL_NUMBER},
        {"Bytes", CELL_NUMBER}, {"Note", CELL_NOTE},    {0}};
    json_t *const rows = page_add_table(page, "Regions", columns, totals->region_count);
    for (size_t index = 0; index < MIN(totals->region_count, PAGE_MOST_ROWS); index++) {
        const struct region *const region = totals->regions[index];
        const struct tally *const total = &region->total;
        PAGE_ADD_ROW(
            rows, page_symbol(region->name->text), json_count(region->calls),
            json_count(region->self), json_count(total->count),
            share_of_total(totals, total->count), page_count_unless_zero(total->allocator.count),
            page_count_unless_zero(total->allocator.bytes), page_text(region_note(region)));
    }
}

static void add_marks(struct page *page, const struct totals *totals)
{
    const struct page_column columns[] = {{"Mark", CELL_NAME}, {"Hits", CELL_NUMBER}, {0}};
    json_t *const rows = page_add_table(page, "Marks", columns, totals->mark_count);
    for (size_t index = 0; index < MIN(totals->mark_count, PAGE_MOST_ROWS); index++)
        PAGE_ADD_ROW(rows, page_symbol(totals->marks[index]->name->text),
                     json_count(totals->marks[index]->marks));
}

static void add_allocator(struct page *page, const struct totals *totals)
{
    const struct page_column columns[] = {{"Function", CELL_NAME},
                                          {"Calls", CELL_NUMBER},
                                          {"Failed", CELL_NUMBER},
                                          {"Bytes", CELL_NUMBER},
                                          {text_unit_heading(page->run), CELL_NUMBER},
                                          {"Per call", CELL_NUMBER},
                                          {"Share", CELL_SHARE},
                                          {0}};
    json_t *const rows = page_add_table(page, "Allocator", columns, totals->allocator_count);
    for (size_t index = 0; index < MIN(totals->allocator_count, PAGE_MOST_ROWS); index++) {
        const struct allocator_row *const row = &totals->allocator[index];
        const struct cost cost = row->cost;
        PAGE_ADD_ROW(rows, page_symbol(row->function->text), json_count(cost.calls),
                     page_count_unless_zero(row->failed_calls), page_count_unless_zero(cost.bytes),
                     json_count(cost.count), json_count((cost.count + cost.calls / 2) / cost.calls),
                     share_of_total(totals, cost.count));
    }
}

static void add_callers(struct page *page, const struct totals *totals)
{
    if (strcmp(run_fact(totals->run, TRACE_FACT_STACK), "0") == 0)
        return;
    const struct page_column columns[] = {{"Caller", CELL_NAME},
                                          {"At", CELL_TEXT},
                                          {"Through", CELL_TEXT},
                                          {"Calls", CELL_NUMBER},
                                          {"Bytes", CELL_NUMBER},
                                          {"Unfreed", CELL_NUMBER},
                                          {text_unit_heading(page->run), CELL_NUMBER},
                                          {0}};
    const struct caller_rows callers = caller_rows_build(totals, CALLERS_BY_COUNT);
    json_t *const rows = page_add_table(page, "Call sites", columns, callers.count);
    for (size_t index = 0; index < MIN(callers.count, PAGE_MOST_ROWS); index++) {
        const struct caller_row *const row = &callers.items[index];
        PAGE_ADD_ROW(rows, page_symbol(row->key.function), page_place(row->key.place),
                     page_brief_symbol(row->key.callee), json_count(row->cost.calls),
                     json_count(row->cost.bytes), page_count_unless_zero(row->unfreed.bytes),
                     json_count(row->cost.count));
    }
    free(callers.items);
}

static const char *thread_ending(const struct thread_row *row)
{
    if (row->thread->id == row->thread->image->id)
        return ending_text(row->thread->image);
    return row->cut_off ? "cut off" : "";
}

static void add_threads(struct page *page, const struct totals *totals)
{
    if (totals->thread_count < 2)
        return;
    const struct page_column columns[] = {{"Thread", CELL_NAME},
                                          {text_unit_heading(page->run), CELL_NUMBER},
                                          {"Share", CELL_SHARE},
                                          {"Allocator calls", CELL_NUMBER},
                                          {"Ending", CELL_TEXT},
                                          {"Note", CELL_NOTE},
                                          {0}};
    json_t *const rows = page_add_table(page, "Threads", columns, totals->thread_count);
    for (size_t index = 0; index < MIN(totals->thread_count, PAGE_MOST_ROWS); index++) {
        const struct thread_row *const row = &totals->threads[index];
        PAGE_ADD_ROW(rows, page_text(text_thread(row->thread)), json_count(row->tally.count),
                     share_of_total(totals, row->tally.count),
                     page_count_unless_zero(row->tally.allocator.calls),
                     page_text(thread_ending(row)),
                     page_text(row->tally.flagged_intervals ? "not exact" : ""));
    }
}

static void add_random(struct page *page, const struct totals *totals)
{
    const struct page_column columns[] = {{"Source", CELL_NAME},  {"Drawn for", CELL_TEXT},
                                          {"Calls", CELL_NUMBER}, {"Bytes", CELL_NUMBER},
                                          {"Defused", CELL_TEXT}, {0}};
    json_t *const rows = page_add_table(page, "Randomness", columns, totals->random_count);
    for (size_t index = 0; index < MIN(totals->random_count, PAGE_MOST_ROWS); index++) {
        const struct random_row *const row = totals->random[index];
        PAGE_ADD_ROW(rows, page_text(row->source->text), page_place(row->module->name),
                     json_count(row->cost.calls), json_count(row->cost.bytes),
                     page_text(row->defused ? "yes" : "no"));
    }
}

bool page_write_report(const char *path, const struct totals *totals)
{
    struct output_file file;
    if (!path || !view_file_open(&file, path))
        return !path;
    struct page page = page_start("report", totals->run, &totals->filter);
    add_facts(&page, totals);
    add_cards(&page, totals);
    page_add_flame(&page, (const struct run *const *[SIDES]){&totals->run}, (size_t[SIDES]){1},
                   totals->filter);
    page_add_timeline(&page, totals);
    add_regions(&page, totals);
    add_marks(&page, totals);
    add_allocator(&page, totals);
    add_callers(&page, totals);
    add_threads(&page, totals);
    add_random(&page, totals);
    page_finish(&page, &totals->warnings, file.stream);
    return output_file_close(&file);
}
