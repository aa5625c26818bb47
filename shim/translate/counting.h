/* Where a fragment adds to the count.
 *
 * Code that is translated for a branch starts as far ahead or behind as that branch is, so the
 * first way into any place needs no addition. One is made only where a number is fixed already:
 * before a second way into a place, and before a call, a return or an indirect jump, which arrive
 * with the true count. An exit that finds its target translated with another number gets a fragment
 * that only adds the difference. */
#ifndef SHIM_TRANSLATE_COUNTING_H
#define SHIM_TRANSLATE_COUNTING_H

#include "shim/translate/builder.h"

/* Adds what it takes to be so far ahead. The present place must be marked, and so is the next. */
void counting_set(struct builder *builder, int32_t ahead);

/* Before a block's entry: agrees with the fragment's earlier branches to it. */
void counting_meet_branches(struct builder *builder, const struct step *first);

/* Behind a block's entry: adds what its last step calls for. Later, that would part a comparison
 * from its branch, which the CPU runs as one. */
void counting_start_block(struct builder *builder, const struct step *first,
                          const struct step *last);

/* Before the jump to the plan's continuation. */
void counting_end_fragment(struct builder *builder);

#endif
