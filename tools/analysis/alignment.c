#include "tools/analysis/alignment.h"

#include "tools/base/message.h"

enum { STEPS_BETWEEN_PROGRESS = 1 << 18 };

/* One thread in one run. */
struct member {
    const struct thread *thread;
    size_t run;
};

/* The members that are the same logical thread, by run. */
struct group {
    const struct member *members;
    size_t count;
};

/* A member's place in its records, as the runs are read in lockstep. */
struct lane {
    struct cursor cursor;
    struct region_stack regions;
    size_t run;
    uint64_t intervals; /* those that the filter takes, as is the count */
    uint64_t count;
};

struct aligner {
    struct alignment *alignment;
    size_t run_count;
    size_t noisiest_wanted;
    struct region_table regions;
    struct number_map spreads; /* to how many intervals have each, but for 0 */
    struct progress progress;

    /* For the thread in hand. */
    struct lane *lanes;
    size_t lane_count;
    struct aligned_thread *result;
    struct interval_place place;
};

static const struct event *event_of(const struct lane *lane)
{
    return &lane->cursor.event;
}

static struct edge edge_of(const struct event *event)
{
    return (struct edge){event->kind, event->name, event->stack};
}

/* Moves to the next event that has an interval. False after the thread's end. */
static bool advance(struct lane *lane)
{
    const struct event *event;
    while ((event = cursor_next(&lane->cursor)) && !event_has_gap(event))
        continue;
    return event != NULL;
}

static void consume(struct lane *lane)
{
    const struct event *const event = event_of(lane);
    if (region_stack_is_selected(&lane->regions)) {
        lane->intervals += 1U + event_has_inner(event);
        lane->count += event->gap.count + event->inner.count;
    }
    if (!event_has_inner(event))
        region_stack_apply(&lane->regions, event);
}

static void note_difference(struct aligner *aligner, enum difference_kind kind,
                            const struct lane *other, uint64_t first_value, uint64_t other_value)
{
    const struct lane *const first = &aligner->lanes[0];
    if (!aligner->result->first[kind].found)
        aligner->result->first[kind] =
            (struct difference){.found = true,
                                .kind = kind,
                                .place = aligner->place,
                                .runs = {first->run, other->run},
                                .edges = {edge_of(event_of(first)), edge_of(event_of(other))},
                                .values = {first_value, other_value}};
}

/* Offsets mean nothing across builds, or in generated code. */
static bool have_different_callers(const struct stack *left, const struct stack *right)
{
    if (left == right || left->depth == 0 || right->depth == 0)
        return false;
    const struct module *const module = left->frames[0]->key.module;
    return left->frames[0] != right->frames[0] && module == right->frames[0]->key.module &&
           *module->key.path;
}

static bool calls_agree(struct aligner *aligner)
{
    const struct event *const first = event_of(&aligner->lanes[0]);
    for (size_t index = 1; index < aligner->lane_count; index++) {
        const struct event *const other = event_of(&aligner->lanes[index]);
        if (first->kind != other->kind || first->name != other->name ||
            have_different_callers(first->stack, other->stack)) {
            note_difference(aligner, DIFFERENCE_CALLS, &aligner->lanes[index], 0, 0);
            return false;
        }
    }
    return true;
}

static void compare_arguments(struct aligner *aligner)
{
    const struct event *const first = event_of(&aligner->lanes[0]);
    for (size_t index = 1; index < aligner->lane_count; index++) {
        const struct lane *const lane = &aligner->lanes[index];
        const struct event *const other = event_of(lane);
        if (first->size != other->size)
            note_difference(aligner, DIFFERENCE_SIZES, lane, first->size, other->size);
        if (first->address != other->address)
            note_difference(aligner, DIFFERENCE_ADDRESSES, lane, first->address, other->address);
    }
}

/* Keeps the list in order; of equally noisy intervals the earliest stay. */
static void note_noise(struct aligner *aligner, struct range count)
{
    struct alignment *const alignment = aligner->alignment;
    number_map_insert(&aligner->spreads, range_spread(count))->number++;
    size_t at = alignment->noisy_count;
    for (; at > 0 && range_spread(alignment->noisiest[at - 1].count) < range_spread(count); at--)
        alignment->noisiest[at] = alignment->noisiest[at - 1];
    alignment->noisiest[at] = (struct noisy_interval){aligner->place, count};
    alignment->noisy_count += alignment->noisy_count < aligner->noisiest_wanted;
}

static const struct interval *interval_of(const struct lane *lane, bool inside)
{
    return inside ? &event_of(lane)->inner : &event_of(lane)->gap;
}

