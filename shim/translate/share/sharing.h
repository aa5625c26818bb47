/* When snapshots are loaded and saved. Under translate_lock; see translate_share for the rest. */
#ifndef SHIM_TRANSLATE_SHARE_SHARING_H
#define SHIM_TRANSLATE_SHARE_SHARING_H

#include "shim/translate/build/plan.h"

/* For an empty cache, once the map of code is known and whenever the clients of probes change. */
void sharing_load(void);

/* Saves a snapshot if this process has added enough to the one that it started with. */
void sharing_save(void);

/* For the fragment that has just been built. */
void sharing_note(const struct plan *plan, const struct fragment *fragment);

/* After a search has failed: true if it may succeed now. */
bool sharing_wake(uintptr_t address);

/* For a forked child, which has little to add. */
void sharing_stop_saving(void);

#endif
