#include "tools/views/profile.h"

#include <inttypes.h>

const char *profile_advice(void)
{
    return string_after(MACHINE, "x86_64") ? "record with `detshim run --profile paths`" : NULL;
}

void table_add_origin(struct table *table, const struct function *function)
{
    table_add(table, *function->file ? path_last_part(function->file) : function->module->name);
    table_style_last(table, STYLE_DIM);
}

void table_add_line(struct table *table, const char *file, uint32_t line)
{
    table_add_format(table, "%s:%" PRIu32, path_last_part(file), line);
}

static void set_sharers(json_t *object, const struct function *function)
{
    json_t *const sharers =
        function->sharer_count ? json_add_array(object, "shares_code_with") : NULL;
    for (size_t index = 0; index < function->sharer_count; index++)
        json_array_append_new(sharers, json_text(function->sharers[index]));
}

void json_set_function(json_t *object, const struct function *function)
{
    json_set_text(object, "function", function->name);
    json_set_text(object, "file", function->file);
    json_set_text(object, "module", module_title(function->module));
    set_sharers(object, function);
}

void json_set_line(json_t *object, const struct code_place *code)
{
    json_set_text(object, "file", code->file);
    json_set_count(object, "line", code->line);
    json_set_text(object, "function", code->function->name);
}

void profile_add_fact(const struct document *document, const struct totals *totals)
{
    const struct profile *const profile = &totals->profile;
    const char *const kind = profile_kind_name(profile->kind);
    if (document->format == OUTPUT_JSON)
        json_object_set_new(document->data, "profile",
                            profile->kind == PROFILE_KIND_NONE
                                ? json_null()
                                : json_pack("{s:s, s:o, s:b}", "kind", kind, "total",
                                            json_count(profile->total), "pruned", profile->pruned));
    if (profile->kind == PROFILE_KIND_NONE && profile_advice())
        document_fact(document, STYLE_PLAIN, "Profile", "none; for functions and lines, %s",
                      profile_advice());
    if (profile->kind != PROFILE_KIND_NONE && totals->filter.module)
        document_fact(document, STYLE_PLAIN, "Module", "%s%s %s (%s) in its own code%s",
                      profile->module_is_partial ? "at least " : "",
                      number_grouped(profile->total).text, run_unit(totals->run),
                      number_share(profile->total, MAX(totals->total.count, profile->total)).text,
                      profile->kind == PROFILE_KIND_PATHS
                          ? " and all that it calls"
                          : "; `--profile paths` adds what it calls");
}

static int compare_by_total(const void *left_row, const void *right_row)
{
    const struct function_row *const left = *(const struct function_row *const *)left_row;
    const struct function_row *const right = *(const struct function_row *const *)right_row;
    return left->total != right->total ? COMPARE(right->total, left->total) : COMPARE(left, right);
}

void profile_add_functions(const struct document *document, const struct totals *totals,
                           bool by_total)
{
    const struct profile *const profile = &totals->profile;
    const bool paths = profile->kind == PROFILE_KIND_PATHS;
    const struct column columns[] = {
        {"Function", COLUMN_SYMBOL, "function"},
        {"In", COLUMN_TEXT},
        {NULL, COLUMN_TEXT, "file"},
        {NULL, COLUMN_TEXT, "module"},
        {"Self", COLUMN_NUMBER, "self"},
        {"Share", COLUMN_NUMBER},
        {paths ? "Calls" : NULL, COLUMN_EXTRA, paths ? "calls" : NULL},
        {paths ? "Total" : NULL, by_total ? COLUMN_NUMBER : COLUMN_EXTRA, paths ? "total" : NULL},
        {paths ? "Share" : NULL, COLUMN_EXTRA}};
    struct table table =
        TABLE_IN(document, "Functions", "functions", columns, profile->function_count);
    const struct function_row **const rows = NEW_ARRAY(rows, profile->function_count);
    for (size_t index = 0; index < profile->function_count; index++)
        rows[index] = &profile->functions[index];
    if (by_total)
        SORT(rows, profile->function_count, compare_by_total);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct function_row *const row = rows[index];
        table_add(&table, row->function->title);
        table_add_origin(&table, row->function);
        table_add(&table, row->function->file);
        table_add(&table, module_title(row->function->module));
        table_add_number(&table, row->self);
        table_add_pair(&table, CELL_SHARE, row->self, profile->total);
        table_add_number(&table, row->calls);
        table_add_number(&table, row->total);
        const bool total_is_exact = !row->total_is_bound && !profile->callers_lost;
        if (!total_is_exact)
            table_reword_last(&table, catalog_format(totals->run->catalog, "~%s",
                                                     number_grouped(row->total).text));
        table_add_pair(&table, CELL_SHARE, row->total, MAX(profile->total, row->total));
        json_t *const details = table_row_details(&table);
        if (details)
            json_set_function(details, row->function);
        if (details && !total_is_exact)
            json_set_flag(details, "total_exact", false);
    }
    table_finish(&table);
    free(rows);
}