static void compare_interval(struct aligner *aligner)
{
    const struct interval *const first = interval_of(&aligner->lanes[0], aligner->place.inside);
    struct range count = {first->count, first->count};
    uint32_t flags = first->flags;
    for (size_t index = 1; index < aligner->lane_count; index++) {
        const struct lane *const lane = &aligner->lanes[index];
        const struct interval *const other = interval_of(lane, aligner->place.inside);
        flags |= other->flags;
        if (other->count != first->count) {
            range_include(&count, other->count, false);
            note_difference(aligner, DIFFERENCE_COUNT, lane, first->count, other->count);
        }
    }
    aligner->result->lined_up++;
    if (range_spread(count) > 0)
        note_noise(aligner, count);
    else
        aligner->result->exact_intervals += flags == 0;
}

/* Moves the place on to the gap before the first lane's current event. */
static void move_place(struct interval_place *place, const struct lane *first)
{
    const struct event *const event = event_of(first);
    place->previous = place->next;
    place->next = edge_of(event);
    place->region = region_stack_innermost(&first->regions);
    place->inside = false;
    place->interval++;
    if (event->stack->depth > 0)
        place->stack = event->stack;
}

/* False if the runs make different calls here. */
static bool compare_event(struct aligner *aligner)
{
    const struct lane *const first = &aligner->lanes[0];
    const struct event *const event = event_of(first);
    const bool selected = region_stack_is_selected(&first->regions);
    struct interval_place *const place = &aligner->place;
    move_place(place, first);
    if (!calls_agree(aligner))
        return false;
    if (selected)
        compare_interval(aligner);
    place->inside = event_has_inner(event);
    place->interval += place->inside;
    if (selected && place->inside) {
        compare_arguments(aligner);
        compare_interval(aligner);
    }
    return true;
}

static bool is_left_out(const struct lane *lane)
{
    const struct event *const event = event_of(lane);
    return event->kind != EVENT_THREAD_END && !region_stack_takes(&lane->regions, event);
}

/* Each lane skips events outside --region on its own, so the runs are free to differ there. */
static bool advance_to_selected(struct aligner *aligner, struct lane *lane)
{
    bool more;
    while ((more = advance(lane)) && is_left_out(lane)) {
        if (lane == aligner->lanes) {
            move_place(&aligner->place, lane);
            aligner->place.interval += event_has_inner(event_of(lane));
        }
        consume(lane);
    }
    return more;
}

static bool advance_all(struct aligner *aligner)
{
    bool more = true;
    for (size_t index = 0; index < aligner->lane_count; index++)
        more &= advance_to_selected(aligner, &aligner->lanes[index]);
    return more;
}

/* Every lane ends with a thread's end, so lanes that agree also end together. */
static void walk_together(struct aligner *aligner)
{
    for (uint64_t steps = 0; aligner->result->aligned && advance_all(aligner); steps++) {
        aligner->result->aligned = compare_event(aligner);
        for (size_t index = 0; index < aligner->lane_count; index++)
            consume(&aligner->lanes[index]);
        if (steps % STEPS_BETWEEN_PROGRESS == 0)
            progress_show_part(&aligner->progress, aligner->lanes[0].cursor.stream.bytes_read);
    }
    aligner->progress.done += aligner->lanes[0].cursor.stream.bytes_read;
}

static void note_missing_thread(struct aligner *aligner, struct group group)
{
    size_t missing = 0;
    while (missing < group.count && group.members[missing].run == missing)
        missing++;
    aligner->result->first[DIFFERENCE_THREADS] =
        (struct difference){.found = true,
                            .kind = DIFFERENCE_THREADS,
                            .place = aligner->place,
                            .runs = {group.members[0].run, missing}};
}

static struct aligned_thread align_group(struct aligner *aligner, struct group group)
{
    const struct thread *const thread = group.members[0].thread;
    const struct stack *const no_stack = thread->image->catalog->no_stack;
    const bool in_every_run = group.count == aligner->run_count;
    struct aligned_thread result = {.thread = thread, .aligned = in_every_run};
    aligner->result = &result;
    aligner->place = (struct interval_place){
        .thread = thread, .previous.stack = no_stack, .next.stack = no_stack, .stack = no_stack};
    aligner->lane_count = group.count;
    for (size_t index = 0; index < group.count; index++) {
        const struct member *const member = &group.members[index];
        aligner->lanes[index] = (struct lane){
            .regions = region_stack_new(&aligner->regions, member->thread), .run = member->run};
        cursor_open(&aligner->lanes[index].cursor, member->thread);
    }
    if (!in_every_run)
        note_missing_thread(aligner, group);
    walk_together(aligner);
    for (size_t index = 0; index < group.count; index++) {
        struct lane *const lane = &aligner->lanes[index];
        while (advance(lane))
            consume(lane);
        result.intervals = MAX(result.intervals, lane->intervals);
        range_include(&result.total, lane->count, index == 0 && in_every_run);
    }
    aligner->result = NULL;
    return result;
}

static int compare_logical_threads(const struct thread *left, const struct thread *right)
{
    return left->identity.key != right->identity.key
               ? COMPARE(left->identity.key, right->identity.key)
               : COMPARE(left->image->header.identity.key, right->image->header.identity.key);
}

static int compare_by_run(const struct member *left, const struct member *right)
{
    return left->run != right->run ? COMPARE(left->run, right->run)
                                   : COMPARE(left->thread->position, right->thread->position);
}

