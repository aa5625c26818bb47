#include "tools/views/diff.h"

#include "tools/analysis/benchmarks.h"
#include "tools/page/charts.h"
#include "tools/render/markdown.h"
#include "tools/views/schedule.h"

const char *diff_change_text(const struct diff *diff, const struct change *change)
{
    const struct run *const run = diff->sides[SIDE_BASE].runs[0];
    const uint64_t base = change_value(change, SIDE_BASE, MEASURE_COUNT);
    const uint64_t new = change_value(change, SIDE_NEW, MEASURE_COUNT);
    const struct number_text share = number_change_share(base, new);
    const enum heap_figure figure = diff_heap_figure(diff, change);
    const char *const unit = figure == HEAP_FIGURES ? run_unit(run)
                             : figure == HEAP_CALLS ? "calls"
                                                    : "bytes";
    return catalog_format(run->catalog, "%s %s%s%s%s%s", number_change(base, new).text, unit,
                          *share.text ? " (" : "", share.text, *share.text ? ")" : "",
                          change->status == CHANGE_WITHIN_NOISE ? ", within the noise" : "");
}

static void add_side(const struct document *document, const char *label, const struct summary *side)
{
    const struct run *const run = side->runs[0];
    const struct number_text total = number_grouped(side->whole.rows->medians[MEASURE_COUNT]);
    const struct number_text noise = number_noise(range_spread(side->total));
    if (document->format == OUTPUT_HTML)
        document_fact(document, STYLE_PLAIN, label, "%s", run->path);
    else if (side->run_count == 1)
        document_fact(document, STYLE_PLAIN, label, "%s %s in %s", total.text, run_unit(run),
                      run->path);
    else
        document_fact(document, STYLE_PLAIN, label, "%s %s %s in %zu runs, from %s", total.text,
                      noise.text, run_unit(run), side->run_count, run->path);
    if (side->run_count == 1)
        document_card(document, STYLE_PLAIN, label, total.text, "%s in one run", run_unit(run));
    else
        document_card(document, STYLE_PLAIN, label, total.text, "%s %s in %zu runs", noise.text,
                      run_unit(run), side->run_count);
}

static void add_page_summary(const struct document *page, const struct diff *diff)
{
    static const enum style styles[CHANGE_REMOVED + 1] = {
        [CHANGE_GREW] = STYLE_BAD, [CHANGE_SHRANK] = STYLE_GOOD};
    const struct summary *const new = &diff->sides[SIDE_NEW];
    const uint64_t from = change_value(&diff->total, SIDE_BASE, MEASURE_COUNT);
    const uint64_t to = change_value(&diff->total, SIDE_NEW, MEASURE_COUNT);
    const struct number_text share = number_change_share(from, to);
    document_card(page, styles[diff->total.status], "Change", number_change(from, to).text,
                  "%s%s%s%s", run_unit(new->runs[0]), *share.text ? ", or " : "", share.text,
                  diff->total.status == CHANGE_WITHIN_NOISE ? "; within the noise" : "");
    charts_add_diff(page->data, diff);
}

static void add_what_ran(const struct document *document, const struct diff *diff)
{
    const char *const base = run_command_line(diff->sides[SIDE_BASE].runs[0]);
    const char *const new = run_command_line(diff->sides[SIDE_NEW].runs[0]);
    if (strcmp(base, new) != 0) {
        document_fact(document, STYLE_WARNING, "Base ran", "%s", base);
        document_fact(document, STYLE_WARNING, "New ran", "%s", new);
    }
    if (diff->one_build)
        document_fact(document, STYLE_PLAIN, "Build",
                      "both sides are the same build: no program or library differs");
    if (document->format != OUTPUT_JSON)
        return;
    json_t *const commands = json_add_object(document->data, "commands");
    json_set_text(commands, "base", base);
    json_set_text(commands, "new", new);
    json_set_flag(document->data, "same_build", diff->one_build);
}

static void add_filter(const struct document *document, const struct diff *diff)
{
    struct filter filter = diff->sides[SIDE_BASE].first->filter;
    if (filter.region && strcmp(filter.region, "*") == 0 &&
        run_is_suite(diff->sides[SIDE_BASE].runs[0])) {
        document_fact(document, STYLE_PLAIN, "Only", "the benchmarks, with all their iterations");
        filter.region = NULL;
    }
    view_add_filter(document, &filter);
}

static void add_summary(const struct document *document, const struct diff *diff)
{
    const struct summary *const base = &diff->sides[SIDE_BASE];
    const struct summary *const new = &diff->sides[SIDE_NEW];
    const char *const change = diff_change_text(diff, &diff->total);
    if (document->format == OUTPUT_MARKDOWN)
        markdown_print_line(document->stream, change, "### detshim: ");
    view_add_command(document, "", new->runs[0]);
    if (document->format != OUTPUT_MARKDOWN)
        add_filter(document, diff);
    view_add_counter(document, base->runs[0], base->exact && new->exact,
                     base->complete && new->complete);
    if (document->format != OUTPUT_MARKDOWN) {
        add_side(document, "Base", base);
        add_side(document, "New", new);
    }
    add_what_ran(document, diff);
    if (document->format == OUTPUT_TEXT)
        document_fact(document, STYLE_PLAIN, "Change", "%s", change);
    if (base->first->filter.module && diff->profile.kind != PROFILE_KIND_NONE)
        document_fact(
            document, STYLE_PLAIN, "Module", "%s, to %s",
            diff_change_text(diff, &diff->profile.total),
            number_grouped(change_value(&diff->profile.total, SIDE_NEW, MEASURE_COUNT)).text);
    if (document->format == OUTPUT_HTML)
        add_page_summary(document, diff);
    if (document->format == OUTPUT_JSON)
        json_object_set_new(document->data, "runs",
                            json_count_pair("base", base->run_count, "new", new->run_count));
}

struct judged_diff {
    const struct diff *diff;
    const struct gate *gate;
};

/* A terminal shows the end of its output, so there the verdict comes last. */
static void fill(const struct document *document, const void *subject)
{
    const struct diff *const diff = ((const struct judged_diff *)subject)->diff;
    const struct gate *const gate = ((const struct judged_diff *)subject)->gate;
    const struct run *const run = diff->sides[SIDE_NEW].runs[0];
    add_summary(document, diff);
    schedule_view_add_ranges(document, &diff->sides[SIDE_BASE], "base_schedule", "Base turns");
    schedule_view_add_ranges(document, &diff->sides[SIDE_NEW], "new_schedule", "New turns");
    if (document->format != OUTPUT_TEXT)
        diff_add_verdict(document, diff, gate);
    diff_add_total(document, diff);
    diff_add_tables(document, diff);
    view_add_warnings(document, &diff->warnings, run->catalog);
    if (diff->suggestions.count > 0 && diff->warnings.count == 0)
        document_break(document);
    view_add_hints(document, &diff->suggestions);
    if (document->format == OUTPUT_TEXT)
        diff_add_verdict(document, diff, gate);
}

bool diff_show(const struct diff *diff, const struct gate *gate, struct view_request request)
{
    return view_show(request, "diff", diff->sides[SIDE_NEW].runs[0], fill,
                     &(struct judged_diff){diff, gate});
}
