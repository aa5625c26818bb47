/* The shadow stack's hot path. Nearly every transfer is a call or a tail call along an edge that
 * the tree has already, or a return to the frame on top. shadow_stack.c follows all others. */
#ifndef SHIM_RECORD_PROFILE_USUAL_TRANSFERS_H
#define SHIM_RECORD_PROFILE_USUAL_TRANSFERS_H

#include "shim/record/profile/shadow_state.h"

/* Returns the first transfer that is not of the usual sort, or `end`. There must be room for a
 * frame for each, and in any node's tally for all the instructions. */
const struct transfer *usual_transfers_follow(struct shadow_stack *stack,
                                              const struct transfer *first,
                                              const struct transfer *end);

#endif
