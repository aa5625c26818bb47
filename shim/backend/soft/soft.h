/* The soft back end, which is the translator's client; see shim/core/backend.h. */
#ifndef SHIM_BACKEND_SOFT_SOFT_H
#define SHIM_BACKEND_SOFT_SOFT_H

#include "shim/core/backend.h"

extern const struct backend soft_backend;

/* Returns NULL, or why the translator cannot run. */
const char *soft_prepare(void);

/* The same for the start of a run, where the work that other images put off is tried too. */
const char *soft_check(void);

/* In the copy of the shim that has launched a program: returns in translated code, which goes on
 * until the copy that the loader preloads calls soft_end_loader. False if that cannot be done. */
bool soft_translate_loader(void);
void soft_end_loader(void);

/* In translated code, on a launched program's stack: zeroes what the shim's start has left below
 * the caller, and the registers that a call may change. */
void soft_wipe_stack(void);

#endif
