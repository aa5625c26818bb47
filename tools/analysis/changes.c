#include "tools/analysis/changes.h"

static enum change_status status_of(const struct summary_row *base_row,
                                    const struct summary_row *new_row)
{
    const struct range base = base_row->ranges[MEASURE_COUNT];
    const struct range new = new_row->ranges[MEASURE_COUNT];
    if (new.min > base.max)
        return CHANGE_GREW;
    if (new.max < base.min)
        return CHANGE_SHRANK;
    const bool same = range_middle(base) == range_middle(new) &&
                      base_row->medians[MEASURE_COUNT] == new_row->medians[MEASURE_COUNT];
    return same ? CHANGE_NONE : CHANGE_WITHIN_NOISE;
}

struct change change_of(const struct summary_row *base, const struct summary_row *new)
{
    struct change change = {.name = base ? base->name : new->name,
                            .rows = {base, new},
                            .code = new ? new->code : base->code};
    if (base)
        memcpy(change.ranges[SIDE_BASE], base->ranges, sizeof base->ranges);
    if (new)
        memcpy(change.ranges[SIDE_NEW], new->ranges, sizeof new->ranges);
    change.status = !base ? CHANGE_ADDED : !new ? CHANGE_REMOVED : status_of(base, new);
    return change;
}

static uint64_t distance(const struct change *change, enum measure measure, enum center center)
{
    const uint64_t base = change_center(change, SIDE_BASE, measure, center);
    const uint64_t new = change_center(change, SIDE_NEW, measure, center);
    return MAX(base, new) - MIN(base, new);
}

bool change_is_visible(const struct change *change)
{
    for (enum measure measure = MEASURE_COUNT; measure < MEASURES; measure++)
        if (distance(change, measure, CENTER_MEDIAN) > 0)
            return true;
    return false;
}

static int compare_changes(const void *left_change, const void *right_change, void *context)
{
    const struct change *const left = left_change;
    const struct change *const right = right_change;
    const enum center center = *(const enum center *)context;
    for (enum measure measure = MEASURE_COUNT; measure < MEASURES; measure++) {
        const int order =
            COMPARE(distance(right, measure, center), distance(left, measure, center));
        if (order)
            return order;
    }
    int order = strcmp(left->name, right->name);
    if (order == 0 && left->code.file != right->code.file)
        order = strcmp(left->code.file, right->code.file);
    return order ? order : COMPARE(left->code.line, right->code.line);
}

void changes_sort(struct changes changes, enum center center)
{
    if (changes.count > 1)
        qsort_r(changes.items, changes.count, sizeof *changes.items, compare_changes, &center);
}

struct change *changes_sorted(struct changes changes, enum center center)
{
    struct change *const sorted = NEW_ARRAY(sorted, changes.count);
    for (size_t index = 0; index < changes.count; index++)
        sorted[index] = changes.items[index];
    changes_sort((struct changes){sorted, changes.count}, center);
    return sorted;
}
