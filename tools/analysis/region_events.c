#include "tools/analysis/region_events.h"

#include "tools/base/memory.h"

#include <string.h>

/* Entering and leaving a marker takes about 2,000 slots, which should be no more than 1%. */
static const double least_slots_in_stretch = 200000;
static const double most_uncertain_share = 0.05;

static struct event_columns columns_of_image(const struct image *image)
{
    struct event_columns columns = {0};
    for (size_t index = 0; index < image->fact_count && columns.count < MAX_EVENT_COLUMNS; index++)
        if (strcmp(image->facts[index].key, TRACE_FACT_EVENT) == 0)
            columns.names[columns.count++] = image->facts[index].value;
    uint64_t number = TOPDOWN_NONE;
    span_to_number(span_of(image_fact(image, TRACE_FACT_TOPDOWN)), &number);
    const enum topdown_method method = (uint32_t)MIN(number, UINT32_MAX);
    const size_t topdown_columns = topdown_event_count(method) + topdown_uses_metrics(method);
    columns.named_count = columns.count;
    if (topdown_columns && topdown_columns <= columns.count) {
        columns.topdown_method = method;
        columns.named_count -= topdown_columns;
    }
    return columns;
}

static bool are_equal(const struct event_columns *left, const struct event_columns *right)
{
    bool equal = left->count == right->count && left->topdown_method == right->topdown_method;
    for (size_t index = 0; equal && index < left->count; index++)
        equal = strcmp(left->names[index], right->names[index]) == 0;
    return equal;
}

/* A process that has no events is left out here, and its regions count in calls_without_events. */
struct event_columns event_columns_of(const struct run *run)
{
    struct event_columns columns = {0};
    for (size_t index = 0; index < run->image_count; index++) {
        const struct event_columns own = columns_of_image(run->images[index]);
        if (!columns.count)
            columns = own;
        else if (own.count && !are_equal(&columns, &own))
            return (struct event_columns){.mixed = true};
    }
    return columns;
}

struct region_event region_event_at(const struct region *region, size_t column)
{
    if (!region->events)
        return (struct region_event){0};
    const uint64_t *const values = region->events + TRACE_EVENT_STRIDE * column;
    const uint64_t stretches = region->events[TRACE_EVENT_STRETCHES];
    return (struct region_event){
        .count = values[TRACE_EVENT_COUNT],
        .stretches = stretches,
        .dropped = values[TRACE_EVENT_DROPPED],
        .known = values[TRACE_EVENT_DROPPED] < stretches,
        .whole = !values[TRACE_EVENT_DROPPED] && !region->calls_without_events,
    };
}

/* Without the metrics register each event drops stretches by itself, so the events' sums cover the
 * same time only if none dropped any. */
struct region_topdown region_topdown_of(const struct event_columns *columns,
                                        const struct region *region)
{
    const enum topdown_method method = columns->topdown_method;
    struct region_topdown topdown = {.slots = region_event_at(region, columns->named_count)};
    double counts[TOPDOWN_MAX_EVENTS + 1] = {0};
    for (size_t column = columns->named_count; column < columns->count; column++) {
        const struct region_event event = region_event_at(region, column);
        counts[column - columns->named_count] = (double)(int64_t)event.count;
        topdown.slots.dropped = MAX(topdown.slots.dropped, event.dropped);
        topdown.slots.known &= topdown_uses_metrics(method) || !event.dropped;
    }
    topdown.slots.known = topdown.slots.known && shares_compute(method, counts, &topdown.shares);
    const double kept = (double)(topdown.slots.stretches - topdown.slots.dropped);
    const double uncertainty = counts[topdown_event_count(method)];
    topdown.too_short =
        topdown.slots.known && (topdown.shares.slots < least_slots_in_stretch * kept ||
                                uncertainty > most_uncertain_share * topdown.shares.slots);
    return topdown;
}
