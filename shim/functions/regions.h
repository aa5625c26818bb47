/* The regions of functions that DETSHIM_MARKERS names: from a call until the function is left, by
 * return, exception or longjmp. */
#ifndef SHIM_FUNCTIONS_REGIONS_H
#define SHIM_FUNCTIONS_REGIONS_H

#include "shim/thread.h"

#include <link.h>

/* Once, before any function is marked. */
void regions_start(const struct link_map *loader);

/* For a HOOK_BEFORE whose `name` is the region's. */
hook_handler regions_enter;

/* At the thread's end. */
void regions_close_all(struct thread *thread);

#endif
