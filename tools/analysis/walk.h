/* The one traversal of a run. It takes a visitor through the records that a filter selects, and
 * keeps each thread's tally, its open regions and its process's live heap on the way. Its memory
 * does not grow with the run's length, except for the live heap. */
#ifndef TOOLS_ANALYSIS_WALK_H
#define TOOLS_ANALYSIS_WALK_H

#include "tools/analysis/filter.h"
#include "tools/analysis/heap.h"
#include "tools/analysis/regions.h"
#include "tools/reader/trace/run.h"

/* One call of a region. */
struct visit {
    const struct name *region;
    uint64_t start; /* a position on the track */
    void *data;     /* the visitor's */
};

/* A thread that is being walked. */
struct track {
    const struct thread *thread;
    struct region_stack regions; /* its tally is what the filter has taken of the thread so far */
    uint64_t intervals;
    uint64_t interrupts;
    bool used_allocator; /* whether or not the filter took the call */
    bool cut_off;
    struct visit *visits; /* the open regions that the filter selects, from the outermost */
    size_t depth;
    void *data; /* the visitor's */

    /* The traversal's own. */
    uint32_t index; /* among the image's threads */
    size_t visit_capacity;
    uint64_t last_step;     /* its position */
    uint64_t flagged_until; /* the tally's flagged intervals at that step */
    bool taken;             /* by the filter */
    bool started;
};

/* A call, a marker or a thread's end that the filter takes. The track's position is at its end. */
struct step {
    const struct event *event;
    struct heap_owner *block_owner; /* of the block that the call makes; the visitor may set it */
};

/* Any member may be NULL. The threads of one process are interleaved. */
struct visitor {
    void *context;
    struct region_table *regions; /* receives each region's totals */
    void (*start_track)(void *context, struct track *track);
    void (*take_step)(void *context, struct track *track, struct step *step);
    /* After the step that causes it. The region is the track's innermost. */
    void (*enter_region)(void *context, struct track *track);
    void (*leave_region)(void *context, struct track *track);
    /* An event with a flagged interval, or with no interval, such as the start of a child. */
    void (*see_unusual)(void *context, struct track *track, const struct event *event);
    void (*end_track)(void *context, struct track *track);
    /* `tracks` has one for each of the image's threads. */
    void (*end_image)(void *context, const struct image *image, const struct track *tracks,
                      const struct heap *heap);

    /* It takes time, so only then do owners learn what became of their blocks, by the walk's end,
     * and `end_image` gets a heap that is not empty. */
    bool follows_heap;
    /* After an allocator call, with the live bytes of the whole process. Implies the above. */
    void (*see_heap)(void *context, struct track *track, uint64_t live_bytes);
};

void walk_run(const struct run *run, struct filter filter, const struct visitor *visitor);

/* The thread's count so far, without what the filter leaves out. */
static inline uint64_t track_position(const struct track *track)
{
    return track->regions.tally.count;
}

/* NULL if no region is open. */
static inline struct visit *track_innermost(const struct track *track)
{
    return track->depth > 0 ? &track->visits[track->depth - 1] : NULL;
}

/* The count between the previous step and this one, with any calls that --module left out. */
static inline uint64_t step_gap(const struct track *track, const struct step *step)
{
    return track_position(track) - step->event->inner.count - track->last_step;
}

/* Whether that gap or the call's own count is not exact. */
static inline bool step_is_flagged(const struct track *track)
{
    return track->regions.tally.flagged_intervals != track->flagged_until;
}

/* Of an allocator call. One that failed has no bytes. */
static inline struct cost step_cost(const struct step *step)
{
    const struct event *const call = step->event;
    return (struct cost){1, call->address ? call->size : 0, event_cost(call)};
}

#endif
