/* What changed between two sets of runs. Rows are matched by name, never by address or line. */
#ifndef TOOLS_ANALYSIS_DIFF_H
#define TOOLS_ANALYSIS_DIFF_H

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
};

struct changes {
    struct change *items; /* from the largest change of the median */
    size_t count;
};

struct diff {
    struct summary sides[SIDES];
    struct change total; /* only MEASURE_COUNT */
    struct changes regions;
    struct changes allocator;
    struct changes callers;
    struct warnings warnings;
    /* Why the sides cannot be judged against each other, or NULL. The catalog's. */
    const char *unfit_for_gate;
};

/* A side's number: the median of its runs. */
static inline uint64_t change_value(const struct change *change, enum side side,
                                    enum measure measure)
{
    return change->rows[side] ? change->rows[side]->medians[measure] : 0;
}

/* Names the run whose count is farthest from its side's median, for a row that both sides have. The
 * text is the catalog's. */
const char *diff_describe_outlier(const struct diff *diff, const struct change *change);

/* What stands for a side's runs: their median, or the middle of their range. */
enum center { CENTER_MEDIAN, CENTER_MIDDLE };

static inline uint64_t change_center(const struct change *change, enum side side,
                                     enum measure measure, enum center center)
{
    return center == CENTER_MEDIAN ? change_value(change, side, measure)
                                   : range_middle(change->ranges[side][measure]);
}

/* A copy of the rows, from the largest change by that center. Free it. */
struct change *changes_sorted(struct changes changes, enum center center);

/* Whether any of the row's numbers differ. */
bool change_is_visible(const struct change *change);

/* The first `base_count` runs are the base and the rest the new. They must have one counter. */
struct diff diff_build(struct run *const *runs, size_t base_count, size_t run_count,
                       struct filter filter);
void diff_free(struct diff *diff);

#endif
