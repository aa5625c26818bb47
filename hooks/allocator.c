/* libc's allocator functions. C++ new and delete arrive through them. */
#include "shim/heap.h"
#include "shim/hooks.h"

#define ALLOCATOR(name, ...)                                                                       \
    static const struct allocator_function name##_function = {__VA_ARGS__};                        \
    HOOK(name, .enter = heap_enter, .leave = heap_leave, .allocator = &name##_function)

ALLOCATOR(malloc, TRACE_ROLE_ALLOCATE, .size = 1);
ALLOCATOR(calloc, TRACE_ROLE_ALLOCATE, .count = 1, .size = 2);
ALLOCATOR(realloc, TRACE_ROLE_RESIZE, .block = 1, .size = 2);
ALLOCATOR(reallocarray, TRACE_ROLE_RESIZE, .block = 1, .count = 2, .size = 3);
ALLOCATOR(free, TRACE_ROLE_RELEASE, .block = 1);
ALLOCATOR(posix_memalign, TRACE_ROLE_ALLOCATE_ALIGNED, .destination = 1, .alignment = 2, .size = 3);
ALLOCATOR(aligned_alloc, TRACE_ROLE_ALLOCATE_ALIGNED, .alignment = 1, .size = 2);
ALLOCATOR(memalign, TRACE_ROLE_ALLOCATE_ALIGNED, .alignment = 1, .size = 2);
ALLOCATOR(valloc, TRACE_ROLE_ALLOCATE, .size = 1);
ALLOCATOR(pvalloc, TRACE_ROLE_ALLOCATE, .size = 1);
