/* Takes a visitor through the part of a run that a filter selects, in constant memory but for the
 * live heap. The filter means what it does to a totals, so the steps add up to a totals's totals.
 *
 * Each thread has its own axis: its count so far, without what the filter leaves out. */
#ifndef TOOLS_ANALYSIS_WALK_H
#define TOOLS_ANALYSIS_WALK_H

#include "tools/analysis/filter.h"
#include "tools/reader/trace/events.h"
#include "tools/reader/trace/run.h"

/* One call of a region. */
struct visit {
    const struct name *region;
    uint64_t start;
    void *data; /* the visitor's */
};

/* A thread that is being walked. */
struct track {
    const struct thread *thread;
    uint64_t position;
    struct visit *visits; /* the open ones, from the outermost that the filter selects */
    size_t depth;
    void *data; /* the visitor's */
};

/* A call, a marker or a thread's end. The track's position is at the end of it. */
struct step {
    const struct event *event;
    uint64_t gap;      /* since the previous step: it takes in the calls of modules left out */
    bool flagged;      /* the gap or the call's own count is not exact */
    void *block_owner; /* may be replaced, by anything but NULL, for `left_unfreed` */
};

/* Any function may be NULL. The threads of one process are interleaved. */
struct visitor {
    void *context;
    void (*start_track)(void *context, struct track *track);
    void (*take_step)(void *context, struct track *track, struct step *step);
    /* After the step that causes it. The region is the track's innermost. */
    void (*enter_region)(void *context, struct track *track);
    void (*leave_region)(void *context, struct track *track);
    /* After an allocator call, with the live bytes of the whole process. */
    void (*see_heap)(void *context, struct track *track, uint64_t live_bytes);
    void (*end_track)(void *context, struct track *track);
    /* For each block that is live when its process ends, in no repeatable order. */
    void (*left_unfreed)(void *block_owner, uint64_t bytes);
};

void walk_run(const struct run *run, struct filter filter, const struct visitor *visitor);

/* NULL if no region is open. */
static inline struct visit *track_innermost(const struct track *track)
{
    return track->depth > 0 ? &track->visits[track->depth - 1] : NULL;
}

/* What was asked for and given: a call that failed has no bytes. */
static inline uint64_t step_allocated_bytes(const struct step *step)
{
    return event_is_allocator_call(step->event) && step->event->address ? step->event->size : 0;
}

#endif
