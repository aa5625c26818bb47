#include "shim/launch/sanitizers.h"

#include "shim/divert/divert.h"

#include <string.h>

#define ACCEPT_PRELOADING "verify_asan_link_order=0"

static struct function find_anywhere(const char *symbol)
{
    struct function function = {0};
    for (const struct link_map *object = _r_debug.r_map; object && !function.address;
         object = object->l_next)
        function = function_exported_by(object, symbol);
    return function;
}

/* ThreadSanitizer allows mappings only in a few ranges. This one lies just below the executable. */
uintptr_t sanitizers_memory_start(void)
{
#if defined(__x86_64__)
    if (find_anywhere("__tsan_init").address)
        return UINT64_C(0x55) << 40;
#endif
    return 0;
}

static void leave_default_options(struct thread *thread, struct call *call)
{
    (void)thread;
    const char *const own = call->result ? (const char *)call->result : "";
    const size_t size = sizeof ACCEPT_PRELOADING + 1 + strlen(own);
    char *const options = memory_keep(size);
    if (!options)
        return;
    struct text text = text_in(options, size);
    text_format(&text, ACCEPT_PRELOADING ":%s", own);
    call->result = (uintptr_t)options;
}

void sanitizers_start(void)
{
    static const struct hook model = {"__asan_default_options", .leave = leave_default_options};
    const struct function options = find_anywhere(model.symbol);
    if (options.address)
        divert_with_copy(&options, &model, HOOK_AROUND);
}
