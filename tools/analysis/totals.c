#include "tools/analysis/totals.h"

#include "tools/analysis/audit.h"
#include "tools/analysis/benchmarks.h"
#include "tools/analysis/lists.h"
#include "tools/analysis/oversights.h"
#include "tools/analysis/walk.h"
#include "tools/base/numbers.h"

enum { FEWEST_TELLING_RELEASES = 100 };

struct builder {
    struct totals *totals;
    struct audit audit;
    bool allocator_used;
    struct allocator_row *by_function;  /* by the name's index */
    struct random_row **random_by_name; /* likewise */
    struct site **by_stack;             /* by the stack's index */
};

static void add_to_site(struct site *site, struct step *step)
{
    cost_add(&site->cost, step_cost(step));
    step->block_owner = &site->blocks;
}

COLD static void add_site(struct builder *builder, struct step *step)
{
    const struct event *const call = step->event;
    struct totals *const totals = builder->totals;
    struct site **const first = &builder->by_stack[call->stack->index];
    struct site *const site = pool_zeroed(&totals->pool, sizeof *site);
    *site = (struct site){
        .stack = call->stack, .function = call->name, .blocks.stack = call->stack, .next = *first};
    *first = site;
    APPEND(totals->sites, totals->site_count, site);
    add_to_site(site, step);
}

static void count_allocator_call(struct builder *builder, struct step *step)
{
    const struct event *const call = step->event;
    struct allocator_row *const row = &builder->by_function[call->name->index];
    row->function = call->name;
    row->failed_calls += call->address == 0 && call->size != 0;
    cost_add(&row->cost, step_cost(step));
    if (call->kind == EVENT_RELEASE)
        return;
    struct site *site = builder->by_stack[call->stack->index];
    while (site && site->function != call->name)
        site = site->next;
    if (site)
        add_to_site(site, step);
    else
        add_site(builder, step);
}

COLD static void count_draw(struct builder *builder, const struct event *draw)
{
    struct totals *const totals = builder->totals;
    struct random_row **const first = &builder->random_by_name[draw->name->index];
    struct random_row *row = *first;
    while (row && (row->module != draw->module || row->defused != draw->defused))
        row = row->next;
    if (!row) {
        row = pool_zeroed(&totals->pool, sizeof *row);
        *row =
            (struct random_row){draw->name, draw->module, draw->defused, {0}, draw->stack, *first};
        *first = row;
        APPEND(totals->random, totals->random_count, row);
    }
    cost_add(&row->cost, (struct cost){1, draw->size, draw->inner.count});
}

static void take_step(void *builder, struct track *track, struct step *step)
{
    (void)track;
    if (LIKELY(event_is_allocator_call(step->event)))
        count_allocator_call(builder, step);
    else if (step->event->kind == EVENT_RANDOM)
        count_draw(builder, step->event);
}

static void see_unusual(void *builder, struct track *track, const struct event *event)
{
    audit_event(&((struct builder *)builder)->audit, track->thread, event);
}

static void tally_add(struct tally *sum, const struct tally *more)
{
    sum->count += more->count;
    sum->flagged_intervals += more->flagged_intervals;
    sum->allocations += more->allocations;
    cost_add(&sum->allocator, more->allocator);
}

/* A forked child may free what its parent allocated, and a benchmark's process what its harness
 * did. A filter hides allocations on purpose. */
static bool misses_allocations(const struct heap *heap, const struct filter *filter)
{
    return heap->unknown_releases >= FEWEST_TELLING_RELEASES &&
           heap->unknown_releases > heap->allocations &&
           heap->image->header.identity.origin != TRACE_ORIGIN_FORK &&
           !*image_fact(heap->image, TRACE_FACT_BENCHMARK) && !filter->thread && !filter->region &&
           !filter->module;
}

