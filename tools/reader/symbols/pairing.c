#include "tools/reader/symbols/pairing.h"

#include "tools/base/fields.h"

enum { LARGEST_ALIGNMENT = 1 << 22 }; /* the product of the lengths of two gaps */

struct entry {
    const struct function *function;
    const char *stem;
    size_t index; /* in its side's list */
    bool is_new;
    struct entry *partner;
};

/* Adjacent entries. */
struct group {
    struct entry *first;
    struct entry *end;
};

static void pair(struct entry *left, struct entry *right)
{
    left->partner = right;
    right->partner = left;
}

uint32_t paths_common_parts(const char *left, const char *right)
{
    uint32_t count = 0;
    size_t in_left = strlen(left);
    size_t in_right = strlen(right);
    while (in_left > 0 && in_right > 0 && left[in_left - 1] == right[in_right - 1]) {
        in_left--;
        in_right--;
        count += left[in_left] != '/' && (in_left == 0 || left[in_left - 1] == '/') &&
                 (in_right == 0 || right[in_right - 1] == '/');
    }
    return count;
}

/* Named functions. */

/* The module counts for more than the file. 0 if both differ. */
static uint32_t likeness(const struct entry *base, const struct entry *new)
{
    const char *const base_file = base->function->file;
    const char *const new_file = new->function->file;
    const uint32_t parts = paths_common_parts(base_file, new_file);
    const uint32_t file = parts > 0 ? 1 + MIN(parts, UINT8_MAX) : !*base_file && !*new_file;
    return (uint32_t)(base->stem == new->stem) << 16 | file;
}

/* The likest pairs go first, and equally like ones in the order of their lines. */
static void pair_namesakes(struct group group)
{
    struct entry *first_new = group.first;
    while (first_new < group.end && !first_new->is_new)
        first_new++;
    for (uint32_t wanted = UINT32_MAX; wanted > 0;) {
        uint32_t next_best = 0;
        for (struct entry *base = group.first; base < first_new; base++) {
            for (struct entry *new = first_new; !base->partner &&new < group.end; new ++) {
                const uint32_t found = new->partner ? 0 : likeness(base, new);
                if (found == wanted)
                    pair(base, new);
                else if (found < wanted)
                    next_best = MAX(next_best, found);
            }
        }
        wanted = next_best;
    }
}

static int compare_named(const void *left_entry, const void *right_entry)
{
    const struct entry *const left = left_entry;
    const struct entry *const right = right_entry;
    if (left->function->name != right->function->name)
        return COMPARE((uintptr_t)left->function->name, (uintptr_t)right->function->name);
    if (left->is_new != right->is_new)
        return COMPARE(left->is_new, right->is_new);
    if (left->function->line != right->function->line)
        return COMPARE(left->function->line, right->function->line);
    return left->function->ordinal != right->function->ordinal
               ? COMPARE(left->function->ordinal, right->function->ordinal)
               : strcmp(left->function->key, right->function->key);
}

static void pair_named(struct entry *entries, size_t count)
{
    SORT(entries, count, compare_named);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].function->name == entries[first].function->name)
            end++;
        pair_namesakes((struct group){entries + first, entries + end});
    }
}

/* Functions with no name. Linkers keep them in order, so the two lists are aligned as the lines of
 * two texts are, with shapes for lines. */

static int compare_by_address(const void *left_entry, const void *right_entry)
{
    const struct entry *const left = left_entry;
    const struct entry *const right = right_entry;
    if (left->stem != right->stem)
        return strcmp(left->stem, right->stem);
    if (left->is_new != right->is_new)
        return COMPARE(left->is_new, right->is_new);
    return left->function->start != right->function->start
               ? COMPARE(left->function->start, right->function->start)
               : strcmp(left->function->key, right->function->key);
}

static int compare_by_shape(const void *left, const void *right)
{
    return COMPARE((*(struct entry *const *)left)->function->shape,
                   (*(struct entry *const *)right)->function->shape);
}

/* Pairs those that are equal, where each side has just one such. */
static void pair_unique(struct group base, struct group new,
                        int (*compare)(const void *, const void *))
{
    struct entry **all = NULL;
    size_t count = 0;
    const struct group sides[] = {base, new};
    for (size_t side = 0; side < ARRAY_LENGTH(sides); side++)
        for (struct entry *entry = sides[side].first; entry < sides[side].end; entry++)
            if (!entry->partner)
                APPEND(all, count, entry);
    SORT(all, count, compare);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare(&all[end], &all[first]) == 0)
            end++;
        if (end - first == 2 && all[first]->is_new != all[first + 1]->is_new)
            pair(all[first], all[first + 1]);
    }
    free(all);
}

/* The unpaired entries from one on. */
static struct group gap_from(struct entry *first, struct group side)
{
    struct group gap = {first, first};
    while (gap.end < side.end && !gap.end->partner)
        gap.end++;
    return gap;
}

/* What follows one pair on each side, or starts each side. */
struct gaps {
    struct group base;
    struct group new;
    bool closed; /* they also end at one pair, or end their sides */
};

