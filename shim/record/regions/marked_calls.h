/* The regions of functions that DETSHIM_MARKERS names: from a call until the function is left, by
 * return, exception or longjmp. */
#ifndef SHIM_RECORD_REGIONS_MARKED_CALLS_H
#define SHIM_RECORD_REGIONS_MARKED_CALLS_H

#include "shim/core/lifecycle.h"
#include "shim/hook/call.h"

#include <link.h>

/* Once, before any function is marked. */
void marked_calls_start(const struct link_map *loader);

/* For a HOOK_BEFORE whose `name` is the region's. */
hook_handler marked_call_enter;

extern const struct lifecycle marked_calls_lifecycle;

#endif
