#include "tools/analysis/regions.h"

#include "tools/analysis/filter.h"

struct region_table region_table_new(const struct catalog *catalog, const char *selection)
{
    struct region_table table = {.size = catalog->name_count, .selection = selection};
    table.by_name = NEW_ARRAY(table.by_name, table.size);
    return table;
}

void region_table_free(struct region_table *table)
{
    for (size_t index = 0; index < table->size; index++) {
        if (table->by_name[index])
            free(table->by_name[index]->events);
        free(table->by_name[index]);
    }
    free(table->by_name);
}

struct region *region_table_get(struct region_table *table, const struct name *name)
{
    struct region **const slot = &table->by_name[name->index];
    if (!*slot) {
        *slot = xcalloc(1, sizeof **slot);
        (*slot)->name = name;
        (*slot)->selected = table->selection && pattern_matches(table->selection, name->text);
    }
    return *slot;
}

struct region_stack region_stack_new(struct region_table *table, const struct thread *thread)
{
    return (struct region_stack){.table = table,
                                 .inherits_regions = thread->identity.origin == TRACE_ORIGIN_FORK ||
                                                     thread->identity.origin == TRACE_ORIGIN_VFORK};
}

static void credit_innermost(struct region_stack *stack)
{
    if (stack->depth > 0)
        stack->open[stack->depth - 1].region->self += stack->tally.count - stack->credited;
    stack->credited = stack->tally.count;
}

static void begin(struct region_stack *stack, struct region *region, const struct event *event)
{
    if (stack->depth == MAX_REGION_DEPTH) {
        stack->ignored_depth++;
        stack->table->too_deep = true;
        return;
    }
    if (stack->depth == stack->capacity) {
        stack->capacity = 2 * stack->capacity + 4;
        stack->open = xrealloc(stack->open, stack->capacity * sizeof *stack->open);
    }
    const size_t values_size = event->value_count * sizeof *event->values;
    stack->open[stack->depth++] = (struct open_region){
        region, stack->tally, values_size ? xmemdup(event->values, values_size, values_size) : NULL,
        event->value_count};
    number_map_insert(&stack->open_calls, (uintptr_t)region)->number++;
    stack->selected_depth += region->selected;
    region->shared |= event->sharing != TRACE_NOT_SHARED;
    if (event->sharing == TRACE_SHARED_RESUMED)
        region->resumed |= region_stack_is_selected(stack);
    else
        region->calls += region_stack_is_selected(stack);
}

static void add_events(const struct open_region *open, const struct event *end)
{
    struct region *const region = open->region;
    if (open->value_count == 0 || end->kind != EVENT_END || end->value_count != open->value_count) {
        region->calls_without_events++;
        return;
    }
    if (!region->events)
        region->events = NEW_ARRAY(region->events, TRACE_MAX_EVENTS);
    for (size_t index = 0; index < open->value_count; index++)
        region->events[index] += end->values[index] - open->start_values[index];
}

static void add_difference(struct tally *sum, const struct tally *start, const struct tally *end)
{
    sum->count += end->count - start->count;
    sum->flagged_intervals += end->flagged_intervals - start->flagged_intervals;
    sum->allocations += end->allocations - start->allocations;
    cost_add(&sum->allocator, (struct cost){end->allocator.calls - start->allocator.calls,
                                            end->allocator.bytes - start->allocator.bytes,
                                            end->allocator.count - start->allocator.count});
}

static struct region *close_innermost(struct region_stack *stack, const struct event *event)
{
    const struct open_region *const open = &stack->open[--stack->depth];
    struct region *const region = open->region;
    if (--number_map_find(&stack->open_calls, (uintptr_t)region)->number == 0) {
        add_difference(&region->total, &open->start, &stack->tally);
        if (region_stack_is_selected(stack))
            add_events(open, event);
    }
    stack->selected_depth -= region->selected;
    free(open->start_values);
    return region;
}

static void end(struct region_stack *stack, struct region *region, const struct event *event)
{
    const struct number_entry *const open = number_map_find(&stack->open_calls, (uintptr_t)region);
    if (stack->ignored_depth > 0)
        stack->ignored_depth--;
    else if (!open || open->number == 0)
        region->stray_ends += !stack->inherits_regions;
    else
        for (struct region *closed; (closed = close_innermost(stack, event)) != region;)
            closed->left_open++;
}

static void end_thread(struct region_stack *stack, const struct event *event)
{
    while (stack->depth > 0) {
        struct region *const region = close_innermost(stack, event);
        region->left_open += !region->shared;
    }
    free(stack->open);
    stack->open = NULL;
    stack->capacity = 0;
    number_map_free(&stack->open_calls);
}

void region_stack_apply(struct region_stack *stack, const struct event *event)
{
    if (event_has_inner(event) || !event_has_gap(event))
        return;
    credit_innermost(stack);
    if (event->kind == EVENT_THREAD_END) {
        end_thread(stack, event);
        return;
    }
    struct region *const region = region_table_get(stack->table, event->name);
    region->hit = true;
    if (event->kind == EVENT_BEGIN)
        begin(stack, region, event);
    else if (event->kind == EVENT_END)
        end(stack, region, event);
    else
        region->marks += region_stack_is_selected(stack);
}
