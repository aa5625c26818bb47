#include "tools/views/diff.h"

struct changes_table {
    const char *title;
    const char *key;
    struct column subject;
    bool has_self;
};

void json_set_sides(json_t *object, const struct change *change)
{
    json_set_count(object, "base", range_middle(change->ranges[SIDE_BASE][MEASURE_COUNT]));
    json_set_count(object, "new", range_middle(change->ranges[SIDE_NEW][MEASURE_COUNT]));
    json_set_count(object, "base_median", change_value(change, SIDE_BASE, MEASURE_COUNT));
    json_set_count(object, "new_median", change_value(change, SIDE_NEW, MEASURE_COUNT));
}

/* People are shown medians. In JSON, `base` and `new` are defined as the middles of the ranges. */
static enum center center_in(const struct document *document)
{
    return document->format == OUTPUT_JSON ? CENTER_MIDDLE : CENTER_MEDIAN;
}

static void set_change(json_t *object, const struct change *change)
{
    static const char *const statuses[] = {
        [CHANGE_NONE] = "same",     [CHANGE_WITHIN_NOISE] = "noise", [CHANGE_GREW] = "grew",
        [CHANGE_SHRANK] = "shrank", [CHANGE_ADDED] = "added",        [CHANGE_REMOVED] = "removed"};
    json_set_sides(object, change);
    json_set_text(object, "status", statuses[change->status]);
    json_set_range(object, "base_range", change->ranges[SIDE_BASE][MEASURE_COUNT]);
    json_set_range(object, "new_range", change->ranges[SIDE_NEW][MEASURE_COUNT]);
}

/* Two cells: the count, and for a page its noise, which text shows within the first. */
static void add_side(struct table *table, const struct diff *diff, const struct change *change,
                     enum side side)
{
    const struct range range = change->ranges[side][MEASURE_COUNT];
    const bool repeated = diff->sides[side].run_count > 1;
    const uint64_t median = change_value(change, side, MEASURE_COUNT);
    char *const with_noise =
        string_format("%s %s", number_grouped(median).text, number_noise(range_spread(range)).text);
    table_add_number(table, median);
    if (change->status == (side == SIDE_BASE ? CHANGE_ADDED : CHANGE_REMOVED))
        table_reword_last(table, table->format == OUTPUT_HTML ? "" : "-");
    else if (repeated)
        table_reword_last(table, with_noise);
    table_add_pair(table, CELL_NOISE, range.min, range.max);
    if (!repeated)
        table_reword_last(table, "");
    free(with_noise);
}

static void add_change(struct table *table, enum cell_type type, const struct change *change,
                       enum measure measure)
{
    const uint64_t base = change_center(change, SIDE_BASE, measure, center_in(table->document));
    const uint64_t new = change_center(change, SIDE_NEW, measure, center_in(table->document));
    table_add_pair(table, type, base, new);
    if (base == new &&measure != MEASURE_COUNT)
        table_reword_last(table, "");
}

static void add_row(struct table *table, const struct diff *diff, const struct change *change)
{
    static const enum style styles[] = {[CHANGE_WITHIN_NOISE] = STYLE_DIM,
                                        [CHANGE_GREW] = STYLE_BAD,
                                        [CHANGE_SHRANK] = STYLE_GOOD,
                                        [CHANGE_ADDED] = STYLE_WARNING,
                                        [CHANGE_REMOVED] = STYLE_WARNING};
    static const char *const notes[] = {
        [CHANGE_WITHIN_NOISE] = "noise", [CHANGE_ADDED] = "added", [CHANGE_REMOVED] = "removed"};
    const char *const note = notes[change->status];
    table_add(table, change->name);
    add_side(table, diff, change, SIDE_BASE);
    add_side(table, diff, change, SIDE_NEW);
    add_change(table, CELL_CHANGE, change, MEASURE_COUNT);
    table_style_last(table, styles[change->status]);
    add_change(table, CELL_CHANGE_SHARE, change, MEASURE_COUNT);
    table_style_last(table, styles[change->status]);
    if (note)
        table_reword_last(table, note);
    add_change(table, CELL_CHANGE, change, MEASURE_SELF);
    add_change(table, CELL_CHANGE, change, MEASURE_CALLS);
    add_change(table, CELL_CHANGE, change, MEASURE_BYTES);
    table_add(table, note ? note : "");
    json_t *const details = table_row_details(table);
    if (details)
        set_change(details, change);
}

/* Rows that did not change come last. Text and Markdown leave them out, except for the total. */
static size_t shown_rows(const struct document *document, const struct diff *diff,
                         struct changes changes)
{
    if (changes.items == &diff->total || document->format & (OUTPUT_HTML | OUTPUT_JSON))
        return changes.count;
    size_t count = 0;
    while (count < changes.count && change_is_visible(&changes.items[count]))
        count++;
    return count;
}

static void add_changes(const struct document *document, const struct diff *diff,
                        struct changes_table names, struct changes changes)
{
    const struct column columns[] = {names.subject,
                                     {"Base", COLUMN_NUMBER},
                                     {"Noise", COLUMN_NUMBER, NULL, OUTPUT_HTML},
                                     {"New", COLUMN_NUMBER},
                                     {"Noise", COLUMN_NUMBER, NULL, OUTPUT_HTML},
                                     {"Change", COLUMN_NUMBER},
                                     {"%", COLUMN_EXTRA},
                                     {"Self", COLUMN_EXTRA, names.has_self ? "self" : NULL},
                                     {"Calls", COLUMN_EXTRA, "calls"},
                                     {"Bytes", COLUMN_EXTRA, "bytes"},
                                     {"", COLUMN_LABEL, NULL, OUTPUT_HTML}};
    struct table table =
        TABLE_IN(document, names.title, names.key, columns, shown_rows(document, diff, changes));
    struct change *const sorted = changes_sorted(changes, center_in(document));
    for (size_t index = 0; index < table.rows_wanted; index++)
        add_row(&table, diff, &sorted[index]);
    free(sorted);
    table_finish(&table);
}

/* Text and pages have it in their headings. */
void diff_add_total(const struct document *document, const struct diff *diff)
{
    if (document->format == OUTPUT_JSON)
        set_change(json_add_object(document->data, "total"), &diff->total);
    if (document->format == OUTPUT_MARKDOWN)
        add_changes(document, diff, (struct changes_table){.subject = {"", COLUMN_SYMBOL}},
                    (struct changes){(struct change *)&diff->total, 1});
}

void diff_add_tables(const struct document *document, const struct diff *diff)
{
    static const struct changes_table tables[] = {
        {"Regions", "regions", {"Region", COLUMN_SYMBOL, "name"}, true},
        {"Allocator", "allocator", {"Allocator function", COLUMN_SYMBOL, "function"}},
        {"Call sites", "sites", {"Call site", COLUMN_SYMBOL, "function"}}};
    const struct changes changes[] = {diff->regions, diff->allocator, diff->callers};
    for (size_t index = 0; index < ARRAY_LENGTH(tables); index++)
        add_changes(document, diff, tables[index], changes[index]);
}
