/* Regions, marks and the live heap along the axes of the costliest threads, of bounded size
 * whatever the run: neighbours that are too short to be seen are joined. */
#ifndef TOOLS_ANALYSIS_TIMELINE_H
#define TOOLS_ANALYSIS_TIMELINE_H

#include "tools/analysis/totals.h"

enum { TIMELINE_THREADS = 32, TIMELINE_DEPTH = 32 };

/* One call of a region, one mark, or several neighbours. */
struct slice {
    uint64_t start;
    uint64_t end;
    uint64_t count; /* without what lies between the neighbours */
    uint64_t calls;
    const struct name *name; /* NULL if the neighbours have several */
};

struct slices {
    struct slice *items;
    size_t count;
};

/* The process's live bytes, over the allocator calls of a short part of the axis. The peak has a
 * point to itself, and so has a large step while there is room. */
struct heap_point {
    uint64_t start; /* where the first call ends */
    uint64_t end;   /* and the last */
    uint64_t lowest;
    uint64_t highest;
    uint64_t latest;
};

struct thread_timeline {
    struct thread_row row;
    const struct heap_totals *process_heap;
    /* The marks, then the regions by depth. */
    struct slices levels[1 + TIMELINE_DEPTH];
    bool deeper; /* some regions lie below the last level */
    size_t slice_count;
    size_t most_slices;
    uint64_t slice_grain; /* joined neighbours cover no more than this */
    struct heap_point *heap;
    size_t heap_count;
    uint64_t heap_grain; /* a heap point covers no more than this */
    size_t large_steps_left;
    bool at_peak; /* the last point is the peak */
};

struct timeline {
    /* From the costliest, and then the one with the run's peak if it is not among them. */
    struct thread_timeline threads[TIMELINE_THREADS + 1];
    size_t count;
};

struct timeline *timeline_build(const struct totals *totals);
void timeline_free(struct timeline *timeline);

#endif
