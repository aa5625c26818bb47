/* The frames of a shadow stack: those of the stack that is running, and those that were left on
 * others. */
#ifndef SHIM_RECORD_PROFILE_SHADOW_FRAMES_H
#define SHIM_RECORD_PROFILE_SHADOW_FRAMES_H

#include "shim/record/profile/call_tree.h"
#include "shim/translate/probes.h"

enum { MOST_TAIL_CALLS = 16 };

struct shadow_frame {
    uintptr_t slot;
    struct node *caller;
    uint32_t tag;  /* of the transfer; a call's holds a part of its return address */
    uint16_t tail; /* 0 for a call, and from 1 up for the tail calls on top of it */
    /* A tally that is due to the caller. These are zero outside usual_transfers_follow. */
    uint16_t owes;
    uint64_t owed;
};

static inline bool call_returns_to(uint32_t tag, uintptr_t address)
{
    return tag == transfer_tag(TRANSFER_CALL, address);
}

struct parked_frame {
    struct shadow_frame frame;
    struct parked_frame *beneath;
    uint32_t parking; /* the same for frames that were parked together; 0 once it is back */
};

/* Starts zeroed. */
struct shadow_frames {
    struct shadow_frame *items; /* the first stands for no call */
    size_t top;
    size_t capacity;
    struct pair_map parked; /* by slot and `tail` */
    uint32_t parkings;
};

/* For a new thread, with no frame. False without memory. */
bool shadow_frames_start(struct shadow_frames *frames, struct node *root);

static inline struct shadow_frame *shadow_frames_top(const struct shadow_frames *frames)
{
    return &frames->items[frames->top];
}

/* Makes room for `count` more frames, and returns for how many of them there is. */
size_t shadow_frames_reserve(struct shadow_frames *frames, size_t count);

void shadow_frames_push(struct shadow_frames *frames, uintptr_t slot, struct node *caller,
                        uint32_t tag, uint32_t tail);

/* Takes off the frames above `kept`, to be found by their slots. */
void shadow_frames_park(struct shadow_frames *frames, size_t kept);

/* The call that was parked last with that slot, or NULL. */
struct parked_frame *shadow_frames_find_parked(const struct shadow_frames *frames, uintptr_t slot);

/* Parks the present frames, and puts a parked one and those beneath it in their place. */
void shadow_frames_switch_to(struct shadow_frames *frames, struct parked_frame *parked);

/* Spares the nodes of all frames from the next pruning. */
void shadow_frames_keep_nodes(const struct shadow_frames *frames);

#endif
