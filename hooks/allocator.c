/* libc's allocator functions. C++ new and delete arrive through them. */
#include "shim/hook/hooks.h"
#include "shim/record/heap/calls.h"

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

/* These are not exported. They are hooked in place where an allocator defines them. */
#define FURTHER(name, ...)                                                                         \
    static const struct allocator_function name##_function = {__VA_ARGS__};                        \
    HOOK_MODEL(name, .enter = heap_enter, .leave = heap_leave, .allocator = &name##_function)

FURTHER(mallocx, TRACE_ROLE_ALLOCATE, .size = 1);
FURTHER(rallocx, TRACE_ROLE_RESIZE, .block = 1, .size = 2);
FURTHER(xallocx, TRACE_ROLE_RESIZE, .block = 1, .size = 2, .in_place = true);
FURTHER(dallocx, TRACE_ROLE_RELEASE, .block = 1);
FURTHER(sdallocx, TRACE_ROLE_RELEASE, .block = 1);

/* The operators for objects and for arrays, by the mangled types of their parameters. */
#define NEW(parameters, ...)                                                                       \
    FURTHER(_Znw##parameters, __VA_ARGS__);                                                        \
    FURTHER(_Zna##parameters, __VA_ARGS__)
#define DELETE(parameters)                                                                         \
    FURTHER(_Zdl##parameters, TRACE_ROLE_RELEASE, .block = 1);                                     \
    FURTHER(_Zda##parameters, TRACE_ROLE_RELEASE, .block = 1)

NEW(m, TRACE_ROLE_ALLOCATE, .size = 1);
NEW(mRKSt9nothrow_t, TRACE_ROLE_ALLOCATE, .size = 1);
NEW(mSt11align_val_t, TRACE_ROLE_ALLOCATE_ALIGNED, .size = 1, .alignment = 2);
NEW(mSt11align_val_tRKSt9nothrow_t, TRACE_ROLE_ALLOCATE_ALIGNED, .size = 1, .alignment = 2);
DELETE(Pv);
DELETE(Pvm);
DELETE(PvRKSt9nothrow_t);
DELETE(PvSt11align_val_t);
DELETE(PvmSt11align_val_t);
DELETE(PvSt11align_val_tRKSt9nothrow_t);