static void add_heap(struct totals *totals, const struct heap_totals *more, const struct heap *heap)
{
    struct heap_totals *const sum = &totals->heap;
    const uint64_t highest = MAX(sum->use.peak_bytes, more->use.peak_bytes);
    if (highest > sum->use.peak_bytes)
        sum->peak = more->peak;
    heap_use_add(&sum->use, &more->use);
    sum->use.peak_bytes = highest;
    sum->peak_exact &= more->peak_exact;
    if (more->misses_allocations && !sum->misses_allocations)
        warnings_add(&totals->warnings,
                     "%s freed %s blocks that it was not seen to allocate, and allocated only %s, "
                     "so the heap's figures are too low. It has an allocating function that "
                     "detshim does not know, or whose symbol was stripped or inlined",
                     image_program(heap->image), number_grouped(heap->unknown_releases).text,
                     number_grouped(heap->allocations).text);
    sum->misses_allocations |= more->misses_allocations;
}

static void end_image(void *context, const struct image *image, const struct track *tracks,
                      const struct heap *heap)
{
    struct builder *const builder = context;
    struct totals *const totals = builder->totals;
    struct process_row process = {.image = image};
    const size_t earlier_threads = totals->thread_count;
    size_t allocator_users = 0;
    for (const struct track *track = tracks; track < tracks + image->thread_count; track++) {
        allocator_users += track->used_allocator;
        if (track->intervals == 0)
            continue;
        tally_add(&process.tally, &track->regions.tally);
        totals->intervals += track->intervals;
        totals->interrupts += track->interrupts;
        APPEND(totals->threads, totals->thread_count,
               (struct thread_row){track->thread, track->regions.tally, track->intervals,
                                   track->interrupts, track->cut_off});
    }
    builder->allocator_used |= allocator_users > 0;
    if (totals->thread_count == earlier_threads)
        return;
    /* Under the schedule the stamps order all the calls, and not just those on one address. */
    const bool is_ordered =
        allocator_users <= 1 || list_has(image_fact(image, TRACE_FACT_DEFUSE), "schedule");
    process.heap = (struct heap_totals){heap->use, heap->peak, is_ordered,
                                        misses_allocations(heap, &totals->filter)};
    tally_add(&totals->total, &process.tally);
    add_heap(totals, &process.heap, heap);
    APPEND(totals->processes, totals->process_count, process);
}

/* Costliest first. Under the `zero` counter, calls and bytes decide. */
static int compare_costs(const struct cost *left, const struct cost *right)
{
    if (left->count != right->count)
        return COMPARE(right->count, left->count);
    return left->calls != right->calls ? COMPARE(right->calls, left->calls)
                                       : COMPARE(right->bytes, left->bytes);
}

static int compare_allocator_rows(const void *left_row, const void *right_row)
{
    const struct allocator_row *const left = left_row;
    const struct allocator_row *const right = right_row;
    const int order = compare_costs(&left->cost, &right->cost);
    return order ? order : strcmp(left->function->text, right->function->text);
}

static int compare_sites(const void *left_site, const void *right_site)
{
    const struct site *const left = *(struct site *const *)left_site;
    const struct site *const right = *(struct site *const *)right_site;
    const int order = compare_costs(&left->cost, &right->cost);
    return order ? order : COMPARE(left->stack->index, right->stack->index);
}

static int compare_regions(const void *left_region, const void *right_region)
{
    const struct region *const left = *(struct region *const *)left_region;
    const struct region *const right = *(struct region *const *)right_region;
    return left->total.count != right->total.count ? COMPARE(right->total.count, left->total.count)
                                                   : strcmp(left->name->text, right->name->text);
}

static int compare_random_rows(const void *left_row, const void *right_row)
{
    const struct random_row *const left = *(struct random_row *const *)left_row;
    const struct random_row *const right = *(struct random_row *const *)right_row;
    if (left->cost.bytes != right->cost.bytes)
        return COMPARE(right->cost.bytes, left->cost.bytes);
    const int order = strcmp(left->source->text, right->source->text);
    return order ? order : strcmp(left->module->name, right->module->name);
}

