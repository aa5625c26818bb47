#include "tools/analysis/profile_diff.h"

#include "tools/analysis/line_matching.h"
#include "tools/reader/symbols/pairing.h"

struct rows {
    const struct summary_row **items;
    size_t count;
};

/* A side's lines, by function, then file, then line. */
struct line_index {
    struct rows rows;
    struct number_map firsts; /* a function's key to the index of its first line */
};

static struct rows rows_of(const struct summary_table *table)
{
    struct rows rows = {0};
    for (const struct summary_row *row = table->rows; row; row = row->hh.next)
        APPEND(rows.items, rows.count, row);
    return rows;
}

static const struct function **functions_of(struct rows rows)
{
    const struct function **const functions = NEW_ARRAY(functions, rows.count);
    for (size_t index = 0; index < rows.count; index++)
        functions[index] = rows.items[index]->code.function;
    return functions;
}

static void name_apart(struct changes changes)
{
    const struct function **const functions = NEW_ARRAY(functions, changes.count);
    for (size_t index = 0; index < changes.count; index++)
        functions[index] = changes.items[index].code.function;
    const char **const names = functions_distinct_names(functions, changes.count);
    for (size_t index = 0; index < changes.count; index++)
        changes.items[index].name = names[index];
    free(names);
    free(functions);
}

static struct changes match_functions(const struct summary sides[SIDES])
{
    const struct rows base = rows_of(&sides[SIDE_BASE].functions);
    const struct rows new = rows_of(&sides[SIDE_NEW].functions);
    const struct function **const functions[SIDES] = {functions_of(base), functions_of(new)};
    size_t *const partners =
        functions_pair(functions[SIDE_BASE], base.count, functions[SIDE_NEW], new.count);
    struct changes changes = {0};
    for (size_t index = 0; index < base.count; index++) {
        const bool paired = partners[index] < new.count;
        APPEND(changes.items, changes.count,
               change_of(base.items[index], paired ? new.items[partners[index]] : NULL));
        if (paired)
            new.items[partners[index]] = NULL;
    }
    for (size_t index = 0; index < new.count; index++)
        if (new.items[index])
            APPEND(changes.items, changes.count, change_of(NULL, new.items[index]));
    name_apart(changes);
    free(partners);
    free(functions[SIDE_BASE]);
    free(functions[SIDE_NEW]);
    free(base.items);
    free(new.items);
    return changes;
}

static int compare_lines(const void *left_row, const void *right_row)
{
    const struct code_place *const left = &(*(const struct summary_row *const *)left_row)->code;
    const struct code_place *const right = &(*(const struct summary_row *const *)right_row)->code;
    if (left->function->key != right->function->key)
        return COMPARE((uintptr_t)left->function->key, (uintptr_t)right->function->key);
    return left->file != right->file ? strcmp(left->file, right->file)
                                     : COMPARE(left->line, right->line);
}

static struct line_index index_lines(const struct summary *side)
{
    struct line_index lines = {rows_of(&side->lines)};
    SORT(lines.rows.items, lines.rows.count, compare_lines);
    for (size_t index = lines.rows.count; index-- > 0;)
        number_map_insert(&lines.firsts, (uintptr_t)lines.rows.items[index]->code.function->key)
            ->number = index;
    return lines;
}

/* A function's lines, divided by file. A file's line 0, which is no line, is a group of its own. */
struct line_groups {
    struct rows *items;
    size_t count;
};

static struct line_groups groups_of(const struct line_index *lines,
                                    const struct summary_row *function)
{
    struct line_groups groups = {0};
    const char *const key = function ? function->code.function->key : NULL;
    const struct number_entry *const first =
        key ? number_map_find(&lines->firsts, (uintptr_t)key) : NULL;
    const struct code_place *previous = NULL;
    for (size_t index = first ? first->number : lines->rows.count;
         index < lines->rows.count && lines->rows.items[index]->code.function->key == key;
         index++) {
        const struct code_place *const code = &lines->rows.items[index]->code;
        if (!previous || previous->file != code->file || previous->line == 0)
            APPEND(groups.items, groups.count, (struct rows){&lines->rows.items[index], 0});
        groups.items[groups.count - 1].count++;
        previous = code;
    }
    return groups;
}

static struct counted_lines counted_lines_of(struct rows rows)
{
    struct counted_line *const items = NEW_ARRAY(items, rows.count);
    for (size_t index = 0; index < rows.count; index++)
        items[index] = (struct counted_line){rows.items[index]->code.line,
                                             rows.items[index]->medians[MEASURE_COUNT],
                                             rows.items[index]->size};
    return (struct counted_lines){items, rows.count};
}

static void add_line(struct changes *lines, const struct change *function, struct change line)
{
    line.name = function->name;
    line.code.function = function->code.function;
    APPEND(lines->items, lines->count, line);
}

static void add_unpaired(struct changes *lines, const struct change *function, enum side side,
                         struct rows rows)
{
    for (size_t index = 0; index < rows.count; index++)
        add_line(lines, function,
                 side == SIDE_BASE ? change_of(rows.items[index], NULL)
                                   : change_of(NULL, rows.items[index]));
}

