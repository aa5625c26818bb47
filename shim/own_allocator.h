/* Allocators that no preloaded symbol stands in front of: one in the executable or preloaded before
 * the shim, and the further functions of any allocator but libc's. */
#ifndef SHIM_OWN_ALLOCATOR_H
#define SHIM_OWN_ALLOCATOR_H

void own_allocator_start(void);

#endif
