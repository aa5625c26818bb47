/* The events of all the threads of an image, in an order that is true for each heap address. */
#ifndef TOOLS_READER_TRACE_MERGE_H
#define TOOLS_READER_TRACE_MERGE_H

#include "tools/base/message.h"
#include "tools/reader/trace/events.h"

struct merge_turn {
    uint64_t stamp;
    size_t thread_index;
};

struct merge {
    const struct image *image;
    struct cursor *cursors;   /* by the index of the thread in its image */
    struct merge_turn *turns; /* a binary heap, with the thread being read at its top */
    size_t turn_count;
    struct progress *progress; /* in bytes of records; the image is one part */
    uint32_t events_until_progress;
};

struct merge merge_open(const struct image *image, struct progress *progress);
void merge_close(struct merge *merge);

void merge_reorder(struct merge *merge, const struct event *event);
void merge_show_progress(struct merge *merge);

/* The next event and the index of its thread, or NULL at the end. Never an EVENT_ORDER. */
static inline const struct event *merge_next(struct merge *merge, size_t *thread_index)
{
    if (UNLIKELY(merge->events_until_progress-- == 0))
        merge_show_progress(merge);
    while (merge->turn_count > 0) {
        *thread_index = merge->turns[0].thread_index;
        const struct event *const event = cursor_next(&merge->cursors[*thread_index]);
        if (LIKELY(event && event->kind != EVENT_ORDER))
            return event;
        merge_reorder(merge, event);
    }
    return NULL;
}

#endif
