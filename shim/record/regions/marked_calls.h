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

/* For a back end that marks functions itself. `stack_pointer` is the caller's, and is not compared
 * at the return if `stack_moves`. False without memory. */
bool marked_calls_begin(struct thread *thread, struct name *name, uintptr_t return_address,
                        uintptr_t stack_pointer, bool stack_moves);

/* Control has reached `pc`, which may be where a marked function returns to. */
void marked_calls_return(struct thread *thread, uintptr_t pc, uintptr_t stack_pointer);

/* An exception or a longjmp goes on with this stack pointer. */
void marked_calls_unwind(struct thread *thread, uintptr_t stack_pointer);

extern const struct lifecycle marked_calls_lifecycle;

#endif
