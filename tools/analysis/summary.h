/* Several runs of one thing, as the range of each number over them. */
#ifndef TOOLS_ANALYSIS_SUMMARY_H
#define TOOLS_ANALYSIS_SUMMARY_H

#include "tools/analysis/totals.h"

struct range {
    uint64_t min;
    uint64_t max;
};

/* Twice the noise, which is written ±(max - min) / 2. */
static inline uint64_t range_spread(struct range range)
{
    return range.max - range.min;
}

static inline uint64_t range_middle(struct range range)
{
    return range.min + range_spread(range) / 2;
}

static inline void range_include(struct range *range, uint64_t value, bool is_first)
{
    range->min = is_first ? value : MIN(range->min, value);
    range->max = is_first ? value : MAX(range->max, value);
}

enum measure {
    MEASURE_COUNT,
    MEASURE_SELF,
    MEASURE_CALLS,
    MEASURE_BYTES,
    MEASURE_INCLUSIVE, /* of a function, whose MEASURE_COUNT is its self count */
    MEASURES,
};

enum heap_figure { HEAP_PEAK, HEAP_LEAKED, HEAP_CALLS, HEAP_BYTES, HEAP_FIGURES };

/* "heap.peak" and so on: the names of their rows, and of their limits. */
extern const char *const heap_figure_names[HEAP_FIGURES];

/* A run that lacks the row counts as 0. */
struct summary_row {
    const char *name;       /* the catalog's */
    struct code_place code; /* for a function or a line, whose name is only a key */
    uint64_t size;          /* for a line: see struct line_row */
    uint64_t iterations;    /* for a benchmark; in the last run that has it */
    struct range ranges[MEASURES];
    uint64_t medians[MEASURES]; /* of an even number of runs, the mean of the middle two */
    uint64_t *values[MEASURES]; /* one for each run */
    UT_hash_handle hh;
};

struct summary_table {
    struct summary_row *rows; /* a uthash table by the name's address, in order of arrival */
};

struct summary {
    struct run *const *runs;
    size_t run_count;
    size_t runs_added;
    struct totals *first; /* the first run's */
    bool matched;         /* by the filter, in some run */
    bool exact;           /* every run */
    bool complete;        /* every run */
    const char *obstacle; /* why some run may have uncounted work, or NULL; the catalog's */
    struct warnings warnings;
    struct range total;
    struct summary_table whole;   /* one row, whose MEASURE_COUNT is the total */
    struct summary_table regions; /* MEASURE_COUNT is a region's total */
    struct summary_table allocator;
    struct summary_table callers; /* by function, if asked for */
    struct summary_table heap;    /* likewise; a row's MEASURE_COUNT is an enum heap_figure */
    struct summary_table leaks;   /* likewise; MEASURE_COUNT is a calling function's leaked bytes */
    bool peak_exact;              /* every run */
    bool misses_allocations;      /* some run; see struct heap_totals */
    enum profile_kind
        profile_kind;              /* the least of the runs'; with none, the next three are empty */
    struct summary_table profiled; /* one row, with the profile's total */
    struct summary_table functions;
    struct summary_table lines;
    bool profile_whole; /* every run's; see profile_is_whole */
    struct pool pool;
};

enum summary_depth { SUMMARY_WITHOUT_CALLERS, SUMMARY_WITH_CALLERS };

struct summary summary_build(struct run *const *runs, size_t run_count, struct filter filter,
                             enum summary_depth depth);
void summary_free(struct summary *summary);

/* NULL if no run has it. */
const struct summary_row *summary_find(const struct summary_table *table, const char *name);

#endif
