#include "shim/hook/hooks.h"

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

/* The overhead that is taken off between two calls includes the last leg of the usual entry. For an
 * entry that switches only once, the leg after that switch takes its place. */
void hook_set_entry(struct hook *hook, enum hook_entry entry, int8_t before, int8_t after)
{
    const int8_t *const usual = entry_lengths[HOOK_USUAL];
    const int8_t *const own = entry_lengths[entry == HOOK_COUNTED ? HOOK_BEFORE : entry];
    const bool returns = entry == HOOK_USUAL || entry == HOOK_AROUND;
    hook->entry = (uint8_t)entry;
    hook->extra = (struct leg_lengths){
        .before = {(int8_t)(own[0] + before - usual[0]), (int8_t)(own[2] - usual[2])},
        .after = {(int8_t)(own[1] + after - usual[returns ? 1 : 3]), (int8_t)(own[3] - usual[3])},
    };
}

void hook_resolve(struct hook *hook)
{
    hook_set_entry(hook, hook->entry, 0, 0);
    const struct link_map *const object =
        hook->symbol && hook->stub ? find_next(hook->symbol, &hook->real) : NULL;
    if (!object) {
        hook->real = (uintptr_t)hook_nothing;
        return;
    }
    /* Code lies between the start of an object and its dynamic section. */
    hook->real_start = object->l_addr;
    hook->real_end = (uintptr_t)object->l_ld;
}

const struct link_map *hooks_libc(void)
{
    const struct link_map *object = _r_debug.r_ldbase ? _r_debug.r_map : NULL;
    while (object && !string_after(path_last_part(object->l_name), "libc.so"))
        object = object->l_next;
    return object;
}

uintptr_t hook_find_late(const struct hook *hook)
{
    if (hook->real == (uintptr_t)hook_nothing)
        hook_resolve((struct hook *)hook);
    return hook->real;
}
