/* Where a fragment adds to the count in r11.
 *
 * Each instruction that runs puts r11 one further behind the true count, and the translator keeps
 * track of that. Code that is translated for a branch takes over the branch's `ahead`, so the first
 * way into any place needs no addition. For example:
 *
 *     ahead  0   cmp; je done     the exit to `done` is -2 ahead
 *     ahead -2   lea 1(%r11)      so the other way makes up for its one instruction
 *     ahead -1   inc %eax
 *     ahead -2   done:
 *
 * An addition is needed only where `ahead` is fixed already: before a second way into a place, and
 * before a call, a return, an indirect jump or a logged jump, which end with the true count. An
 * exit whose target was translated with another `ahead` gets a fragment that only adds the
 * difference. */
#ifndef SHIM_TRANSLATE_BUILD_COUNTING_H
#define SHIM_TRANSLATE_BUILD_COUNTING_H

#include "shim/translate/build/builder.h"

/* Emits the addition, if any, after which r11 is `ahead` of the count. The caller has marked a
 * recovery point with the present state; this marks one with the new state. */
void counting_set(struct builder *builder, int32_t ahead);

/* Before a block's entry: makes the code that falls into it as far ahead as the fragment's earlier
 * branches to it. */
void counting_meet_branches(struct builder *builder, const struct step *first);

/* After a block's entry: makes the addition that the block's last instruction needs. Made later, it
 * would come between a comparison and its branch, which the CPU fuses. */
void counting_start_block(struct builder *builder, const struct step *first,
                          const struct step *last);

/* Before the jump to the plan's continuation: gets as far ahead as the code there expects. */
void counting_end_fragment(struct builder *builder);

#endif
