#include "tools/analysis/walk.h"

#include "tools/reader/trace/merge.h"

enum stack_selection { STACK_UNSEEN, STACK_TAKEN, STACK_LEFT_OUT };

struct walk {
    struct filter filter;
    struct visitor visitor;
    uint8_t *stack_selections; /* enum stack_selection, by the stack's index */
    bool heap_at_once;         /* each call's effect on the heap is needed before the next call */
    struct heap heap;          /* of the image being read */
    struct heap_owner nobody;  /* of the blocks that the visitor gives no owner */
    struct peak_shares highest;
    struct progress progress;
};

static void notify(const struct walk *walk, void (*function)(void *, struct track *),
                   struct track *track)
{
    if (function)
        function(walk->visitor.context, track);
}

/* Returns the owner of the block that the step may have made. */
static inline struct heap_owner *take_step(struct walk *walk, struct track *track,
                                           const struct event *event)
{
    if (UNLIKELY(!track->started)) {
        track->started = true;
        notify(walk, walk->visitor.start_track, track);
    }
    struct step step = {event, &walk->nobody};
    if (event_is_allocator_call(event)) {
        cost_add(&track->regions.tally.allocator, step_cost(&step));
        track->regions.tally.allocations += event->kind != EVENT_RELEASE;
    }
    if (walk->visitor.take_step)
        walk->visitor.take_step(walk->visitor.context, track, &step);
    track->last_step = track_position(track);
    track->flagged_until = track->regions.tally.flagged_intervals;
    return step.block_owner;
}

static bool takes_stack(struct walk *walk, const struct stack *stack)
{
    uint8_t *const selection = &walk->stack_selections[stack->index];
    if (UNLIKELY(*selection == STACK_UNSEEN))
        *selection = filter_takes_stack(&walk->filter, stack) ? STACK_TAKEN : STACK_LEFT_OUT;
    return *selection == STACK_TAKEN;
}

static inline void describe_call(struct heap_call *described, const struct track *track,
                                 const struct event *call, struct heap_owner *owner)
{
    *described = (struct heap_call){.kind = call->kind,
                                    .thread_index = track->index,
                                    .address = call->address,
                                    .old_address = call->old_address,
                                    .size = call->size,
                                    .count = event_cost(call),
                                    .owner = owner,
                                    .position = track_position(track),
                                    .region = region_stack_innermost(&track->regions)};
}

static void follow_allocator_call(struct walk *walk, struct track *track, const struct event *call,
                                  bool selected)
{
    const bool releases = call->kind == EVENT_RELEASE;
    const bool taken =
        selected && (!walk->filter.module || (!releases && takes_stack(walk, call->stack)));
    struct heap_owner *const owner = taken ? take_step(walk, track, call) : NULL;
    track->used_allocator = true;
    if (LIKELY(!walk->heap_at_once)) {
        if (walk->visitor.follows_heap)
            describe_call(heap_post(&walk->heap, call->address), track, call, owner);
        return;
    }
    struct heap_call described;
    describe_call(&described, track, call, owner);
    /* A release has no stack, so --module takes it if it took the block's allocation. */
    if (heap_apply(&walk->heap, &described) && releases && selected && !taken)
        take_step(walk, track, call);
    if (selected && track->started && walk->visitor.see_heap)
        walk->visitor.see_heap(walk->visitor.context, track, walk->heap.live.bytes);
}

static void enter_region(const struct walk *walk, struct track *track, const struct name *region)
{
    if (track->depth == track->visit_capacity) {
        track->visit_capacity = 2 * track->visit_capacity + 4;
        track->visits = xrealloc(track->visits, track->visit_capacity * sizeof *track->visits);
    }
    track->visits[track->depth++] = (struct visit){region, track_position(track), NULL};
    notify(walk, walk->visitor.enter_region, track);
}

