#include "tools/analysis/walk.h"

#include "tools/analysis/heap.h"
#include "tools/analysis/regions.h"
#include "tools/reader/trace/merge.h"

enum stack_verdict { STACK_UNSEEN, STACK_TAKEN, STACK_LEFT_OUT };

struct walked_thread {
    struct track track;
    struct region_stack regions;
    size_t visit_capacity;
    uint64_t last_step; /* its position */
    bool flagged;       /* since the last step */
    bool taken;         /* by the filter */
    bool started;
};

struct walk {
    struct filter filter;
    const struct visitor *visitor;
    struct region_table regions;
    uint8_t *stack_verdicts; /* enum stack_verdict, by the stack's index */
    bool with_heap;
    struct heap heap; /* of the image being read */
    struct progress progress;
};

static void notify(const struct walk *walk, void (*function)(void *, struct track *),
                   struct walked_thread *thread)
{
    if (function)
        function(walk->visitor->context, &thread->track);
}

/* Returns the owner of the block that the step may have made. */
static void *take_step(struct walk *walk, struct walked_thread *thread, const struct event *event)
{
    const struct visitor *const visitor = walk->visitor;
    if (UNLIKELY(!thread->started)) {
        thread->started = true;
        notify(walk, visitor->start_track, thread);
    }
    struct step step = {event, thread->track.position - event->inner.count - thread->last_step,
                        thread->flagged, walk};
    thread->last_step = thread->track.position;
    thread->flagged = false;
    if (visitor->take_step)
        visitor->take_step(visitor->context, &thread->track, &step);
    return step.block_owner;
}

static bool takes_stack(struct walk *walk, const struct stack *stack)
{
    uint8_t *const verdict = &walk->stack_verdicts[stack->index];
    if (UNLIKELY(*verdict == STACK_UNSEEN))
        *verdict = filter_takes_stack(&walk->filter, stack) ? STACK_TAKEN : STACK_LEFT_OUT;
    return *verdict == STACK_TAKEN;
}

static void follow_allocator_call(struct walk *walk, struct walked_thread *thread,
                                  const struct event *call, bool selected)
{
    const bool releases = call->kind == EVENT_RELEASE;
    void *const owner = selected && !releases && takes_stack(walk, call->stack)
                            ? take_step(walk, thread, call)
                            : NULL;
    const bool released_own = walk->with_heap && heap_apply(&walk->heap, call, owner);
    /* A release has no stack, so it belongs to the module that its block does. */
    if (selected && releases && (released_own || !walk->filter.module))
        take_step(walk, thread, call);
    if (selected && thread->started && walk->visitor->see_heap)
        walk->visitor->see_heap(walk->visitor->context, &thread->track, walk->heap.live_bytes);
}

static void enter_region(const struct walk *walk, struct walked_thread *thread,
                         const struct name *region)
{
    struct track *const track = &thread->track;
    if (track->depth == thread->visit_capacity) {
        thread->visit_capacity = 2 * thread->visit_capacity + 4;
        track->visits = xrealloc(track->visits, thread->visit_capacity * sizeof *track->visits);
    }
    track->visits[track->depth++] = (struct visit){region, track->position, NULL};
    notify(walk, walk->visitor->enter_region, thread);
}

/* The regions that a filter selects are always the innermost of those that are open. */
static void follow_marker(struct walk *walk, struct walked_thread *thread,
                          const struct event *event)
{
    const bool selected = region_stack_takes(&thread->regions, event);
    if (selected)
        take_step(walk, thread, event);
    size_t depth = thread->regions.depth;
    region_stack_apply(&thread->regions, event);
    if (selected && thread->regions.depth > depth)
        enter_region(walk, thread, event->name);
    for (; depth > thread->regions.depth && thread->track.depth > 0; depth--) {
        notify(walk, walk->visitor->leave_region, thread);
        thread->track.depth--;
    }
    if (event->kind == EVENT_THREAD_END && thread->started)
        notify(walk, walk->visitor->end_track, thread);
}

static void follow_event(struct walk *walk, struct walked_thread *thread, const struct event *event)
{
    const bool selected = thread->taken && region_stack_is_selected(&thread->regions);
    if (selected) {
        thread->track.position += event->gap.count + event->inner.count;
        thread->flagged |= (event->gap.flags | event->inner.flags) != 0;
    }
    if (LIKELY(event_is_allocator_call(event))) {
        follow_allocator_call(walk, thread, event, selected);
    } else if (event->kind == EVENT_RANDOM) {
        if (selected && filter_takes_draw(&walk->filter, event))
            take_step(walk, thread, event);
    } else if (thread->taken && event_has_gap(event)) {
        follow_marker(walk, thread, event);
    }
}

static void follow_events(struct walk *walk, const struct image *image,
                          struct walked_thread *threads)
{
    struct merge merge = merge_open(image, &walk->progress);
    size_t index;
    for (const struct event *event; (event = merge_next(&merge, &index));)
        follow_event(walk, &threads[index], event);
    merge_close(&merge);
}

static void walk_image(struct walk *walk, const struct image *image)
{
    struct walked_thread *const threads = NEW_ARRAY(threads, image->thread_count);
    for (size_t index = 0; index < image->thread_count; index++) {
        const struct thread *const thread = &image->threads[index];
        threads[index].track.thread = thread;
        threads[index].regions = region_stack_new(&walk->regions, thread);
        threads[index].taken = filter_takes_thread(&walk->filter, thread);
    }
    walk->heap = (struct heap){.threaded = image->thread_count > 1};
    follow_events(walk, image, threads);

    size_t cursor = 0;
    for (const struct number_entry *block;
         walk->visitor->left_unfreed && (block = heap_next_block(&walk->heap, &cursor));)
        walk->visitor->left_unfreed(block->pointer, block->number);
    heap_free(&walk->heap);
    for (size_t index = 0; index < image->thread_count; index++)
        free(threads[index].track.visits);
    free(threads);
}

void walk_run(const struct run *run, struct filter filter, const struct visitor *visitor)
{
    struct walk walk = {.filter = filter,
                        .visitor = visitor,
                        .regions = region_table_new(run->catalog, filter.region),
                        .stack_verdicts = xcalloc(run->catalog->stack_count, 1),
                        .with_heap = visitor->see_heap || visitor->left_unfreed || filter.module,
                        .progress = {.work = "Converting", .total = run_size(run)}};
    for (size_t index = 0; index < run->image_count; index++)
        if (filter_takes_image(&filter, run->images[index]))
            walk_image(&walk, run->images[index]);
    region_table_free(&walk.regions);
    free(walk.stack_verdicts);
}
