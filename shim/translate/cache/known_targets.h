/* The indirect targets that any thread has looked up. Under translate_lock.
 *
 * A thread's tables start empty, and each miss costs a trip to the dispatcher. So a thread that
 * misses often takes over all that others have found, in this process or in a snapshot. */
#ifndef SHIM_TRANSLATE_CACHE_KNOWN_TARGETS_H
#define SHIM_TRANSLATE_CACHE_KNOWN_TARGETS_H

#include "shim/translate/cache/cache.h"
#include "shim/translate/cache/targets.h"

/* Adds a target that the thread has missed to its tables, and perhaps others with it. */
void known_targets_add(struct translated_thread *thread, enum target_table table,
                       struct entry entry);

/* Fragments have been revived, whose targets the threads have passed over so far. */
void known_targets_offer_again(void);

#endif
