#include "shim/functions/thunks.h"
#include "shim/hooks.h"

enum { JUMP_BUFFER_STACK_POINTER = 13 };

/* glibc keeps the pointer mixed with a secret of the loader's. Without that, 0 closes no region. */
uintptr_t thunks_stack_pointer_of_jump(const void *buffer)
{
    static const uintptr_t *known_guard;
    const uintptr_t *guard = __atomic_load_n(&known_guard, __ATOMIC_RELAXED);
    if (!guard) {
        guard = (const uintptr_t *)hooks_find_next("__pointer_chk_guard");
        __atomic_store_n(&known_guard, guard, __ATOMIC_RELAXED);
    }
    return guard ? ((const uintptr_t *)buffer)[JUMP_BUFFER_STACK_POINTER] ^ *guard : 0;
}
