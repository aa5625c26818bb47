#include "tools/views/diff.h"

#include "tools/views/profile.h"

/* clang-format off */
#define COUNT_COLUMNS \
    {"Base", COLUMN_NUMBER}, {"Noise", COLUMN_NUMBER, NULL, OUTPUT_HTML}, \
    {"New", COLUMN_NUMBER}, {"Noise", COLUMN_NUMBER, NULL, OUTPUT_HTML}, \
    {"Change", COLUMN_NUMBER}, {"%", COLUMN_EXTRA}
#define NOTE_COLUMN {"", COLUMN_LABEL, NULL, OUTPUT_HTML}
/* clang-format on */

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
    if (measure != MEASURE_COUNT && base == new)
        table_reword_last(table, "");
}

static const char *const notes[] = {
    [CHANGE_WITHIN_NOISE] = "noise", [CHANGE_ADDED] = "added", [CHANGE_REMOVED] = "removed"};

/* The cells of COUNT_COLUMNS. */
static void add_counts(struct table *table, const struct diff *diff, const struct change *change)
{
    static const enum style styles[] = {[CHANGE_WITHIN_NOISE] = STYLE_DIM,
                                        [CHANGE_GREW] = STYLE_BAD,
                                        [CHANGE_SHRANK] = STYLE_GOOD,
                                        [CHANGE_ADDED] = STYLE_WARNING,
                                        [CHANGE_REMOVED] = STYLE_WARNING};
    const char *const note = notes[change->status];
    add_side(table, diff, change, SIDE_BASE);
    add_side(table, diff, change, SIDE_NEW);
    add_change(table, CELL_CHANGE, change, MEASURE_COUNT);
    table_style_last(table, styles[change->status]);
    add_change(table, CELL_CHANGE_SHARE, change, MEASURE_COUNT);
    table_style_last(table, styles[change->status]);
    if (note)
        table_reword_last(table, note);
}

/* The last cell of a row, which only a page shows. Returns the row's JSON object, or NULL. */
static json_t *end_row(struct table *table, const struct change *change)
{
    table_add(table, notes[change->status] ? notes[change->status] : "");
    json_t *const details = table_row_details(table);
    if (details)
        set_change(details, change);
    return details;
}

/* For a benchmark on both sides: the change of its count for one iteration. */
static void add_per_iteration(struct table *table, const struct change *change)
{
    const uint64_t iterations = change_iterations(change, SIDE_BASE);
    const uint64_t base = change_value(change, SIDE_BASE, MEASURE_COUNT);
    const uint64_t new = change_value(change, SIDE_NEW, MEASURE_COUNT);
    if (iterations == 0 || iterations != change_iterations(change, SIDE_NEW) || base == new)
        table_add(table, "");
    else
        table_add_format(table, "%c%s", new > base ? '+' : '-',
                         number_quotient(MAX(base, new) - MIN(base, new), iterations).text);
}

static void add_row(struct table *table, const struct diff *diff, const struct change *change)
{
    table_add(table, change->name);
    add_counts(table, diff, change);
    add_per_iteration(table, change);
    add_change(table, CELL_CHANGE, change, MEASURE_SELF);
    add_change(table, CELL_CHANGE, change, MEASURE_CALLS);
    add_change(table, CELL_CHANGE, change, MEASURE_BYTES);
    json_t *const details = end_row(table, change);
    const uint64_t base = change_iterations(change, SIDE_BASE);
    const uint64_t new = change_iterations(change, SIDE_NEW);
    if (details && base + new > 0)
        json_object_set_new(details, "iterations", json_count_pair("base", base, "new", new));
}

/* Rows that did not change come last. */
static size_t changed_rows(struct changes changes)
{
    size_t count = 0;
    while (count < changes.count && change_is_visible(&changes.items[count]))
        count++;
    return count;
}

