/* Allocators that no preloaded symbol stands in front of: one in the executable or preloaded before
 * the shim, one with prefixed names, and the further functions of any allocator but libc's. */
#ifndef SHIM_RECORD_HEAP_OWN_ALLOCATOR_H
#define SHIM_RECORD_HEAP_OWN_ALLOCATOR_H

#include "shim/core/thread.h"

void own_allocator_start(void);

/* A library is about to be loaded whose calls bind to libc's allocator, past the shim's symbols. */
void own_allocator_expect_deep_binding(const struct thread *thread);

#endif
