#include "tools/analysis/totals.h"

#include "tools/analysis/audit.h"
#include "tools/analysis/heap.h"
#include "tools/reader/trace/merge.h"

struct thread_state {
    struct region_stack regions;
    struct thread_row row;
    bool selected;
    bool used_allocator;
};

struct builder {
    struct totals *totals;
    bool with_heap;
    struct audit audit;
    struct heap heap;                   /* of the image being read */
    struct allocator_row *by_function;  /* by the name's index */
    struct random_row **random_by_name; /* likewise */
    struct site **by_stack;             /* by the stack's index */
    struct progress progress;
};

COLD static struct site *add_site(struct builder *builder, const struct event *call)
{
    struct totals *const totals = builder->totals;
    struct site **const first = &builder->by_stack[call->stack->index];
    struct site *const site = pool_zeroed(&totals->pool, sizeof *site);
    *site = (struct site){.stack = call->stack,
                          .function = call->name,
                          .selected = filter_takes_stack(&totals->filter, call->stack),
                          .next = *first};
    APPEND(totals->sites, totals->site_count, site);
    return *first = site;
}

/* NULL if the filter leaves it out. */
static struct site *site_of(struct builder *builder, const struct event *call)
{
    struct site *site = builder->by_stack[call->stack->index];
    while (site && site->function != call->name)
        site = site->next;
    if (!site)
        site = add_site(builder, call);
    return site->selected ? site : NULL;
}

static void credit_release(void *site, uint64_t count)
{
    ((struct site *)site)->release_count += count;
}

/* Returns whether the filter's module takes a release, which has no stack and so goes by its block.
 * Only then is the answer needed at once. */
static bool follow_heap(struct builder *builder, const struct event *call, struct site *site)
{
    if (!builder->totals->filter.module) {
        if (builder->with_heap)
            heap_post(&builder->heap, call, site);
        return true;
    }
    struct site *const freed = heap_apply(&builder->heap, call, site);
    if (freed && call->kind == EVENT_RELEASE)
        credit_release(freed, call->inner.count);
    return freed != NULL;
}

static void count_allocator_call(struct builder *builder, struct thread_state *thread,
                                 const struct event *call, bool selected)
{
    const bool releases = call->kind == EVENT_RELEASE;
    struct site *const site = selected && !releases ? site_of(builder, call) : NULL;
    const bool in_module = follow_heap(builder, call, site);
    thread->used_allocator = true;
    if (releases ? !selected || !in_module : !site)
        return;
    const struct cost cost = {1, call->address ? call->size : 0, call->inner.count};
    struct allocator_row *const row = &builder->by_function[call->name->index];
    row->function = call->name;
    row->failed_calls += call->address == 0 && call->size != 0;
    cost_add(&row->cost, cost);
    cost_add(&thread->regions.tally.allocator, cost);
    if (site)
        cost_add(&site->cost, cost);
}

