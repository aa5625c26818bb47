/* dlopen, which is hooked in place so that it still sees who calls it. */
#include "shim/hook/hooks.h"
#include "shim/record/heap/own_allocator.h"

#include <dlfcn.h>

static void enter_dlopen(struct thread *thread, struct call *call)
{
    if (call->arguments[1] & RTLD_DEEPBIND)
        own_allocator_expect_deep_binding(thread);
}

HOOK_IN_LIBC(dlopen, .enter = enter_dlopen);
