/* Regions: which are open on a thread, and what each has cost.
 *
 * An end closes the innermost open region of its name, and with it any that were left open inside.
 * An end with no such region changes no number. A thread's end closes all. */
#ifndef TOOLS_ANALYSIS_REGIONS_H
#define TOOLS_ANALYSIS_REGIONS_H

#include "tools/base/number_map.h"
#include "tools/reader/trace/events.h"

enum { MAX_REGION_DEPTH = 1 << 20 };

struct cost {
    uint64_t calls;
    uint64_t bytes;
    uint64_t count; /* in the counter's unit */
};

static inline void cost_add(struct cost *sum, struct cost more)
{
    sum->calls += more.calls;
    sum->bytes += more.bytes;
    sum->count += more.count;
}

/* What has been spent so far. */
struct tally {
    uint64_t count;
    uint64_t flagged_intervals;
    struct cost allocator;
    uint64_t allocations; /* those of its calls that are not releases */
};

/* Everything about one marker name. */
struct region {
    const struct name *name;
    bool hit;      /* whether or not a filter took it */
    bool shared;   /* see enum trace_sharing */
    bool resumed;  /* within the filter, which may have left out the start of the call */
    bool selected; /* it matches the filter's region */
    uint64_t calls;
    uint64_t marks;
    uint64_t iterations; /* 0 unless it is a benchmark; see benchmarks.h */
    const char *caveat;  /* for a benchmark: see TRACE_FACT_CAVEAT; may be empty */
    uint64_t self;
    struct tally total;            /* with nested regions; a recursive call adds nothing to it */
    uint64_t *events;              /* TRACE_MAX_EVENTS totals of the further events, or NULL */
    uint64_t calls_without_events; /* which `events` therefore leaves out */
    uint64_t stray_ends;
    uint64_t left_open;
};

struct region_table {
    struct region **by_name; /* by the name's index; NULL until it is seen */
    size_t size;
    const char *selection; /* the filter's region */
    bool too_deep;
};

struct open_region {
    struct region *region;
    struct tally start;
    uint64_t *start_values;
    size_t value_count;
};

/* One thread's open regions, from the outermost. Starts zeroed but for the first two fields. */
struct region_stack {
    struct region_table *table;
    bool inherits_regions; /* a forked child may end what its parent began */
    struct tally tally;    /* the owner adds to it */
    uint64_t credited;     /* how much of the tally's count is in some region's `self` already */
    struct open_region *open;
    size_t depth;
    size_t capacity;
    uint64_t ignored_depth;
    size_t selected_depth;        /* how many of the open regions are `selected` */
    struct number_map open_calls; /* a region's address to how many times it is open */
};

struct region_table region_table_new(const struct catalog *catalog, const char *selection);
void region_table_free(struct region_table *table);
struct region *region_table_get(struct region_table *table, const struct name *name);

struct region_stack region_stack_new(struct region_table *table, const struct thread *thread);
/* For a marker or the thread's end, once the event's gap is in the tally. Ignores other events.
 * Nothing needs freeing after the thread's end. */
void region_stack_apply(struct region_stack *stack, const struct event *event);

/* Whether the filter's region is open, or there is no such filter. */
static inline bool region_stack_is_selected(const struct region_stack *stack)
{
    return !stack->table->selection || stack->selected_depth > 0;
}

/* Likewise, or the event is about to open it. */
static inline bool region_stack_takes(const struct region_stack *stack, const struct event *event)
{
    return region_stack_is_selected(stack) ||
           (event->kind == EVENT_BEGIN && region_table_get(stack->table, event->name)->selected);
}

/* NULL if none is open. */
static inline const struct name *region_stack_innermost(const struct region_stack *stack)
{
    return stack->depth ? stack->open[stack->depth - 1].region->name : NULL;
}

#endif
