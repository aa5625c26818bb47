#include "shim/record/regions/thunks.h"
#include "shim/stack/modules.h"

enum { JUMP_BUFFER_STACK_POINTER = 13 };

/* glibc keeps the pointer mixed with a secret of the loader's. Without that, 0 closes no region. */
uintptr_t thunks_stack_pointer_of_jump(const void *buffer)
{
    static const uintptr_t *known_guard;
    const uintptr_t *guard = __atomic_load_n(&known_guard, __ATOMIC_RELAXED);
    for (const struct link_map *object = _r_debug.r_map; !guard && object;
         object = object->l_next) {
        const struct elf_object elf = module_object(object);
        guard = (const uintptr_t *)elf_find_address(&elf, "__pointer_chk_guard");
        __atomic_store_n(&known_guard, guard, __ATOMIC_RELAXED);
    }
    return guard ? ((const uintptr_t *)buffer)[JUMP_BUFFER_STACK_POINTER] ^ *guard : 0;
}
