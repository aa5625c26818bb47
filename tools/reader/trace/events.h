/* What a thread did, one event at a time, with ids already looked up. */
#ifndef TOOLS_READER_TRACE_EVENTS_H
#define TOOLS_READER_TRACE_EVENTS_H

#include "tools/reader/trace/stream.h"

enum event_kind {
    /* Calls, with a gap and an inner interval. */
    EVENT_RELEASE,
    EVENT_ALLOCATE,
    EVENT_RESIZE,
    EVENT_RANDOM,
    /* With a gap alone. */
    EVENT_BEGIN,
    EVENT_END,
    EVENT_MARK,
    EVENT_THREAD_END, /* every thread's last event; the gap is 0 if it was not recorded */
    /* With no interval. */
    EVENT_ORDER,
    EVENT_UNTRANSLATED,
    EVENT_CHILD,
};

struct interval {
    uint64_t count;
    uint64_t interrupts;
    uint32_t flags; /* enum trace_interval_flag */
};

/* The first group of fields is set for every kind, with zeros, `no_name` and `no_stack` for what
 * does not apply. The others are set only for the kinds named. */
struct event {
    enum event_kind kind;
    struct interval gap;
    struct interval inner;
    const struct name *name; /* of the allocator function, the marker or the source of randomness */
    const struct stack *stack;
    uint64_t stack_id; /* in the thread's image */
    uint64_t address;
    uint64_t old_address;
    uint64_t size; /* asked of the allocator, or drawn */
    uint64_t alignment;
    uint64_t marked_part; /* see TRACE_MARKED_PART */

    const uint64_t *values; /* markers: the further events' readings */
    size_t value_count;
    enum trace_sharing sharing;  /* EVENT_BEGIN */
    const struct module *module; /* EVENT_RANDOM */
    bool defused;                /* EVENT_RANDOM */
    bool cut_off;                /* EVENT_THREAD_END */
    uint64_t stamp;              /* EVENT_ORDER */
    struct frame *frame;         /* EVENT_UNTRANSLATED */
    struct span text;            /* its reason, or EVENT_CHILD's path; lasts until the next event */
    struct trace_identity child; /* EVENT_CHILD: the key and the origin */
    bool child_followed;
};

static inline bool event_is_allocator_call(const struct event *event)
{
    return event->kind <= EVENT_RESIZE;
}

/* All that was spent inside a call. */
static inline uint64_t event_cost(const struct event *event)
{
    return event->marked_part + event->inner.count;
}

static inline bool event_has_inner(const struct event *event)
{
    return event->kind <= EVENT_RANDOM;
}

static inline bool event_has_gap(const struct event *event)
{
    return event->kind <= EVENT_THREAD_END;
}

struct cursor {
    struct event event; /* the current one */
    const struct thread *thread;
    struct stream stream;
    uint64_t count; /* the sum of the intervals so far, the current event's included */
    uint64_t interrupts;
    bool ended;
    bool noted; /* `note` is added to the next event with a gap */
    struct interval note[2];
    uint64_t marked_part; /* likewise */
    uint64_t values[TRACE_MAX_EVENTS];
    size_t value_count; /* for the next marker */
};

void cursor_open(struct cursor *cursor, const struct thread *thread);
/* The next event, or NULL after EVENT_THREAD_END. */
const struct event *cursor_next(struct cursor *cursor);
/* Needed only for a cursor that is left before its end. */
void cursor_close(struct cursor *cursor);

#endif
