/* A row of a diff: one thing's numbers on the two sides. */
#ifndef TOOLS_ANALYSIS_CHANGES_H
#define TOOLS_ANALYSIS_CHANGES_H

#include "tools/analysis/summary.h"

enum side { SIDE_BASE, SIDE_NEW, SIDES };

enum change_status {
    CHANGE_NONE,
    CHANGE_WITHIN_NOISE, /* the two sides' ranges overlap */
    CHANGE_GREW,
    CHANGE_SHRANK,
    CHANGE_ADDED,
    CHANGE_REMOVED,
};

struct change {
    const char *name;
    enum change_status status;             /* of MEASURE_COUNT */
    struct range ranges[SIDES][MEASURES];  /* zeros on a side that lacks the row */
    const struct summary_row *rows[SIDES]; /* NULL on such a side */
    /* For a function or a line: where it is in the new build, or would be, or else in the base. */
    struct code_place code;
};

struct changes {
    struct change *items; /* from the largest change of the median */
    size_t count;
};

/* Either row may be NULL. */
struct change change_of(const struct summary_row *base, const struct summary_row *new);

/* A side's number: the median of its runs. */
static inline uint64_t change_value(const struct change *change, enum side side,
                                    enum measure measure)
{
    return change->rows[side] ? change->rows[side]->medians[measure] : 0;
}

/* 0 unless the row is a benchmark on that side. */
static inline uint64_t change_iterations(const struct change *change, enum side side)
{
    return change->rows[side] ? change->rows[side]->iterations : 0;
}

/* What stands for a side's runs: their median, or the middle of their range. */
enum center { CENTER_MEDIAN, CENTER_MIDDLE };

static inline uint64_t change_center(const struct change *change, enum side side,
                                     enum measure measure, enum center center)
{
    return center == CENTER_MEDIAN ? change_value(change, side, measure)
                                   : range_middle(change->ranges[side][measure]);
}

/* From the largest change by that center. */
void changes_sort(struct changes changes, enum center center);
/* A copy of the rows in that order. Free it. */
struct change *changes_sorted(struct changes changes, enum center center);

/* Whether any of the row's numbers differ. */
bool change_is_visible(const struct change *change);

#endif