/* Both groups have lines. */
static void match_group(struct changes *lines, const struct change *function, struct rows base,
                        struct rows new)
{
    const struct function *const before = function->rows[SIDE_BASE]->code.function;
    const struct function *const after = function->code.function;
    const char *const file = new.items[0]->code.file;
    const bool has_definition = before->line && after->line && after->file == file;
    int64_t shift = has_definition ? (int64_t)after->line - before->line : 0;
    const struct counted_lines counted[SIDES] = {counted_lines_of(base), counted_lines_of(new)};
    size_t *const partners =
        lines_match(counted[SIDE_BASE], counted[SIDE_NEW], shift, has_definition);
    size_t next = 0;
    for (size_t index = 0; index < base.count; index++) {
        const size_t partner = partners[index];
        const int64_t line = base.items[index]->code.line;
        struct change change =
            change_of(base.items[index], partner == NO_LINE ? NULL : new.items[partner]);
        if (partner == NO_LINE) {
            change.code = (struct code_place){after, file, (uint32_t)MAX(line + shift, 1)};
        } else {
            add_unpaired(lines, function, SIDE_NEW,
                         (struct rows){new.items + next, partner - next});
            next = partner + 1;
            shift = change.code.line - line;
        }
        add_line(lines, function, change);
    }
    add_unpaired(lines, function, SIDE_NEW, (struct rows){new.items + next, new.count - next});
    free(partners);
    free((void *)counted[SIDE_BASE].items);
    free((void *)counted[SIDE_NEW].items);
}

/* Checkouts lie in different folders, so files pair by the ends of their paths. The file that
 * defines the function pairs under any name, since the function may have moved to another. */
static uint32_t likeness(const struct change *function, struct rows base, struct rows new)
{
    const struct code_place *const left = &base.items[0]->code;
    const struct code_place *const right = &new.items[0]->code;
    if ((left->line == 0) != (right->line == 0))
        return 0;
    if (left->file == right->file)
        return UINT32_MAX;
    const uint32_t common = paths_common_parts(left->file, right->file);
    return 2 * common + (left->file == function->rows[SIDE_BASE]->code.function->file &&
                         right->file == function->code.function->file);
}

static void match_lines(struct changes *lines, const struct change *function,
                        const struct line_index indexes[SIDES])
{
    const struct line_groups base = groups_of(&indexes[SIDE_BASE], function->rows[SIDE_BASE]);
    const struct line_groups new = groups_of(&indexes[SIDE_NEW], function->rows[SIDE_NEW]);
    /* The likest pair first, so that two files of one name, such as mod.rs, find their own. */
    for (uint32_t best = base.count > 0 && new.count > 0; best > 0;) {
        struct rows *pair[SIDES] = {0};
        best = 0;
        for (struct rows *left = base.items; left < base.items + base.count && best < UINT32_MAX;
             left++) {
            for (struct rows *right = new.items; left->count &&right < new.items + new.count;
                 right++) {
                const uint32_t score = right->count ? likeness(function, *left, *right) : 0;
                if (score > best) {
                    best = score;
                    pair[SIDE_BASE] = left;
                    pair[SIDE_NEW] = right;
                }
            }
        }
        if (best > 0) {
            match_group(lines, function, *pair[SIDE_BASE], *pair[SIDE_NEW]);
            pair[SIDE_BASE]->count = pair[SIDE_NEW]->count = 0;
        }
    }
    for (size_t index = 0; index < base.count; index++)
        add_unpaired(lines, function, SIDE_BASE, base.items[index]);
    for (size_t index = 0; index < new.count; index++)
        add_unpaired(lines, function, SIDE_NEW, new.items[index]);
    free(base.items);
    free(new.items);
}

struct profile_diff profile_diff_build(const struct summary sides[SIDES])
{
    struct profile_diff diff = {MIN(sides[SIDE_BASE].profile_kind, sides[SIDE_NEW].profile_kind)};
    if (diff.kind == PROFILE_KIND_NONE)
        return diff;
    diff.total = change_of(sides[SIDE_BASE].profiled.rows, sides[SIDE_NEW].profiled.rows);
    diff.functions = match_functions(sides);
    struct line_index indexes[SIDES] = {index_lines(&sides[SIDE_BASE]),
                                        index_lines(&sides[SIDE_NEW])};
    for (size_t index = 0; index < diff.functions.count; index++)
        match_lines(&diff.lines, &diff.functions.items[index], indexes);
    for (size_t side = 0; side < SIDES; side++) {
        free(indexes[side].rows.items);
        number_map_free(&indexes[side].firsts);
    }
    changes_sort(diff.functions, CENTER_MEDIAN);
    changes_sort(diff.lines, CENTER_MEDIAN);
    return diff;
}

void profile_diff_free(struct profile_diff *diff)
{
    free(diff->functions.items);
    free(diff->lines.items);
}

struct number_map profile_diff_names(const struct profile_diff *diff, enum side side)
{
    struct number_map names = {0};
    for (size_t index = 0; index < diff->functions.count; index++) {
        const struct change *const change = &diff->functions.items[index];
        if (change->rows[side])
            number_map_insert(&names, (uintptr_t)change->rows[side]->code.function->key)->pointer =
                (void *)change->name;
    }
    return names;
}
