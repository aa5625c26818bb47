#include "tools/views/pages.h"

#include "tools/page/page.h"
#include "tools/views/diff.h"
#include "tools/views/text.h"
#include "tools/views/view_file.h"

static void add_side(struct page *page, const char *label, const struct summary *side)
{
    const char *const unit = run_unit(page->run);
    const struct number_text total = number_grouped(range_middle(side->total));
    page_add_fact(page, label, side->runs[0]->path);
    if (side->run_count == 1)
        page_add_card(page, TONE_PLAIN, label, total.text, "%s in one run", unit);
    else
        page_add_card(page, TONE_PLAIN, label, total.text, "%s %s in %zu runs",
                      text_noise(side->total).text, unit, side->run_count);
}

static void add_total(struct page *page, const struct change *total)
{
    static const enum tone tones[CHANGE_REMOVED + 1] = {
        [CHANGE_GREW] = TONE_BAD, [CHANGE_SHRANK] = TONE_GOOD};
    const uint64_t base = change_value(total, SIDE_BASE, MEASURE_COUNT);
    const uint64_t new = change_value(total, SIDE_NEW, MEASURE_COUNT);
    const struct number_text share = number_change_share(base, new);
    page_add_card(page, tones[total->status], "Change", number_change(base, new).text, "%s%s%s%s",
                  run_unit(page->run), *share.text ? ", or " : "", share.text,
                  total->status == CHANGE_WITHIN_NOISE ? "; within the noise" : "");
}

static void add_verdict(struct page *page, const struct diff *diff, const struct gate *gate)
{
    if (gate->verdict == VERDICT_PASSED)
        page_add_card(page, TONE_GOOD, "Gate", "passed", "nothing grew above its limit");
    else if (gate->verdict == VERDICT_REFUSED)
        page_add_card(page, TONE_BAD, "Gate", "cannot judge", "%s", gate->refusal);
    else
        page_add_card(page, TONE_BAD, "Gate", "failed", "on %zu count%s", gate->breach_count,
                      plural(gate->breach_count));
    for (size_t index = 0; index < MIN(gate->breach_count, MAX_WARNINGS); index++)
        page_add_notice(page, TONE_BAD, "Gate failed",
                        diff_breach_text(diff, &gate->breaches[index]));
}

static double difference(const struct change *change, enum measure measure)
{
    return (double)change_value(change, SIDE_NEW, measure) -
           (double)change_value(change, SIDE_BASE, measure);
}

static json_t *change_cell(const struct change *change, enum measure measure)
{
    const double amount = difference(change, measure);
    return amount == 0 ? json_null() : json_real(amount);
}

static json_t *side_cell(const struct change *change, enum side side)
{
    return change->status == (side == SIDE_BASE ? CHANGE_ADDED : CHANGE_REMOVED)
               ? json_null()
               : json_count(change_value(change, side, MEASURE_COUNT));
}

static json_t *noise_cell(const struct diff *diff, const struct change *change, enum side side)
{
    return diff->sides[side].run_count > 1
               ? json_count(range_spread(change->ranges[side][MEASURE_COUNT]))
               : json_null();
}

static void add_changes(struct page *page, const struct diff *diff, const char *title,
                        const char *heading, struct changes changes)
{
    static const char *const notes[CHANGE_REMOVED + 1] = {
        [CHANGE_WITHIN_NOISE] = "noise", [CHANGE_ADDED] = "added", [CHANGE_REMOVED] = "removed"};
    const struct page_column columns[] = {
        {heading, CELL_NAME},     {"Base", CELL_NUMBER}, {"Noise", CELL_NOISE},
        {"New", CELL_NUMBER},     {"Noise", CELL_NOISE}, {"Change", CELL_CHANGE},
        {"%", CELL_CHANGE_SHARE}, {"Self", CELL_CHANGE}, {"Calls", CELL_CHANGE},
        {"Bytes", CELL_CHANGE},   {"Note", CELL_NOTE},   {0}};
    json_t *const rows = page_add_table(page, title, columns, changes.count);
    for (size_t index = 0; index < MIN(changes.count, PAGE_MOST_ROWS); index++) {
        const struct change *const change = &changes.items[index];
        const double amount = difference(change, MEASURE_COUNT);
        PAGE_ADD_ROW(
            rows, page_symbol(change->name), side_cell(change, SIDE_BASE),
            noise_cell(diff, change, SIDE_BASE), side_cell(change, SIDE_NEW),
            noise_cell(diff, change, SIDE_NEW), json_real(amount),
            page_share(amount, amount == 0 ? 0 : change_value(change, SIDE_BASE, MEASURE_COUNT)),
            change_cell(change, MEASURE_SELF), change_cell(change, MEASURE_CALLS),
            change_cell(change, MEASURE_BYTES),
            page_text(notes[change->status] ? notes[change->status] : ""));
    }
}

bool page_write_diff(const char *path, const struct diff *diff, const struct gate *gate)
{
    struct output_file file;
    if (!path || !view_file_open(&file, path))
        return !path;
    const struct summary *const base = &diff->sides[SIDE_BASE];
    const struct summary *const new = &diff->sides[SIDE_NEW];
    struct page page = page_start("diff", new->runs[0], &base->first->filter);
    page_add_counter(&page, base->exact && new->exact, base->complete && new->complete);
    add_side(&page, "Base", base);
    add_side(&page, "New", new);
    add_total(&page, &diff->total);
    if (gate->limit_count > 0)
        add_verdict(&page, diff, gate);
    page_add_flame(&page,
                   (const struct run *const *[SIDES]){(const struct run *const *)base->runs,
                                                      (const struct run *const *)new->runs},
                   (size_t[SIDES]){base->run_count, new->run_count}, base->first->filter);
    add_changes(&page, diff, "Regions", "Region", diff->regions);
    add_changes(&page, diff, "Allocator", "Function", diff->allocator);
    add_changes(&page, diff, "Call sites", "Caller", diff->callers);
    page_finish(&page, &diff->warnings, file.stream);
    return output_file_close(&file);
}