static void count_draw(struct builder *builder, const struct event *draw)
{
    struct totals *const totals = builder->totals;
    if (!filter_takes_draw(&totals->filter, draw))
        return;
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

static void count_intervals(struct builder *builder, struct thread_state *thread,
                            const struct event *event)
{
    struct tally *const tally = &thread->regions.tally;
    tally->count += event->gap.count + event->inner.count;
    thread->row.intervals += 1U + event_has_inner(event);
    thread->row.interrupts += event->gap.interrupts + event->inner.interrupts;
    if (UNLIKELY(event->gap.flags | event->inner.flags)) {
        tally->flagged_intervals += (uint64_t)(event->gap.flags != 0) + (event->inner.flags != 0);
        audit_flags(&builder->audit, event);
    }
}

static void count_event(struct builder *builder, struct thread_state *thread,
                        const struct event *event)
{
    const bool selected = thread->selected && region_stack_is_selected(&thread->regions);
    if (selected && event_has_gap(event))
        count_intervals(builder, thread, event);
    if (LIKELY(event_is_allocator_call(event))) {
        count_allocator_call(builder, thread, event, selected);
        return;
    }
    if (event->kind == EVENT_RANDOM && selected)
        count_draw(builder, event);
    if (event->kind == EVENT_THREAD_END)
        thread->row.cut_off = event->cut_off;
    if (thread->selected) {
        region_stack_apply(&thread->regions, event);
        audit_event(&builder->audit, thread->row.thread, event);
    }
}

static void tally_add(struct tally *sum, const struct tally *more)
{
    sum->count += more->count;
    sum->flagged_intervals += more->flagged_intervals;
    cost_add(&sum->allocator, more->allocator);
}

static void add_threads(struct builder *builder, struct thread_state *threads,
                        struct process_row *process)
{
    struct totals *const totals = builder->totals;
    size_t allocator_users = 0;
    for (size_t index = 0; index < process->image->thread_count; index++) {
        struct thread_row *const row = &threads[index].row;
        allocator_users += threads[index].used_allocator;
        if (row->intervals == 0)
            continue;
        row->tally = threads[index].regions.tally;
        tally_add(&process->tally, &row->tally);
        totals->intervals += row->intervals;
        totals->interrupts += row->interrupts;
        APPEND(totals->threads, totals->thread_count, *row);
    }
    process->peak_exact = allocator_users <= 1;
    builder->audit.allocator_used |= allocator_users > 0;
}

static void add_unfreed(struct builder *builder, struct process_row *process)
{
    struct heap *const heap = &builder->heap;
    size_t cursor = 0;
    for (const struct number_entry *block; (block = heap_next_block(heap, &cursor));) {
        struct site *const site = block->pointer;
        site->unfreed.blocks++;
        site->unfreed.bytes += block->number;
    }
    process->unfreed = (struct unfreed){heap->live_blocks, heap->live_bytes};
    process->peak_bytes = heap->peak_bytes;
}

static void add_process(struct totals *totals, const struct process_row *process)
{
    tally_add(&totals->total, &process->tally);
    totals->unfreed.blocks += process->unfreed.blocks;
    totals->unfreed.bytes += process->unfreed.bytes;
    totals->peak_bytes = MAX(totals->peak_bytes, process->peak_bytes);
    totals->peak_exact &= process->peak_exact;
    APPEND(totals->processes, totals->process_count, *process);
}

static void count_events(struct builder *builder, const struct image *image,
                         struct thread_state *threads)
{
    struct merge merge = merge_open(image, &builder->progress);
    size_t thread_index;
    for (const struct event *event; (event = merge_next(&merge, &thread_index));)
        count_event(builder, &threads[thread_index], event);
    heap_catch_up(&builder->heap);
    merge_close(&merge);
}

static void count_image(struct builder *builder, const struct image *image)
{
    struct totals *const totals = builder->totals;
    struct thread_state *const threads = NEW_ARRAY(threads, image->thread_count);
    for (size_t index = 0; index < image->thread_count; index++) {
        const struct thread *const thread = &image->threads[index];
        threads[index].regions = region_stack_new(&totals->region_table, thread);
        threads[index].row.thread = thread;
        threads[index].selected = filter_takes_thread(&totals->filter, thread);
    }
    builder->heap =
        (struct heap){.threaded = image->thread_count > 1, .on_release = credit_release};
    count_events(builder, image, threads);

    struct process_row process = {.image = image};
    const size_t earlier_threads = totals->thread_count;
    add_threads(builder, threads, &process);
    add_unfreed(builder, &process);
    if (totals->thread_count > earlier_threads)
        add_process(totals, &process);
    heap_free(&builder->heap);
    free(threads);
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
        if (region && region->calls > 0)
            APPEND(totals->regions, totals->region_count, region);
        if (region && region->marks > 0)
            APPEND(totals->marks, totals->mark_count, region);
    }
    SORT(totals->allocator, totals->allocator_count, compare_allocator_rows);
    SORT(totals->sites, totals->site_count, compare_sites);
    while (totals->site_count > 0 && totals->sites[totals->site_count - 1]->cost.calls == 0)
        totals->site_count--;
    SORT(totals->regions, totals->region_count, compare_regions);
    SORT(totals->marks, totals->mark_count, compare_regions);
    SORT(totals->random, totals->random_count, compare_random_rows);
}

struct totals *totals_build(const struct run *run, struct filter filter, enum totals_depth depth)
{
    const struct catalog *const catalog = run->catalog;
    struct totals *const totals = xmalloc(sizeof *totals);
    *totals = (struct totals){.run = run,
                              .filter = filter,
                              .peak_exact = true,
                              .region_table = region_table_new(catalog, filter.region)};
    struct builder builder = {.totals = totals,
                              .with_heap = depth == TOTALS_WITH_HEAP,
                              .audit = audit_start(run),
                              .progress = {.work = "Reading", .total = run_size(run)}};
    builder.by_function = NEW_ARRAY(builder.by_function, catalog->name_count);
    builder.random_by_name = NEW_ARRAY(builder.random_by_name, catalog->name_count);
    builder.by_stack = NEW_ARRAY(builder.by_stack, catalog->stack_count);
    for (size_t index = 0; index < run->image_count; index++)
        if (filter_takes_image(&filter, run->images[index]))
            count_image(&builder, run->images[index]);

    collect_rows(&builder);
    totals->matched = totals->thread_count > 0 &&
                      (!filter.module || totals->site_count + totals->random_count > 0);
    audit_finish(&builder.audit, totals);
    free(builder.by_function);
    free(builder.random_by_name);
    free(builder.by_stack);
    return totals;
}

void totals_free(struct totals *totals)
{
    free(totals->allocator);
    free(totals->sites);
    free(totals->regions);
    free(totals->marks);
    free(totals->random);
    free(totals->processes);
    free(totals->threads);
    warnings_free(&totals->warnings);
    region_table_free(&totals->region_table);
    pool_free(&totals->pool);
    free(totals);
}
