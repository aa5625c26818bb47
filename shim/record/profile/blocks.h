/* How often each basic block has run.
 *
 * A block is defined in the trace when it is first translated, and keeps its id if it is translated
 * again. Each thread has a counter for each block, in chunks of the trace that are mapped over the
 * translator's counters. The chunks name the scope that they are counting for. When that changes,
 * what they hold is moved to rows. */
#ifndef SHIM_RECORD_PROFILE_BLOCKS_H
#define SHIM_RECORD_PROFILE_BLOCKS_H

#include "shim/base/pair_map.h"
#include "shim/record/profile/rows.h"
#include "shim/translate/probes.h"

/* Starts zeroed, and serves one thread after another. */
struct block_counts {
    struct block_counts *next;
    uint64_t *counters;
    uint32_t chunk_count;
    uint32_t scope;
    struct pair_map rows_by_key;
};

/* For a new file, when nothing is left in the cache. */
void blocks_restart(void);

/* While translating: the counter for a block; 0 if it cannot have one. */
uint32_t blocks_counter_for(const struct basic_block *block);

/* On the thread itself, before it runs. */
void blocks_begin_thread(struct block_counts *counts, struct rows *rows, uint32_t scope,
                         uint64_t *counters);
void blocks_change_scope(struct block_counts *counts, struct rows *rows, uint32_t scope);
/* The counters go on counting for their scope if the seals are taken off again. */
void blocks_seal(struct block_counts *counts, bool sealed);

/* The block's instructions from `offset` on did not run, although its counter was raised. */
void blocks_note_cut(struct block_counts *counts, struct rows *rows, uint32_t counter,
                     uint32_t offset);

/* For an instruction that was counted but is in no block. */
void blocks_note_instruction(struct block_counts *counts, struct rows *rows, uint32_t frame);

/* In the child of a fork: lets go of the parent's file. */
void blocks_abandon(struct block_counts *counts);

#endif
