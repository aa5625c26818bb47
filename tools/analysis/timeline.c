#include "tools/analysis/timeline.h"

#include "tools/analysis/walk.h"

/* The threads share these by their counts, but each gets at least the least. */
enum { STRETCHES = 60000, LEAST_STRETCHES = 2000, HEAP_POINTS = 16000, LEAST_HEAP_POINTS = 1000 };

/* Joins it to the last if the two together cover no more than the grain. */
static void add_to_level(struct stretches *level, struct stretch stretch, uint64_t grain)
{
    if (level->count == 0 || grain == 0 ||
        stretch.end - level->items[level->count - 1].start > grain) {
        APPEND(level->items, level->count, stretch);
        return;
    }
    struct stretch *const last = &level->items[level->count - 1];
    *last = (struct stretch){last->start, stretch.end, last->count + stretch.count,
                             last->calls + stretch.calls,
                             last->name == stretch.name ? stretch.name : NULL};
}

static void coarsen(struct thread_timeline *thread)
{
    thread->stretch_grain = 2 * thread->stretch_grain + 1;
    thread->stretch_count = 0;
    for (size_t depth = 0; depth < ARRAY_LENGTH(thread->levels); depth++) {
        struct stretches *const level = &thread->levels[depth];
        const struct stretches finer = *level;
        *level = (struct stretches){0};
        for (size_t index = 0; index < finer.count; index++)
            add_to_level(level, finer.items[index], thread->stretch_grain);
        free(finer.items);
        thread->stretch_count += level->count;
    }
}

static void add_stretch(const struct track *track, size_t depth, const struct name *name,
                        uint64_t start)
{
    struct thread_timeline *const thread = track->data;
    struct stretches *const level = &thread->levels[depth];
    thread->stretch_count -= level->count;
    add_to_level(level, (struct stretch){start, track->position, track->position - start, 1, name},
                 thread->stretch_grain);
    thread->stretch_count += level->count;
    while (thread->stretch_count > thread->most_stretches)
        coarsen(thread);
}

static void start_track(void *context, struct track *track)
{
    struct timeline *const timeline = context;
    for (size_t index = 0; index < timeline->count; index++)
        if (timeline->threads[index].row->thread == track->thread)
            track->data = &timeline->threads[index];
}

static void take_step(void *context, struct track *track, struct step *step)
{
    (void)context;
    if (track->data && step->event->kind == EVENT_MARK)
        add_stretch(track, 0, step->event->name, track->position);
}

static void leave_region(void *context, struct track *track)
{
    (void)context;
    struct thread_timeline *const thread = track->data;
    const struct visit *const visit = track_innermost(track);
    if (thread && track->depth <= TIMELINE_DEPTH)
        add_stretch(track, track->depth, visit->region, visit->start);
    else if (thread)
        thread->deeper = true;
}

static void see_heap(void *context, struct track *track, uint64_t live_bytes)
{
    (void)context;
    struct thread_timeline *const thread = track->data;
    if (!thread)
        return;
    /* The limit is met only if the counts of a damaged trace overflow. */
    if (thread->heap_count == 0 ||
        (track->position - thread->heap[thread->heap_count - 1].start > thread->heap_grain &&
         thread->heap_count <= HEAP_POINTS))
        APPEND(thread->heap, thread->heap_count,
               (struct heap_point){.start = track->position, .lowest = live_bytes});
    struct heap_point *const point = &thread->heap[thread->heap_count - 1];
    point->lowest = MIN(point->lowest, live_bytes);
    point->highest = MAX(point->highest, live_bytes);
    point->latest = live_bytes;
}

static int compare_by_count(const void *left_row, const void *right_row)
{
    const struct thread_row *const left = *(const struct thread_row *const *)left_row;
    const struct thread_row *const right = *(const struct thread_row *const *)right_row;
    const int order = COMPARE(right->tally.count, left->tally.count);
    return order ? order : COMPARE(left, right);
}

static struct thread_timeline empty_timeline(const struct thread_row *row, uint64_t run_total)
{
    const double share = (double)row->tally.count / (double)MAX(run_total, row->tally.count);
    return (struct thread_timeline){
        .row = row,
        .most_stretches = MAX(LEAST_STRETCHES, (size_t)(share * STRETCHES)),
        .heap_grain = row->tally.count / MAX(LEAST_HEAP_POINTS, (size_t)(share * HEAP_POINTS))};
}

struct timeline *timeline_build(const struct totals *totals)
{
    struct timeline *const timeline = xcalloc(1, sizeof *timeline);
    const struct thread_row **const rows = NEW_ARRAY(rows, totals->thread_count);
    for (size_t index = 0; index < totals->thread_count; index++)
        rows[index] = &totals->threads[index];
    SORT(rows, totals->thread_count, compare_by_count);
    for (size_t index = 0; index < MIN(totals->thread_count, TIMELINE_THREADS); index++)
        if (rows[index]->tally.count > 0)
            timeline->threads[timeline->count++] = empty_timeline(rows[index], totals->total.count);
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