static void visit_gaps(struct group base, struct group new, void (*visit)(struct gaps))
{
    for (struct entry *first = base.first; first < base.end; first++) {
        if (first->partner || (first > base.first && !first[-1].partner))
            continue;
        struct gaps gaps = {gap_from(first, base),
                            gap_from(first > base.first ? first[-1].partner + 1 : new.first, new)};
        gaps.closed = (gaps.base.end < base.end ? gaps.base.end->partner : new.end) == gaps.new.end;
        visit(gaps);
        first = gaps.base.end - 1;
    }
}

/* Pairs the equal shapes on the shortest way to edit one gap into the other. */
static void pair_unchanged(struct gaps gaps)
{
    const size_t rows = (size_t)(gaps.base.end - gaps.base.first);
    const size_t columns = (size_t)(gaps.new.end - gaps.new.first);
    const size_t width = columns + 1;
    if (rows * columns > LARGEST_ALIGNMENT)
        return;
    /* For each place in both, the edits that the rest needs. */
    uint32_t *const edits = NEW_ARRAY(edits, (rows + 1) * width);
    for (size_t row = rows + 1; row-- > 0;) {
        for (size_t column = width; column-- > 0;) {
            uint32_t *const cell = &edits[row * width + column];
            if (row == rows || column == columns)
                *cell = (uint32_t)(rows - row + columns - column);
            else if (gaps.base.first[row].function->shape == gaps.new.first[column].function->shape)
                *cell = cell[width + 1];
            else
                *cell = 1 + MIN(cell[width + 1], MIN(cell[width], cell[1]));
        }
    }
    for (size_t row = 0, column = 0; row < rows && column < columns;) {
        const uint32_t *const cell = &edits[row * width + column];
        if (gaps.base.first[row].function->shape == gaps.new.first[column].function->shape) {
            pair(&gaps.base.first[row++], &gaps.new.first[column++]);
            continue;
        }
        const bool replaced = cell[width + 1] < *cell;
        const bool removed = !replaced && cell[width] < *cell;
        row += replaced || removed;
        column += !removed;
    }
    free(edits);
}

/* As many functions as before, between the same neighbours, have changed in place. */
static void pair_changed(struct gaps gaps)
{
    if (gaps.closed && gaps.base.end - gaps.base.first == gaps.new.end - gaps.new.first)
        while (gaps.base.first < gaps.base.end)
            pair(gaps.base.first++, gaps.new.first++);
}

static bool are_one_build(const struct entry *base, const struct entry *new)
{
    const char *const build_id = base->function->module->key.build_id;
    return *build_id && build_id == new->function->module->key.build_id;
}

static int compare_by_start(const void *left, const void *right)
{
    return COMPARE((*(struct entry *const *)left)->function->start,
                   (*(struct entry *const *)right)->function->start);
}

/* In one build, a function that ran on one side only has no partner. */
static void align(struct group base, struct group new)
{
    if (are_one_build(base.first, new.first) && are_one_build(base.end - 1, new.end - 1)) {
        pair_unique(base, new, compare_by_start);
        return;
    }
    pair_unique(base, new, compare_by_shape);
    visit_gaps(base, new, pair_unchanged);
    visit_gaps(base, new, pair_changed);
}

/* A module on each side whose name the other lacks is taken to have been renamed, if there is just
 * one such. */
static void pair_unnamed(struct entry *entries, size_t count)
{
    SORT(entries, count, compare_by_address);
    struct group lone[2] = {0};
    size_t lone_count[2] = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t first_new = first;
        for (; end < count && entries[end].stem == entries[first].stem; end++)
            first_new += !entries[end].is_new;
        const bool is_new = entries[first].is_new;
        if (first_new > first && first_new < end) {
            align((struct group){entries + first, entries + first_new},
                  (struct group){entries + first_new, entries + end});
        } else {
            lone[is_new] = (struct group){entries + first, entries + end};
            lone_count[is_new]++;
        }
    }
    if (lone_count[0] == 1 && lone_count[1] == 1)
        align(lone[0], lone[1]);
}

size_t *functions_pair(const struct function *const *base, size_t base_count,
                       const struct function *const *new, size_t new_count)
{
    const size_t count = base_count + new_count;
    struct entry *const entries = NEW_ARRAY(entries, count);
    size_t named_count = 0;
    for (size_t at = 0, first_unnamed = count; at < count; at++) {
        const bool is_new = at >= base_count;
        const size_t index = is_new ? at - base_count : at;
        const struct function *const function = is_new ? new[index] : base[index];
        entries[function->named ? named_count++ : --first_unnamed] =
            (struct entry){function, module_stem(function->module), index, is_new};
    }
    pair_named(entries, named_count);
    pair_unnamed(entries + named_count, count - named_count);
    size_t *const partners = NEW_ARRAY(partners, base_count);
    for (const struct entry *entry = entries; entry < entries + count; entry++)
        if (!entry->is_new)
            partners[entry->index] = entry->partner ? entry->partner->index : NO_PARTNER;
    free(entries);
    return partners;
}
