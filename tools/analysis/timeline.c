#include "tools/analysis/timeline.h"

#include "tools/analysis/walk.h"

/* Slices and heap points are shared among threads by their counts, above a minimum for each. */
enum { SLICES = 60000, LEAST_SLICES = 2000, HEAP_POINTS = 16000, LEAST_HEAP_POINTS = 1000 };
/* A step of the heap is large from this fraction of its peak. */
enum { LARGE_STEP_DIVISOR = 50, LARGE_STEPS = 1000 };

/* Joins the slice to the level's last if the two together cover no more than the grain. */
static void add_to_level(struct slices *level, struct slice slice, uint64_t grain)
{
    if (level->count == 0 || grain == 0 ||
        slice.end - level->items[level->count - 1].start > grain) {
        APPEND(level->items, level->count, slice);
        return;
    }
    struct slice *const last = &level->items[level->count - 1];
    *last = (struct slice){last->start, slice.end, last->count + slice.count,
                           last->calls + slice.calls, last->name == slice.name ? slice.name : NULL};
}

static void coarsen(struct thread_timeline *thread)
{
    thread->slice_grain = 2 * thread->slice_grain + 1;
    thread->slice_count = 0;
    for (size_t depth = 0; depth < ARRAY_LENGTH(thread->levels); depth++) {
        struct slices *const level = &thread->levels[depth];
        const struct slices finer = *level;
        *level = (struct slices){0};
        for (size_t index = 0; index < finer.count; index++)
            add_to_level(level, finer.items[index], thread->slice_grain);
        free(finer.items);
        thread->slice_count += level->count;
    }
}

static void add_slice(const struct track *track, size_t depth, const struct name *name,
                      uint64_t start)
{
    struct thread_timeline *const thread = track->data;
    struct slices *const level = &thread->levels[depth];
    thread->slice_count -= level->count;
    add_to_level(
        level, (struct slice){start, track_position(track), track_position(track) - start, 1, name},
        thread->slice_grain);
    thread->slice_count += level->count;
    while (thread->slice_count > thread->most_slices)
        coarsen(thread);
}

static void start_track(void *context, struct track *track)
{
    struct timeline *const timeline = context;
    for (size_t index = 0; index < timeline->count; index++)
        if (timeline->threads[index].row.thread == track->thread)
            track->data = &timeline->threads[index];
}

static void take_step(void *context, struct track *track, struct step *step)
{
    (void)context;
    if (track->data && step->event->kind == EVENT_MARK)
        add_slice(track, 0, step->event->name, track_position(track));
}

static void leave_region(void *context, struct track *track)
{
    (void)context;
    struct thread_timeline *const thread = track->data;
    const struct visit *const visit = track_innermost(track);
    if (thread && track->depth <= TIMELINE_DEPTH)
        add_slice(track, track->depth, visit->region, visit->start);
    else if (thread)
        thread->deeper = true;
}

static bool needs_new_point(struct thread_timeline *thread, uint64_t position, uint64_t live_bytes)
{
    const struct heap_totals *const heap = thread->process_heap;
    const bool follows_peak = thread->at_peak;
    const struct heap_point *const last =
        thread->heap_count > 0 ? &thread->heap[thread->heap_count - 1] : NULL;
    thread->at_peak = heap->peak.thread == thread->row.thread && position == heap->peak.position &&
                      live_bytes == heap->use.peak_bytes;
    /* The limit is met only if the counts of a damaged trace overflow, or do not advance. */
    if (!last || thread->heap_count > HEAP_POINTS + 2 * LARGE_STEPS)
        return !last;
    if (thread->at_peak || follows_peak || position - last->start > thread->heap_grain)
        return true;
    const uint64_t step = MAX(live_bytes, last->latest) - MIN(live_bytes, last->latest);
    if (thread->large_steps_left == 0 || step <= heap->use.peak_bytes / LARGE_STEP_DIVISOR)
        return false;
    thread->large_steps_left--;
    return true;
}

static void see_heap(void *context, struct track *track, uint64_t live_bytes)
{
    (void)context;
    struct thread_timeline *const thread = track->data;
    if (!thread)
        return;
    if (needs_new_point(thread, track_position(track), live_bytes))
        APPEND(thread->heap, thread->heap_count,
               (struct heap_point){.start = track_position(track), .lowest = live_bytes});
    struct heap_point *const point = &thread->heap[thread->heap_count - 1];
    point->end = track_position(track);
    point->lowest = MIN(point->lowest, live_bytes);
    point->highest = MAX(point->highest, live_bytes);
    point->latest = live_bytes;
}

static struct thread_timeline empty_timeline(const struct thread_row *row,
                                             const struct totals *totals)
{
    const double share =
        (double)row->tally.count / (double)MAX(totals->total.count, row->tally.count);
    const struct process_row *process = totals->processes;
    while (process->image != row->thread->image)
        process++;
    return (struct thread_timeline){
        .row = *row,
        .process_heap = &process->heap,
        .most_slices = MAX(LEAST_SLICES, (size_t)(share * SLICES)),
        .heap_grain = row->tally.count / MAX(LEAST_HEAP_POINTS, (size_t)(share * HEAP_POINTS)),
        .large_steps_left = LARGE_STEPS};
}

struct timeline *timeline_build(const struct totals *totals)
{
    struct timeline *const timeline = xcalloc(1, sizeof *timeline);
    struct thread_row *const rows = totals_threads_by_count(totals);
    for (size_t index = 0; index < totals->thread_count; index++)
        if (rows[index].tally.count > 0 &&
            (index < TIMELINE_THREADS || rows[index].thread == totals->heap.peak.thread))
            timeline->threads[timeline->count++] = empty_timeline(&rows[index], totals);
    free(rows);
    walk_run(totals->run, totals->filter,
             &(struct visitor){.context = timeline,
                               .start_track = start_track,
                               .take_step = take_step,
                               .leave_region = leave_region,
                               .see_heap = see_heap});
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    for (size_t index = 0; index < timeline->count; index++) {
        struct thread_timeline *const thread = &timeline->threads[index];
        for (size_t depth = 0; depth < ARRAY_LENGTH(thread->levels); depth++)
            free(thread->levels[depth].items);
        free(thread->heap);
    }
    free(timeline);
}
