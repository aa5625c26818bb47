#include "shim/hooks.h"

static const struct link_map *find_next(const char *symbol, uintptr_t *address)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && !address_is_in_shim((uintptr_t)object->l_ld))
        object = object->l_next;
    while (object && (object = object->l_next)) {
        const struct elf_object elf = module_object(object);
        /* The vDSO is on the list but outside the search order. It alone has no path. */
        if (path_last_part(object->l_name) != object->l_name &&
            (*address = elf_find_address(&elf, symbol)))
            return object;
    }
    return NULL;
}

uintptr_t hooks_find_next(const char *symbol)
{
    uintptr_t address = 0;
    find_next(symbol, &address);
    return address;
}

void hook_resolve(struct hook *hook)
{
    const struct link_map *const object =
        hook->symbol ? find_next(hook->symbol, &hook->real) : NULL;
    if (!object) {
        hook->real = (uintptr_t)hook_nothing;
        return;
    }
    /* Code lies between the start of an object and its dynamic section. */
    hook->real_start = object->l_addr;
    hook->real_end = (uintptr_t)object->l_ld;
}

uintptr_t hooks_find_in_libc(const char *symbol)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        const struct elf_object elf = module_object(object);
        if (string_after(path_last_part(object->l_name), "libc.so"))
            return elf_find_address(&elf, symbol);
    }
    return 0;
}
