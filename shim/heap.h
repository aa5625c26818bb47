/* Recording allocator calls. */
#ifndef SHIM_HEAP_H
#define SHIM_HEAP_H

#include "shim/call.h"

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

hook_handler heap_enter;
hook_handler heap_leave;

/* Numbers the allocator functions and defines them in a new file. */
void heap_define_functions(void);

#endif
