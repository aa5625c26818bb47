#include "tools/views/report.h"

#include "tools/analysis/ending.h"
#include "tools/page/charts.h"
#include "tools/views/benchmarks.h"
#include "tools/views/profile.h"
#include "tools/views/region_events.h"
#include "tools/views/report_heap.h"
#include "tools/views/schedule.h"

static void print_summary(const struct document *document, const struct totals *totals)
{
    const struct run *const run = totals->run;
    const struct cost allocator = totals->total.allocator;
    view_add_command(document, "", run);
    document_fact(document, STYLE_PLAIN, "Run", "%s: %s process%s, %s thread%s, %s", run->path,
                  number_grouped(totals->process_count).text,
                  totals->process_count == 1 ? "" : "es", number_grouped(totals->thread_count).text,
                  plural(totals->thread_count), ending_outcome(ending_of_first_process(run)));
    view_add_filter(document, &totals->filter);
    view_add_counter(document, run, totals->exact, totals->complete);
    document_fact(document, STYLE_PLAIN, "Total", "%s %s", number_grouped(totals->total.count).text,
                  run_unit(run));
    if (totals->interrupts > 0)
        document_fact(document, STYLE_PLAIN, "Interrupts", "%s, already subtracted",
                      number_grouped(totals->interrupts).text);
    if (allocator.calls == 0)
        return;
    const struct number_text share = number_share(allocator.count, totals->total.count);
    document_fact(document, STYLE_PLAIN, "Allocator", "%s %s%s%s%s in %s call%s, for %s bytes",
                  number_grouped(allocator.count).text, run_unit(run), *share.text ? " (" : "",
                  share.text, *share.text ? ")" : "", number_grouped(allocator.calls).text,
                  plural(allocator.calls), number_grouped(allocator.bytes).text);
    report_add_heap(document, totals);
}

static void add_cards(const struct document *page, const struct totals *totals)
{
    const struct cost allocator = totals->total.allocator;
    const char *const unit = run_unit(totals->run);
    document_card(page, STYLE_PLAIN, "Total", number_grouped(totals->total.count).text,
                  "%s in %s thread%s", unit, number_grouped(totals->thread_count).text,
                  plural(totals->thread_count));
    if (allocator.calls == 0)
        return;
    const struct number_text share = number_share(allocator.count, totals->total.count);
    document_card(page, STYLE_PLAIN, "In the allocator", number_grouped(allocator.count).text,
                  "%s%s%s", unit, *share.text ? ", or " : "", share.text);
    document_card(page, STYLE_PLAIN, "Allocator calls", number_grouped(allocator.calls).text,
                  "for %s bytes", number_grouped(allocator.bytes).text);
    report_add_heap(page, totals);
}

static void add_page_summary(const struct document *page, const struct totals *totals)
{
    const struct run *const run = totals->run;
    view_add_filter(page, &totals->filter);
    view_add_counter(page, run, totals->exact, totals->complete);
    document_fact(page, STYLE_PLAIN, "Run", "%s", run->path);
    if (totals->process_count > 1)
        document_fact(page, STYLE_PLAIN, "Processes", "%s",
                      number_grouped(totals->process_count).text);
    document_fact(page, STYLE_PLAIN, "Ending", "%s", ending_outcome(ending_of_first_process(run)));
    document_fact(page, STYLE_PLAIN, "Defused", "%s", run_fact(run, TRACE_FACT_DEFUSE));
    document_fact(page, STYLE_PLAIN, "Seed", "%s", run_fact(run, TRACE_FACT_SEED));
    document_fact(page, STYLE_PLAIN, "CPU", "%s", run_fact(run, TRACE_FACT_CPU));
    add_cards(page, totals);
    charts_add_run(page->data, totals);
}

static void fill(const struct document *document, const void *subject)
{
    const struct report *const report = subject;
    const struct totals *const totals = report->totals;
    if (document->format == OUTPUT_HTML)
        add_page_summary(document, totals);
    else
        print_summary(document, totals);
    if (document->format == OUTPUT_JSON)
        report_json_add_totals(document->data, totals);
    schedule_view_add(document, totals->run);
    profile_add_fact(document, totals);
    benchmarks_add_table(document, totals, NULL);
    profile_add_functions(document, totals, report->by_total);
    report_add_regions(document, totals);
    if (document->format == OUTPUT_TEXT)
        region_events_print(totals, document);
    profile_add_lines(document, totals);
    profile_add_modules(document, totals);
    report_add_marks(document, totals);
    report_add_allocator(document, totals);
    report_add_callers(document, report);
    report_add_processes(document, totals);
    report_add_threads(document, totals);
    report_add_random(document, totals);
    if (document->format == OUTPUT_JSON)
        report_json_add_details(document->data, totals);
    view_add_warnings(document, &totals->warnings, totals->run->catalog);
}

bool report_show(const struct report *report, struct view_request request)
{
    request.print_json_tail = report_json_print_sites;
    return view_show(request, "report", report->totals->run, fill, report);
}