/* A selected region takes all that nest in it, so the visits are the innermost open regions. */
static void follow_marker(struct walk *walk, struct track *track, const struct event *event)
{
    const bool selected = region_stack_takes(&track->regions, event);
    if (selected)
        take_step(walk, track, event);
    size_t depth = track->regions.depth;
    region_stack_apply(&track->regions, event);
    if (selected && track->regions.depth > depth)
        enter_region(walk, track, event->name);
    for (; depth > track->regions.depth && track->depth > 0; depth--) {
        notify(walk, walk->visitor.leave_region, track);
        track->depth--;
    }
    if (event->kind != EVENT_THREAD_END)
        return;
    track->cut_off = event->cut_off;
    if (track->started)
        notify(walk, walk->visitor.end_track, track);
}

COLD static void see_unusual(const struct walk *walk, struct track *track,
                             const struct event *event)
{
    const uint64_t flagged = (uint64_t)(event->gap.flags != 0) + (event->inner.flags != 0);
    track->regions.tally.flagged_intervals += flagged;
    if (walk->visitor.see_unusual)
        walk->visitor.see_unusual(walk->visitor.context, track, event);
}

static inline void add_intervals(const struct walk *walk, struct track *track,
                                 const struct event *event, uint64_t intervals)
{
    track->regions.tally.count += event->gap.count + event->inner.count;
    track->intervals += intervals;
    track->interrupts += event->gap.interrupts + event->inner.interrupts;
    if (UNLIKELY(event->gap.flags | event->inner.flags))
        see_unusual(walk, track, event);
}

static void follow_event(struct walk *walk, struct track *track, const struct event *event)
{
    const bool selected = track->taken && region_stack_is_selected(&track->regions);
    if (LIKELY(event_is_allocator_call(event))) {
        if (selected)
            add_intervals(walk, track, event, 2);
        follow_allocator_call(walk, track, event, selected);
        return;
    }
    if (selected && event_has_gap(event))
        add_intervals(walk, track, event, 1U + event_has_inner(event));
    if (event->kind == EVENT_RANDOM && selected && filter_takes_draw(&walk->filter, event))
        take_step(walk, track, event);
    else if (track->taken && !event_has_gap(event))
        see_unusual(walk, track, event);
    else if (track->taken && !event_has_inner(event))
        follow_marker(walk, track, event);
}

static void walk_image(struct walk *walk, const struct image *image)
{
    const struct visitor *const visitor = &walk->visitor;
    struct track *const tracks = NEW_ARRAY(tracks, image->thread_count);
    for (size_t index = 0; index < image->thread_count; index++) {
        const struct thread *const thread = &image->threads[index];
        tracks[index] = (struct track){.thread = thread,
                                       .index = (uint32_t)index,
                                       .regions = region_stack_new(visitor->regions, thread),
                                       .taken = filter_takes_thread(&walk->filter, thread)};
    }
    heap_start(&walk->heap, image);
    struct merge merge = merge_open(image, &walk->progress);
    size_t thread_index;
    for (const struct event *event; (event = merge_next(&merge, &thread_index));)
        follow_event(walk, &tracks[thread_index], event);
    merge_close(&merge);
    heap_finish(&walk->heap, &walk->highest);
    if (visitor->end_image)
        visitor->end_image(visitor->context, image, tracks, &walk->heap);
    for (size_t index = 0; index < image->thread_count; index++)
        free(tracks[index].visits);
    free(tracks);
}

void walk_run(const struct run *run, struct filter filter, const struct visitor *visitor)
{
    struct region_table own_regions = region_table_new(run->catalog, filter.region);
    struct walk walk = {.filter = filter,
                        .visitor = *visitor,
                        .stack_selections = xcalloc(run->catalog->stack_count, 1),
                        .heap_at_once = visitor->see_heap || filter.module,
                        .nobody.stack = run->catalog->no_stack,
                        .progress = {.work = "Reading", .total = run_size(run)}};
    walk.visitor.regions = visitor->regions ? visitor->regions : &own_regions;
    for (size_t index = 0; index < run->image_count; index++)
        if (filter_takes_image(&filter, run->images[index]))
            walk_image(&walk, run->images[index]);
    peak_shares_settle(&walk.highest);
    region_table_free(&own_regions);
    free(walk.stack_selections);
}
