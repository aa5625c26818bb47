/* The same tables serve the terminal and Markdown. */
#include "tools/views/diff.h"

#include "tools/render/markdown.h"
#include "tools/views/text.h"

struct page {
    FILE *stream;
    const struct diff *diff;
    const struct run *first_run;
    size_t top;
    bool markdown;
};

static uint64_t base_of(const struct change *change, enum measure measure)
{
    return change_value(change, SIDE_BASE, measure);
}

static uint64_t new_of(const struct change *change, enum measure measure)
{
    return change_value(change, SIDE_NEW, measure);
}

static struct number_text count_change(const struct change *change)
{
    return number_change(base_of(change, MEASURE_COUNT), new_of(change, MEASURE_COUNT));
}

static struct number_text count_change_share(const struct change *change)
{
    return number_change_share(base_of(change, MEASURE_COUNT), new_of(change, MEASURE_COUNT));
}

/* "+412 instructions (+0.30%)". */
static const char *change_text(const struct run *run, const struct change *change)
{
    const struct number_text share = count_change_share(change);
    return catalog_format(run->catalog, "%s %s%s%s%s%s", count_change(change).text, run_unit(run),
                          *share.text ? " (" : "", share.text, *share.text ? ")" : "",
                          change->status == CHANGE_WITHIN_NOISE ? ", within the noise" : "");
}

const char *diff_breach_text(const struct diff *diff, const struct breach *breach)
{
    const struct run *const run = diff->sides[SIDE_BASE].runs[0];
    const char *const subject =
        breach->change == &diff->total
            ? "the total"
            : catalog_format(run->catalog, "region '%s'", breach->change->name);
    return catalog_format(run->catalog, "%s grew by %s, above the limit of %s", subject,
                          change_text(run, breach->change) + strlen("+"), breach->limit->text);
}

static void add_side(struct table *table, const struct page *page, const struct change *change,
                     enum side side)
{
    const struct range range = change->ranges[side][MEASURE_COUNT];
    if (change->status == (side == SIDE_BASE ? CHANGE_ADDED : CHANGE_REMOVED))
        table_add(table, "-");
    else if (page->diff->sides[side].run_count > 1)
        table_add_format(table, "%s %s", number_grouped(range_middle(range)).text,
                         text_noise(range).text);
    else
        table_add_number(table, range.min);
}

static void add_further_change(struct table *table, const struct change *change,
                               enum measure measure)
{
    const uint64_t base = base_of(change, measure);
    const uint64_t new = new_of(change, measure);
    table_add(table, base == new ? "" : number_change(base, new).text);
}

static void add_row(struct table *table, const struct page *page, const struct change *change)
{
    static const enum style styles[] = {[CHANGE_WITHIN_NOISE] = STYLE_DIM,
                                        [CHANGE_GREW] = STYLE_BAD,
                                        [CHANGE_SHRANK] = STYLE_GOOD,
                                        [CHANGE_ADDED] = STYLE_WARNING,
                                        [CHANGE_REMOVED] = STYLE_WARNING};
    table_add(table, change->name);
    add_side(table, page, change, SIDE_BASE);
    add_side(table, page, change, SIDE_NEW);
    table_add(table, count_change(change).text);
    table_style_last(table, styles[change->status]);
    table_add(table, change->status == CHANGE_ADDED          ? "added"
                     : change->status == CHANGE_REMOVED      ? "removed"
                     : change->status == CHANGE_WITHIN_NOISE ? "noise"
                                                             : count_change_share(change).text);
    table_style_last(table, styles[change->status]);
    add_further_change(table, change, MEASURE_SELF);
    add_further_change(table, change, MEASURE_CALLS);
    add_further_change(table, change, MEASURE_BYTES);
}

/* Rows that did not change come last, and are left out. The total never is. */
static bool is_shown(const struct page *page, const struct change *change)
{
    return change->name == page->diff->total.name || change_is_visible(change);
}

static void print_changes(const struct page *page, const char *heading, struct changes changes)
{
    const struct column columns[] = {{heading, COLUMN_SYMBOL}, {"Base", COLUMN_NUMBER},
                                     {"New", COLUMN_NUMBER},   {"Change", COLUMN_NUMBER},
                                     {"%", COLUMN_EXTRA},      {"Self", COLUMN_EXTRA},
                                     {"Calls", COLUMN_EXTRA},  {"Bytes", COLUMN_EXTRA}};
    struct table table = TABLE_OF(columns);
    size_t visible = 0;
    for (; visible < changes.count && is_shown(page, &changes.items[visible]); visible++)
        if (visible < page->top)
            add_row(&table, page, &changes.items[visible]);
    if (!page->markdown) {
        text_print_table(page->stream, &table, visible);
    } else if (visible > 0) {
        fputc('\n', page->stream);
        table_print_markdown(&table, page->stream);
        if (visible > page->top)
            fprintf(page->stream, "\nand %s more\n", number_grouped(visible - page->top).text);
    }
}