static void collect_rows(struct builder *builder)
{
    struct totals *const totals = builder->totals;
    for (size_t index = 0; index < totals->region_table.size; index++) {
        struct region *const region = totals->region_table.by_name[index];
        if (builder->by_function[index].function)
            APPEND(totals->allocator, totals->allocator_count, builder->by_function[index]);
        if (region && (region->calls > 0 || region->resumed))
            APPEND(totals->regions, totals->region_count, region);
        if (region && region->marks > 0)
            APPEND(totals->marks, totals->mark_count, region);
    }
    SORT(totals->allocator, totals->allocator_count, compare_allocator_rows);
    SORT(totals->sites, totals->site_count, compare_sites);
    SORT(totals->regions, totals->region_count, compare_regions);
    SORT(totals->marks, totals->mark_count, compare_regions);
    SORT(totals->random, totals->random_count, compare_random_rows);
}

struct totals *totals_build(const struct run *run, struct filter filter, uint32_t parts)
{
    const struct catalog *const catalog = run->catalog;
    struct totals *const totals = xmalloc(sizeof *totals);
    *totals = (struct totals){.run = run,
                              .filter = filter,
                              .heap.peak_exact = true,
                              .region_table = region_table_new(catalog, filter.region)};
    struct builder builder = {.totals = totals, .audit = audit_start(run, &totals->filter)};
    /* Before the audit, which must see any damage that reading the profile finds. */
    if (parts & TOTALS_WITH_PROFILE)
        totals->profile = profile_build(run, &filter);
    builder.by_function = NEW_ARRAY(builder.by_function, catalog->name_count);
    builder.random_by_name = NEW_ARRAY(builder.random_by_name, catalog->name_count);
    builder.by_stack = NEW_ARRAY(builder.by_stack, catalog->stack_count);
    walk_run(run, filter,
             &(struct visitor){.context = &builder,
                               .regions = &totals->region_table,
                               .take_step = take_step,
                               .see_unusual = see_unusual,
                               .end_image = end_image,
                               .follows_heap = parts & TOTALS_WITH_HEAP});
    collect_rows(&builder);
    totals->benchmarks = benchmarks_find(run, &totals->region_table, &totals->benchmark_count);
    totals->matched =
        totals->thread_count > 0 &&
        (!filter.module || totals->site_count + totals->random_count + totals->profile.total > 0);
    totals->causes = audit_finish(&builder.audit, &totals->warnings);
    totals->exact = causes_allow(&totals->causes, CLAIM_EXACT);
    totals->complete = causes_allow(&totals->causes, CLAIM_COMPLETE);
    oversights_check_balance(&totals->region_table, &totals->warnings);
    if (totals->complete && !filter_is_set(&filter))
        oversights_check_silence(run, &totals->region_table, builder.allocator_used,
                                 &totals->warnings);
    profile_add_warnings(&totals->profile, &filter, totals->total.count, &totals->warnings);
    free(builder.by_function);
    free(builder.random_by_name);
    free(builder.by_stack);
    return totals;
}

static int compare_threads(const void *left_row, const void *right_row)
{
    const struct thread_row *const left = left_row;
    const struct thread_row *const right = right_row;
    const int order = COMPARE(right->tally.count, left->tally.count);
    return order ? order : COMPARE(left->thread->position, right->thread->position);
}

struct thread_row *totals_threads_by_count(const struct totals *totals)
{
    struct thread_row *const rows = NEW_ARRAY(rows, totals->thread_count);
    for (size_t index = 0; index < totals->thread_count; index++)
        rows[index] = totals->threads[index];
    SORT(rows, totals->thread_count, compare_threads);
    return rows;
}

void totals_free(struct totals *totals)
{
    profile_free(&totals->profile);
    free(totals->allocator);
    free(totals->sites);
    free(totals->regions);
    free(totals->benchmarks);
    free(totals->marks);
    free(totals->random);
    free(totals->processes);
    free(totals->threads);
    warnings_free(&totals->warnings);
    free(totals->causes.items);
    region_table_free(&totals->region_table);
    pool_free(&totals->pool);
    free(totals);
}
