#include "shim/record/profile/shadow_frames.h"

#include "shim/base/memory.h"

enum { MOST_FRAMES = 1 << 22 };

void shadow_frames_park(struct shadow_frames *frames, size_t kept)
{
    struct parked_frame *beneath = NULL;
    frames->parkings = frames->parkings % UINT32_MAX + 1;
    for (const struct shadow_frame *frame = frames->items + kept + 1;
         frame <= shadow_frames_top(frames); frame++) {
        struct pair_entry *const entry =
            pair_map_put(&frames->parked, pair_key(frame->slot), frame->tail);
        if (!entry || (!entry->pointer && !(entry->pointer = memory_keep(sizeof *beneath)))) {
            rows_note_no_memory();
            break;
        }
        struct parked_frame *const parked = entry->pointer;
        /* Two frames of one parking have the same slot if a call never returned. */
        if (parked->parking == frames->parkings)
            beneath = parked->beneath;
        *parked = (struct parked_frame){*frame, beneath, frames->parkings};
        beneath = parked;
    }
    frames->top = kept;
}

size_t shadow_frames_reserve(struct shadow_frames *frames, size_t count)
{
    while (frames->top + count >= frames->capacity)
        if (frames->capacity >= MOST_FRAMES || !MEMORY_DOUBLE(frames->items, frames->capacity))
            return frames->capacity - 1 - frames->top;
    return count;
}

/* Calls that never return would fill any stack, so a full one is parked. */
void shadow_frames_push(struct shadow_frames *frames, uintptr_t slot, struct node *caller,
                        uint32_t tag, uint32_t tail)
{
    if (!shadow_frames_reserve(frames, 1))
        shadow_frames_park(frames, 0);
    frames->items[++frames->top] = (struct shadow_frame){slot, caller, tag, .tail = (uint16_t)tail};
}

void shadow_frames_switch_to(struct shadow_frames *frames, struct parked_frame *parked)
{
    const uint32_t parking = parked->parking;
    const size_t old_top = frames->top;
    size_t count = 0;
    for (const struct parked_frame *each = parked;
         each && each->parking == parking && count < MOST_FRAMES / 2; each = each->beneath)
        count++;
    while (old_top + count >= frames->capacity && MEMORY_DOUBLE(frames->items, frames->capacity))
        continue;
    if (old_top + count >= frames->capacity)
        count = frames->capacity - 1 - old_top;
    /* They wait above the present frames, whose parking may overwrite them. */
    for (size_t index = count; index > 0 && parked; index--, parked = parked->beneath) {
        frames->items[old_top + index] = parked->frame;
        parked->parking = 0;
    }
    shadow_frames_park(frames, 0);
    for (size_t index = 1; index <= count; index++)
        frames->items[index] = frames->items[old_top + index];
    frames->top = count;
}

struct parked_frame *shadow_frames_find_parked(const struct shadow_frames *frames, uintptr_t slot)
{
    struct parked_frame *const parked = pair_map_find(&frames->parked, pair_key(slot), 0);
    return parked && parked->parking ? parked : NULL;
}

void shadow_frames_keep_nodes(const struct shadow_frames *frames)
{
    for (size_t index = 0; index <= frames->top; index++)
        call_tree_keep(frames->items[index].caller);
    for (size_t index = 0; index < frames->parked.capacity; index++) {
        const struct parked_frame *const parked = frames->parked.slots[index].pointer;
        if (parked && parked->parking)
            call_tree_keep(parked->frame.caller);
    }
}

bool shadow_frames_start(struct shadow_frames *frames, struct node *root)
{
    for (size_t index = 0; index < frames->parked.capacity; index++)
        if (frames->parked.slots[index].pointer)
            ((struct parked_frame *)frames->parked.slots[index].pointer)->parking = 0;
    if (!frames->capacity && !MEMORY_DOUBLE(frames->items, frames->capacity))
        return false;
    frames->items[0] = (struct shadow_frame){UINTPTR_MAX, root, .tag = TRANSFER_RESUME};
    frames->top = 0;
    return true;
}