static void print_tables(const struct page *page)
{
    print_changes(page, "Region", page->diff->regions);
    print_changes(page, "Allocator function", page->diff->allocator);
    print_changes(page, "Call site", page->diff->callers);
}

static const char *side_text(const struct page *page, enum side side)
{
    const struct summary *const summary = &page->diff->sides[side];
    struct catalog *const catalog = page->first_run->catalog;
    const struct number_text total = number_grouped(range_middle(summary->total));
    if (summary->run_count == 1)
        return catalog_format(catalog, "%s %s in %s", total.text, run_unit(page->first_run),
                              summary->runs[0]->path);
    return catalog_format(catalog, "%s %s %s in %zu runs, from %s", total.text,
                          text_noise(summary->total).text, run_unit(page->first_run),
                          summary->run_count, summary->runs[0]->path);
}

static const char *counter_text(const struct page *page)
{
    const struct summary *const sides = page->diff->sides;
    return text_counter(page->first_run, sides[SIDE_BASE].exact && sides[SIDE_NEW].exact,
                        sides[SIDE_BASE].complete && sides[SIDE_NEW].complete);
}

static void print_verdict(const struct page *page, const struct gate *gate)
{
    fputc('\n', page->stream);
    if (gate->verdict == VERDICT_PASSED)
        terminal_paragraph(page->stream, STYLE_GOOD,
                           "Gate passed: ", "nothing grew above its limit");
    if (gate->verdict == VERDICT_REFUSED)
        terminal_paragraph(page->stream, STYLE_BAD, "Gate cannot judge: ", "%s", gate->refusal);
    for (size_t index = 0; index < gate->breach_count; index++)
        terminal_paragraph(page->stream, STYLE_BAD, "Gate failed: ", "%s",
                           diff_breach_text(page->diff, &gate->breaches[index]));
}

void diff_print_text(const struct diff *diff, const struct gate *gate, size_t top, FILE *stream)
{
    const struct page page = {stream, diff, diff->sides[SIDE_BASE].runs[0], top, false};
    text_print_command(stream, "", diff->sides[SIDE_NEW].runs[0]);
    text_print_filter(stream, &diff->sides[SIDE_BASE].first->filter);
    terminal_paragraph(stream, STYLE_DIM, "Counter    ", "%s", counter_text(&page));
    terminal_paragraph(stream, STYLE_DIM, "Base       ", "%s", side_text(&page, SIDE_BASE));
    terminal_paragraph(stream, STYLE_DIM, "New        ", "%s", side_text(&page, SIDE_NEW));
    terminal_paragraph(stream, STYLE_DIM, "Change     ", "%s",
                       change_text(page.first_run, &diff->total));
    print_tables(&page);
    text_print_warnings(stream, &diff->warnings, page.first_run->catalog);
    if (gate->limit_count > 0)
        print_verdict(&page, gate);
}

static void print_markdown_line(FILE *stream, const char *markup, const char *text)
{
    fputs(markup, stream);
    markdown_print_text(stream, text);
    fputc('\n', stream);
}

static void print_markdown_verdict(const struct page *page, const struct gate *gate)
{
    if (gate->verdict == VERDICT_PASSED)
        fputs("\n**Gate passed:** nothing grew above its limit\n", page->stream);
    else if (gate->verdict == VERDICT_REFUSED)
        print_markdown_line(page->stream, "\n**Gate cannot judge:** ", gate->refusal);
    else
        fputs("\n**Gate failed:**\n\n", page->stream);
    for (size_t index = 0; index < MIN(gate->breach_count, page->top); index++)
        print_markdown_line(page->stream, "- ",
                            diff_breach_text(page->diff, &gate->breaches[index]));
    if (gate->breach_count > page->top)
        fprintf(page->stream, "- and %s more\n",
                number_grouped(gate->breach_count - page->top).text);
}

void diff_print_markdown(const struct diff *diff, const struct gate *gate, size_t top, FILE *stream)
{
    const struct page page = {stream, diff, diff->sides[SIDE_BASE].runs[0], top, true};
    print_markdown_line(stream, "### detshim: ", change_text(page.first_run, &diff->total));
    print_markdown_line(stream,
                        "\nCommand: ", image_command(diff->sides[SIDE_NEW].runs[0]->images[0]));
    print_markdown_line(stream, "\nCounter: ", counter_text(&page));
    if (gate->limit_count > 0)
        print_markdown_verdict(&page, gate);
    struct change total = diff->total;
    print_changes(&page, "", (struct changes){&total, 1});
    print_tables(&page);
    if (diff->warnings.count > 0)
        fputc('\n', stream);
    for (size_t index = 0; index < diff->warnings.count; index++)
        print_markdown_line(stream, "- **Warning:** ", diff->warnings.texts[index]);
}
