/* Each thread's tables of indirect targets: one pair for returns, one for jumps and calls.
 *
 * An entry is two words: the negated address, so that an `lea` and `jrcxz` test it without flags,
 * then its place in the cache. The first table is indexed inline by the address's low 16 bits, in
 * steps of one word, so neighbouring entries overlap. What loses its place there moves to the
 * second table. Only the owner adds entries; others only clear keys. All under translate_lock. */
#ifndef SHIM_TRANSLATE_CACHE_TARGETS_H
#define SHIM_TRANSLATE_CACHE_TARGETS_H

#include "shim/translate/thread.h"

enum target_table { TARGETS_OF_RETURNS = THREAD_RETURNS, TARGETS_OF_JUMPS = THREAD_JUMPS };

void targets_start(struct translated_thread *thread);
void targets_add(struct translated_thread *thread, enum target_table table, uintptr_t address,
                 const uint8_t *code);

/* The same, but only into a place that is free. */
void targets_offer(struct translated_thread *thread, enum target_table table, uintptr_t address,
                   const uint8_t *code);

/* NULL if it is not in the first table. Needs no lock while the thread is `in_cache`. */
const uint8_t *targets_find(struct translated_thread *thread, enum target_table table,
                            uintptr_t address);

/* These two act on every thread. */
void targets_remove(enum target_table table, uintptr_t address);
void targets_remove_all(struct translated_thread *thread);

#endif
