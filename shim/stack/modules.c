#include "shim/stack/modules.h"

#include "shim/base/auxiliary.h"
#include "shim/base/library.h"
#include "shim/base/mappings.h"
#include "shim/base/memory.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

/* The linker's names for the bounds of the shim itself. */
extern const char shim_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char shim_end[] __asm__("_end") __attribute__((visibility("hidden")));

struct object_search {
    uintptr_t address;
    struct dl_find_object found;
    bool success;
};

struct path_search {
    uintptr_t address;
    const char *path;
};

uint32_t modules_generation;

static struct module *modules;
static uint32_t plugin_count;
static const struct link_map *last_initial;
static uintptr_t loader_start;
static size_t loader_size;

static void find_object(void *argument)
{
    struct object_search *const search = argument;
    search->success = _dl_find_object((void *)search->address, &search->found) == 0;
}

static void measure(const Elf64_Ehdr *header, uintptr_t bias, uintptr_t *start, uintptr_t *end)
{
    *start = (uintptr_t)header;
    for (uint32_t i = 0; i < header->e_phnum; i++)
        if (elf_segments(header)[i].p_type == PT_LOAD)
            *end = bias + elf_segments(header)[i].p_vaddr + elf_segments(header)[i].p_memsz;
}

void modules_start(void)
{
    for (last_initial = _r_debug.r_map; last_initial->l_next;)
        last_initial = last_initial->l_next;
    uintptr_t end = 0;
    measure((const Elf64_Ehdr *)_r_debug.r_ldbase, _r_debug.r_ldbase, &loader_start, &end);
    loader_size = end - loader_start;
}

void modules_forget_all(void)
{
    modules = NULL;
    plugin_count = 0;
    modules_generation++;
}

bool address_is_in_loader(uintptr_t address)
{
    return address - loader_start < loader_size;
}

bool address_is_in_shim(uintptr_t address)
{
    return address >= (uintptr_t)shim_start && address < (uintptr_t)shim_end;
}

/* An object that can be loaded anywhere starts at its bias. Any other is the executable. */
const Elf64_Ehdr *module_header(const struct link_map *link_map)
{
    const uintptr_t address =
        link_map->l_addr ? link_map->l_addr : auxiliary_value(AT_PHDR) & -memory_page_size;
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)address;
    /* Tools that rewrite binaries move the program headers far from the start. */
    if (!system_is_readable(address, sizeof *header) || !elf_header_is_valid(header, SIZE_MAX) ||
        !system_is_readable((uintptr_t)elf_segments(header), header->e_phnum * sizeof(Elf64_Phdr)))
        return NULL;
    const Elf64_Phdr *const dynamic = elf_find_segment(header, PT_DYNAMIC);
    return dynamic && link_map->l_addr + dynamic->p_vaddr == (uintptr_t)link_map->l_ld ? header
                                                                                       : NULL;
}

static void match_mapping(const struct mapping *mapping, void *argument)
{
    struct path_search *const search = argument;
    if (search->address >= mapping->start && search->address < mapping->end)
        search->path = memory_keep_string(mapping->path.data, mapping->path.length);
}

/* The loader has no name for the executable, and a relative one may be from another cwd. */
const char *module_path(const struct link_map *link_map)
{
    const char *const name = link_map->l_name;
    struct path_search search = {(uintptr_t)link_map->l_ld, NULL};
    if (link_map == _r_debug.r_map && auxiliary_value(AT_BASE)) {
        char path[PATH_MAX];
        const int64_t length =
            SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, sizeof path);
        search.path = length > 0 ? memory_keep_string(path, (size_t)length) : NULL;
    } else if (name[0] != '/' && link_map->l_addr != auxiliary_value(AT_SYSINFO_EHDR)) {
        mappings_visit(match_mapping, &search);
    }
    if (!search.path)
        search.path = memory_keep_string(name, strlen(name));
    return search.path ? search.path : "";
}