static int compare_members(const void *left_member, const void *right_member)
{
    const struct member *const left = left_member;
    const struct member *const right = right_member;
    const int order = compare_logical_threads(left->thread, right->thread);
    return order ? order : compare_by_run(left, right);
}

static int compare_groups(const void *left, const void *right)
{
    return compare_by_run(((const struct group *)left)->members,
                          ((const struct group *)right)->members);
}

static size_t list_members(struct run *const *runs, size_t run_count, struct member **members)
{
    size_t count = 0;
    for (size_t run = 0; run < run_count; run++) {
        for (size_t index = 0; index < runs[run]->image_count; index++) {
            const struct image *const image = runs[run]->images[index];
            for (size_t thread = 0; thread < image->thread_count; thread++)
                APPEND(*members, count, (struct member){&image->threads[thread], run});
        }
    }
    SORT(*members, count, compare_members);
    return count;
}

/* A group has at most one member from each run, even if a damaged run repeats a key. */
static size_t list_groups(const struct member *members, size_t member_count, struct group **groups)
{
    size_t count = 0;
    for (size_t index = 0; index < member_count; index++) {
        if (index == 0 || members[index].run <= members[index - 1].run ||
            compare_logical_threads(members[index].thread, members[index - 1].thread) != 0)
            APPEND(*groups, count, (struct group){&members[index], 0});
        (*groups)[count - 1].count++;
    }
    SORT(*groups, count, compare_groups);
    return count;
}

static void add_thread(struct alignment *alignment, const struct aligned_thread *thread)
{
    if (thread->intervals == 0)
        return; /* the filter's region is never open on it */
    alignment->aligned &= thread->aligned;
    alignment->intervals += thread->intervals;
    alignment->lined_up += thread->lined_up;
    alignment->exact_intervals += thread->exact_intervals;
    APPEND(alignment->threads, alignment->thread_count, *thread);
}

static int compare_bins(const void *left, const void *right)
{
    return COMPARE(((const struct noise_bin *)left)->spread,
                   ((const struct noise_bin *)right)->spread);
}

static void make_histogram(struct alignment *alignment, const struct number_map *spreads)
{
    uint64_t quiet = alignment->lined_up;
    size_t cursor = 0;
    for (const struct number_entry *entry; (entry = number_map_next(spreads, &cursor));) {
        APPEND(alignment->histogram, alignment->bin_count,
               (struct noise_bin){entry->key, entry->number});
        quiet -= entry->number;
    }
    if (quiet > 0)
        APPEND(alignment->histogram, alignment->bin_count, (struct noise_bin){0, quiet});
    SORT(alignment->histogram, alignment->bin_count, compare_bins);
}

struct alignment alignment_build(struct run *const *runs, size_t run_count, struct filter filter,
                                 size_t noisiest_wanted)
{
    struct alignment alignment = {.aligned = true};
    alignment.noisiest = NEW_ARRAY(alignment.noisiest, noisiest_wanted + 1);
    struct aligner aligner = {.alignment = &alignment,
                              .run_count = run_count,
                              .noisiest_wanted = noisiest_wanted,
                              .regions = region_table_new(runs[0]->catalog, filter.region),
                              .progress = {.work = "Lining up", .total = run_size(runs[0])}};
    aligner.lanes = NEW_ARRAY(aligner.lanes, run_count);
    struct member *members = NULL;
    struct group *groups = NULL;
    const size_t member_count = list_members(runs, run_count, &members);
    const size_t group_count = list_groups(members, member_count, &groups);
    for (size_t index = 0; index < group_count; index++) {
        if (filter_takes_thread(&filter, groups[index].members[0].thread)) {
            const struct aligned_thread thread = align_group(&aligner, groups[index]);
            add_thread(&alignment, &thread);
        }
    }
    make_histogram(&alignment, &aligner.spreads);
    free(groups);
    free(members);
    free(aligner.lanes);
    number_map_free(&aligner.spreads);
    region_table_free(&aligner.regions);
    return alignment;
}

void alignment_free(struct alignment *alignment)
{
    free(alignment->threads);
    free(alignment->histogram);
    free(alignment->noisiest);
}

const struct aligned_thread *alignment_worst_thread(const struct alignment *alignment)
{
    for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++)
        for (size_t index = 0; index < alignment->thread_count; index++)
            if (alignment->threads[index].first[kind].found)
                return &alignment->threads[index];
    return NULL;
}

size_t alignment_differences(const struct aligned_thread *thread,
                             const struct difference *ordered[DIFFERENCE_KINDS])
{
    size_t count = 0;
    for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++) {
        const struct difference *const difference = &thread->first[kind];
        if (!difference->found)
            continue;
        size_t at = count++;
        for (; at > 0 && ordered[at - 1]->place.interval > difference->place.interval; at--)
            ordered[at] = ordered[at - 1];
        ordered[at] = difference;
    }
    return count;
}
