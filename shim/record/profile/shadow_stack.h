/* Follows a thread's calls, returns and jumps, and charges its instructions to the call tree.
 *
 * A frame is known by its slot: the address at which the call stored its return address. A return
 * mostly finds its frame on top. When control arrives anywhere else, by longjmp, an exception or a
 * switch of stacks, the frames that it leaves are parked by their slots, since a coroutine may come
 * back to them. A stack that was never seen starts a path of its own, and so does a signal handler.
 *
 * A jump into another function is a tail call. It gets a frame with the slot of the one beneath,
 * and one return pops both. A jump back into a function of that chain, as from f.cold to f, pops to
 * it. */
#ifndef SHIM_RECORD_PROFILE_SHADOW_STACK_H
#define SHIM_RECORD_PROFILE_SHADOW_STACK_H

#include "shim/record/profile/shadow_state.h"
#include "shim/translate/probes.h"

/* With no path yet. False without memory. */
bool shadow_stack_begin_thread(struct shadow_stack *stack, struct scope *scope);

void shadow_stack_follow(struct shadow_stack *stack, const struct transfer *transfers,
                         size_t count);

/* Brings the rows up to date with the transfers that have been followed. */
void shadow_stack_settle(struct shadow_stack *stack);

/* Charges the instructions up to `count`. Later ones belong to `scope`. */
void shadow_stack_change_scope(struct shadow_stack *stack, uint64_t count, struct scope *scope);

/* In the child of a fork, which goes on along the same path in a new file. */
void shadow_stack_restart(struct shadow_stack *stack, struct scope *scope);

#endif