/* Objects that the program starts with are never unloaded, so this part of the list is stable. */
static bool is_initial(const struct link_map *link_map)
{
    const struct link_map *initial = _r_debug.r_map;
    while (initial != link_map && initial != last_initial)
        initial = initial->l_next;
    return initial == link_map;
}

static bool is_runtime(const char *path)
{
    static const char *const prefixes[] = {"libc.so",   "ld-linux",     "libstdc++.so", "libc++.so",
                                           "libgcc_s.", "libc++abi.so", "libstd-"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
        if (string_after(path_last_part(path), prefixes[i]))
            return true;
    return false;
}

static struct module *add_module(const struct dl_find_object *found)
{
    const struct link_map *const link_map = found->dlfo_link_map;
    struct module *const module = memory_keep(sizeof *module);
    if (!module)
        return NULL;
    *module = (struct module){
        .next = modules,
        .link_map = link_map,
        .start = (uintptr_t)found->dlfo_map_start,
        .end = (uintptr_t)found->dlfo_map_end,
        .bias = link_map->l_addr,
        .unwind_index = found->dlfo_eh_frame,
        .path = module_path(link_map),
        .build_id = span_of(""),
        .plugin = !is_initial(link_map),
        .is_shim = address_is_in_shim((uintptr_t)link_map->l_ld),
    };
    module->runtime = is_runtime(module->path);
    const Elf64_Ehdr *const header = module_header(link_map);
    if (header) {
        measure(header, module->bias, &module->start, &module->end);
        module->build_id = elf_build_id(header, module->bias);
    }
    plugin_count += module->plugin;
    modules = module;
    return module;
}

struct module *module_at(uintptr_t address)
{
    for (struct module *module = modules; module; module = module->next)
        if (address >= module->start && address < module->end)
            return module;
    struct object_search search = {.address = address};
    library_call(find_object, &search);
    if (!search.success)
        return NULL;
    for (struct module *module = modules; module; module = module->next)
        if (module->link_map == search.found.dlfo_link_map)
            return module;
    return add_module(&search.found);
}

uint32_t module_id(struct module *module)
{
    if (!module)
        return 0;
    if (!trace_id_is_current(module->id))
        module->id = DEFINE_ID(TRACE_MODULE, NUMBER(module->bias), TEXT(module->path),
                               BYTES(module->build_id), NUMBER(module->plugin));
    return module->id.number;
}

void modules_define_initial(void)
{
    lock_take(&definitions_lock);
    for (const struct link_map *object = _r_debug.r_map; object;
         object = object == last_initial ? NULL : object->l_next)
        if (!address_is_in_shim((uintptr_t)object->l_ld) &&
            object->l_addr != auxiliary_value(AT_SYSINFO_EHDR))
            module_id(module_at((uintptr_t)object->l_ld));
    lock_release(&definitions_lock);
}

static bool loader_has_dropped(const struct module *module)
{
    struct object_search search = {.address = module->start};
    library_call(find_object, &search);
    return !search.success || search.found.dlfo_link_map != module->link_map;
}

/* With an empty range, asks the loader which are gone. */
static void drop_plugins(uintptr_t start, size_t size)
{
    if (!__atomic_load_n(&plugin_count, __ATOMIC_RELAXED))
        return;
    lock_take(&definitions_lock);
    const uint32_t before = plugin_count;
    for (struct module **link = &modules; *link;) {
        struct module *const module = *link;
        module->unloaded =
            module->plugin && (size ? module->start - start < size : loader_has_dropped(module));
        plugin_count -= module->unloaded;
        if (module->unloaded)
            *link = module->next;
        else
            link = &module->next;
    }
    if (plugin_count != before)
        __atomic_add_fetch(&modules_generation, 1, __ATOMIC_RELEASE);
    lock_release(&definitions_lock);
}

void modules_check_for_unloading(void)
{
    drop_plugins(0, 0);
}

void modules_note_unmapping(uintptr_t start, size_t size)
{
    if (size)
        drop_plugins(start, size);
}
