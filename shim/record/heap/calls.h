/* Recording allocator calls. */
#ifndef SHIM_RECORD_HEAP_CALLS_H
#define SHIM_RECORD_HEAP_CALLS_H

#include "shim/core/lifecycle.h"
#include "shim/hook/call.h"

/* Which argument holds what, counting from 1; 0 for none. */
struct allocator_function {
    enum trace_role role;
    uint8_t size;
    uint8_t count; /* multiplies the size */
    uint8_t alignment;
    uint8_t block;       /* the block to release or resize */
    uint8_t destination; /* where the new block is stored, if the result is an error number */
    bool in_place;       /* the block stays, and the result is the size that it now has */
};

/* The model for a hook on a further function, which it defines in the trace. NULL if there is no
 * room. Only for the start, while there is one thread. */
const struct hook *heap_add_function(const char *symbol, const struct allocator_function *function);

/* Whether allocator calls go through the hooks. A hook's frame moves what the call leaves on the
 * stack, which a conservative collector reads. So where a count is to be the same under any
 * settings, they do even if they are not recorded. */
bool heap_is_hooked(void);

hook_handler heap_enter;
hook_handler heap_leave;

/* While it is set no call is recorded. A harness may make millions before its first benchmark. */
extern bool heap_postponed;

extern const struct lifecycle heap_lifecycle;

#endif