/* Text and Markdown leave out those that did not change, except for the total. */
static size_t shown_rows(const struct document *document, const struct diff *diff,
                         struct changes changes)
{
    if (changes.items == &diff->total || document->format & (OUTPUT_HTML | OUTPUT_JSON))
        return changes.count;
    return changed_rows(changes);
}

static void add_changes(const struct document *document, const struct diff *diff,
                        struct changes_table names, struct changes changes)
{
    const struct column columns[] = {names.subject,
                                     COUNT_COLUMNS,
                                     {"Per iteration", COLUMN_EXTRA},
                                     {"Self", COLUMN_EXTRA, names.has_self ? "self" : NULL},
                                     {"Calls", COLUMN_EXTRA, "calls"},
                                     {"Bytes", COLUMN_EXTRA, "bytes"},
                                     NOTE_COLUMN};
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
    if (document->format == OUTPUT_JSON && diff->profile.kind == PROFILE_KIND_NONE) {
        json_object_set_new(document->data, "profile", json_null());
    } else if (document->format == OUTPUT_JSON) {
        json_t *const profile = json_add_object(document->data, "profile");
        json_set_text(profile, "kind", profile_kind_name(diff->profile.kind));
        set_change(json_add_object(profile, "total"), &diff->profile.total);
    }
    if (document->format == OUTPUT_MARKDOWN)
        add_changes(document, diff, (struct changes_table){.subject = {"", COLUMN_SYMBOL}},
                    (struct changes){(struct change *)&diff->total, 1});
}

/* Those that the document shows, in its order. People see a function if its self count changed,
 * and see no code without a line among the lines. Free the items. */
static struct changes shown_code(const struct document *document, struct changes all,
                                 bool are_lines)
{
    struct changes shown = {0};
    for (size_t index = 0; index < all.count; index++) {
        const struct change *const change = &all.items[index];
        const bool changed = change_value(change, SIDE_BASE, MEASURE_COUNT) !=
                             change_value(change, SIDE_NEW, MEASURE_COUNT);
        if (document->format == OUTPUT_JSON ||
            (are_lines ? changed && change->code.line > 0
                       : changed || document->format == OUTPUT_HTML))
            APPEND(shown.items, shown.count, *change);
    }
    changes_sort(shown, center_in(document));
    return shown;
}

static void add_functions(const struct document *document, const struct diff *diff)
{
    const bool paths = diff->profile.kind == PROFILE_KIND_PATHS;
    const struct column columns[] = {{"Function (self)", COLUMN_SYMBOL},
                                     {"In", COLUMN_DETAIL},
                                     COUNT_COLUMNS,
                                     {paths ? "Calls" : NULL, COLUMN_EXTRA, paths ? "calls" : NULL},
                                     {paths ? "Total" : NULL, COLUMN_EXTRA, paths ? "total" : NULL},
                                     NOTE_COLUMN};
    const struct changes shown = shown_code(document, diff->profile.functions, false);
    struct table table = TABLE_IN(document, "Functions", "functions", columns, shown.count);
    for (size_t index = 0; index < MIN(shown.count, table.rows_wanted); index++) {
        const struct change *const change = &shown.items[index];
        table_add(&table, change->name);
        table_add_origin(&table, change->code.function);
        add_counts(&table, diff, change);
        add_change(&table, CELL_CHANGE, change, MEASURE_CALLS);
        add_change(&table, CELL_CHANGE, change, MEASURE_INCLUSIVE);
        json_t *const details = end_row(&table, change);
        if (details)
            json_set_function(details, change->code.function);
    }
    table_finish(&table);
    free(shown.items);
}