/* People are not shown code without a line; programs are, so that the lines add up to the total. */
void profile_add_lines(const struct document *document, const struct totals *totals)
{
    const struct profile *const profile = &totals->profile;
    const bool all = document->format & (OUTPUT_CSV | OUTPUT_JSON);
    const struct column columns[] = {
        {"Line", COLUMN_TEXT},           {NULL, COLUMN_TEXT, "file"},
        {NULL, COLUMN_NUMBER, "line"},   {"Function", COLUMN_SYMBOL, "function"},
        {"Self", COLUMN_NUMBER, "self"}, {"Share", COLUMN_EXTRA}};
    size_t count = 0;
    for (size_t index = 0; index < profile->line_count; index++)
        count += all || profile->lines[index].code.line > 0;
    struct table table = TABLE_IN(document, "Lines", "lines", columns, count);
    for (const struct line_row *row = profile->lines; table_row_count(&table) < table.rows_wanted;
         row++) {
        if (!all && row->code.line == 0)
            continue;
        table_add_line(&table, row->code.file, row->code.line);
        table_add(&table, row->code.file);
        table_add_number(&table, row->code.line);
        table_add(&table, all ? row->code.function->name : row->code.function->title);
        table_add_number(&table, row->self);
        table_add_pair(&table, CELL_SHARE, row->self, profile->total);
    }
    table_finish(&table);
}

void profile_add_modules(const struct document *document, const struct totals *totals)
{
    const struct profile *const profile = &totals->profile;
    const struct column columns[] = {{"Module", COLUMN_TEXT, "module"},
                                     {"Self", COLUMN_NUMBER, "self"},
                                     {"Share", COLUMN_EXTRA}};
    struct table table = TABLE_IN(document, "Modules", "modules", columns, profile->module_count);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        table_add(&table, profile->modules[index].name);
        table_add_number(&table, profile->modules[index].self);
        table_add_pair(&table, CELL_SHARE, profile->modules[index].self, profile->total);
    }
    table_finish(&table);
}

static int compare_by_noise(const void *left_row, const void *right_row)
{
    const struct summary_row *const left = *(const struct summary_row *const *)left_row;
    const struct summary_row *const right = *(const struct summary_row *const *)right_row;
    int order = COMPARE(range_spread(right->ranges[MEASURE_COUNT]),
                        range_spread(left->ranges[MEASURE_COUNT]));
    order = order ? order : strcmp(left->code.function->name, right->code.function->name);
    order = order ? order : strcmp(left->code.file, right->code.file);
    return order ? order : COMPARE(left->code.line, right->code.line);
}

static void add_noisy(const struct document *document, const struct summary_table *all,
                      bool are_lines)
{
    const struct summary_row **rows = NULL;
    size_t count = 0;
    for (const struct summary_row *row = all->rows; row; row = row->hh.next)
        if (range_spread(row->ranges[MEASURE_COUNT]) > 0 &&
            (!are_lines || row->code.line > 0 || document->format == OUTPUT_JSON))
            APPEND(rows, count, row);
    SORT(rows, count, compare_by_noise);
    const struct column columns[] = {
        {are_lines ? "Line that differs" : NULL, COLUMN_TEXT},
        {are_lines ? "Function" : "Function that differs", COLUMN_SYMBOL},
        {are_lines ? NULL : "In", COLUMN_TEXT},
        {"Self", COLUMN_NUMBER, "self"},
        {"Noise", COLUMN_NUMBER}};
    struct table table =
        TABLE_IN(document, are_lines ? "Lines that differ" : "Functions that differ",
                 are_lines ? "lines" : "functions", columns, count);
    for (size_t index = 0; index < MIN(count, table.rows_wanted); index++) {
        const struct code_place *const code = &rows[index]->code;
        const struct range self = rows[index]->ranges[MEASURE_COUNT];
        table_add_line(&table, code->file, code->line);
        table_add(&table, code->function->title);
        table_add_origin(&table, code->function);
        table_add_pair(&table, CELL_MIDPOINT, self.min, self.max);
        table_add_pair(&table, CELL_NOISE, self.min, self.max);
        table_style_last(&table, STYLE_WARNING);
        json_t *const details = table_row_details(&table);
        if (details && are_lines)
            json_set_line(details, code);
        else if (details)
            json_set_function(details, code->function);
    }
    table_finish(&table);
    free(rows);
}

void profile_add_noise(const struct document *document, const struct summary *summary)
{
    add_noisy(document, &summary->functions, false);
    add_noisy(document, &summary->lines, true);
}
