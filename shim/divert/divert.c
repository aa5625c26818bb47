#include "shim/divert/divert.h"

#include "shim/base/auxiliary.h"
#include "shim/core/process.h"
#include "shim/hook/hooks.h"
#include "shim/trace/warning.h"

struct function function_exported_by(const struct link_map *object, const char *symbol)
{
    const struct elf_object elf = object ? module_object(object) : (struct elf_object){0};
    const Elf64_Sym *const found = elf_find_symbol(&elf, symbol);
    if (!found || ELF64_ST_TYPE(found->st_info) != STT_FUNC)
        return (struct function){0};
    return (struct function){elf.bias + found->st_value, found->st_size, object};
}

struct function function_in_vdso(const char *symbol)
{
    const struct link_map *vdso = _r_debug.r_map;
    while (vdso && vdso->l_addr != auxiliary_value(AT_SYSINFO_EHDR))
        vdso = vdso->l_next;
    return function_exported_by(vdso, symbol);
}

const char *divert_function(const struct function *function, struct hook *hook,
                            enum hook_entry entry)
{
    hook->entry = (uint8_t)entry;
    return process.backend->divert(function, hook);
}

const char *divert_copy_quietly(const struct function *function, const struct hook *model,
                                enum hook_entry entry, struct hook **copy)
{
    struct hook *const hook = *copy = memory_keep(sizeof *hook);
    if (!hook)
        return "there is no memory";
    *hook = *model;
    hook->real_start = function->object->l_addr;
    hook->real_end = function->object->l_ld ? (uintptr_t)function->object->l_ld : UINTPTR_MAX;
    return divert_function(function, hook, entry);
}

struct hook *divert_with_copy(const struct function *function, const struct hook *model,
                              enum hook_entry entry)
{
    /* One cause, such as a ban on writable code, tends to stop them all. */
    static const char *last_problem;
    struct hook *hook = NULL;
    const char *const problem = divert_copy_quietly(function, model, entry, &hook);
    if (problem && problem != last_problem)
        trace_warn("calls of %s are not seen: %s", model->symbol, problem);
    last_problem = problem ? problem : last_problem;
    return problem ? NULL : hook;
}

void divert_in_libc(const struct hook *model)
{
    for (const struct link_map *part = NULL; (part = modules_next_libc_part(part));) {
        const struct function function = function_exported_by(part, model->symbol);
        if (function.object)
            divert_with_copy(&function, model, model->leave ? HOOK_AROUND : HOOK_BEFORE);
    }
}

void divert_listed_hooks(void)
{
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++)
        if ((*hook)->in_libc && !((*hook)->native_only && process.backend->sees_system_calls))
            divert_in_libc(*hook);
}
