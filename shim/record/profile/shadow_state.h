/* What a thread's shadow stack holds. shadow_stack.h has the rules by which it changes. */
#ifndef SHIM_RECORD_PROFILE_SHADOW_STATE_H
#define SHIM_RECORD_PROFILE_SHADOW_STATE_H

#include "shim/record/profile/shadow_frames.h"

/* Starts zeroed, but for `tree.rows`. */
struct shadow_stack {
    struct call_tree tree;
    struct scope *scope;
    struct node *current;
    uint64_t charged; /* the thread's count when `current` was last charged */
    uint64_t settled; /* what that was when the rows were last up to date */
    struct shadow_frames frames;
    uint32_t modules_generation;
};

#endif
