#include "tools/reader/trace/merge.h"

enum { EVENTS_BETWEEN_PROGRESS = 1 << 20 };

struct merge merge_open(const struct image *image, struct progress *progress)
{
    struct merge merge = {.image = image, .turn_count = image->thread_count, .progress = progress};
    merge.cursors = NEW_ARRAY(merge.cursors, image->thread_count);
    merge.turns = NEW_ARRAY(merge.turns, image->thread_count);
    for (size_t index = 0; index < image->thread_count; index++) {
        cursor_open(&merge.cursors[index], &image->threads[index]);
        merge.turns[index].thread_index = index;
    }
    return merge;
}

void merge_close(struct merge *merge)
{
    for (size_t index = 0; index < merge->image->thread_count; index++)
        cursor_close(&merge->cursors[index]);
    free(merge->cursors);
    free(merge->turns);
    merge->progress->done += merge->image->source.size;
}

static bool comes_before(struct merge_turn left, struct merge_turn right)
{
    return left.stamp != right.stamp ? left.stamp < right.stamp
                                     : left.thread_index < right.thread_index;
}

/* The thread at the top has a new stamp, or has ended if there is no event. */
void merge_reorder(struct merge *merge, const struct event *event)
{
    struct merge_turn *const turns = merge->turns;
    const struct merge_turn sinking = event
                                          ? (struct merge_turn){event->stamp, turns[0].thread_index}
                                          : turns[--merge->turn_count];
    size_t hole = 0;
    for (size_t child = 1; child < merge->turn_count; child = 2 * hole + 1) {
        if (child + 1 < merge->turn_count && comes_before(turns[child + 1], turns[child]))
            child++;
        if (!comes_before(turns[child], sinking))
            break;
        turns[hole] = turns[child];
        hole = child;
    }
    turns[hole] = sinking;
}

COLD void merge_show_progress(struct merge *merge)
{
    uint64_t bytes = 0;
    for (size_t index = 0; index < merge->image->thread_count; index++)
        bytes += merge->cursors[index].stream.bytes_read;
    progress_show_part(merge->progress, bytes);
    merge->events_until_progress = EVENTS_BETWEEN_PROGRESS;
}