/* A line has its number in the new build, unless only the base ran it. */
static void add_lines(const struct document *document, const struct diff *diff)
{
    const struct column columns[] = {
        {"Line", COLUMN_TEXT}, {"Function", COLUMN_DETAIL}, COUNT_COLUMNS, NOTE_COLUMN};
    const struct changes shown = shown_code(document, diff->profile.lines, true);
    struct table table = TABLE_IN(document, "Lines", "lines", columns, shown.count);
    for (size_t index = 0; index < MIN(shown.count, table.rows_wanted); index++) {
        const struct change *const change = &shown.items[index];
        const struct summary_row *const base = change->rows[SIDE_BASE];
        const struct code_place *const code =
            change->rows[SIDE_NEW] || !base ? &change->code : &base->code;
        table_add_line(&table, code->file, code->line);
        table_add(&table, change->name);
        add_counts(&table, diff, change);
        json_t *const details = end_row(&table, change);
        if (!details)
            continue;
        json_set_line(details, code);
        json_object_set_new(details, "base_line", base ? json_count(base->code.line) : json_null());
    }
    table_finish(&table);
    free(shown.items);
}

/* In every diff of programs that allocate, since a leak costs next to no instructions. */
static void add_heap(const struct document *document, const struct diff *diff)
{
    static const char *const keys[] = {[HEAP_PEAK] = "peak_bytes",
                                       [HEAP_LEAKED] = "leaked_bytes",
                                       [HEAP_CALLS] = "calls",
                                       [HEAP_BYTES] = "bytes"};
    static const char *const labels[] = {[HEAP_PEAK] = "peak bytes",
                                         [HEAP_LEAKED] = "leaked bytes",
                                         [HEAP_CALLS] = "calls",
                                         [HEAP_BYTES] = "bytes allocated"};
    const bool peak_exact = diff->sides[SIDE_BASE].peak_exact && diff->sides[SIDE_NEW].peak_exact;
    if (document->format == OUTPUT_JSON) {
        json_t *const heap = json_add_object(document->data, "heap");
        for (size_t figure = 0; figure < HEAP_FIGURES; figure++)
            set_change(json_add_object(heap, keys[figure]), &diff->heap[figure]);
        json_set_flag(heap, "peak_exact", peak_exact);
        return;
    }
    const struct column columns[] = {{"Heap", COLUMN_LABEL}, COUNT_COLUMNS, NOTE_COLUMN};
    struct table table =
        TABLE_IN(document, "Heap", NULL, columns, diff->allocator.count > 0 ? HEAP_FIGURES : 0);
    for (size_t figure = 0; figure < table.rows_in_all; figure++) {
        table_add(&table, figure == HEAP_PEAK && !peak_exact ? "peak (estimate)" : labels[figure]);
        add_counts(&table, diff, &diff->heap[figure]);
        end_row(&table, &diff->heap[figure]);
    }
    table_finish(&table);
}

static void add_leaks(const struct document *document, const struct diff *diff)
{
    const struct column columns[] = {{"Bytes leaked by", COLUMN_SYMBOL, "function"},
                                     COUNT_COLUMNS,
                                     {"Blocks", COLUMN_EXTRA, "blocks"},
                                     NOTE_COLUMN};
    const size_t count =
        document->format == OUTPUT_JSON ? diff->leaks.count : changed_rows(diff->leaks);
    struct table table = TABLE_IN(document, "Leaks", "leaks", columns, count);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct change *const change = &diff->leaks.items[index];
        table_add(&table, change->name);
        add_counts(&table, diff, change);
        add_change(&table, CELL_CHANGE, change, MEASURE_CALLS);
        end_row(&table, change);
    }
    table_finish(&table);
}

void diff_add_tables(const struct document *document, const struct diff *diff)
{
    add_functions(document, diff);
    add_lines(document, diff);
    static const struct changes_table tables[] = {
        {"Regions", "regions", {"Region", COLUMN_SYMBOL, "name"}, true},
        {"Allocator", "allocator", {"Allocator function", COLUMN_SYMBOL, "function"}},
        {"Call sites", "sites", {"Call site", COLUMN_SYMBOL, "function"}}};
    add_changes(document, diff, tables[0], diff->regions);
    add_heap(document, diff);
    add_leaks(document, diff);
    add_changes(document, diff, tables[1], diff->allocator);
    add_changes(document, diff, tables[2], diff->callers);
}
