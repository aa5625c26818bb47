#include "shim/stack/modules.h"

#include "shim/base/auxiliary.h"
#include "shim/base/library.h"
#include "shim/base/mappings.h"
#include "shim/base/memory.h"
#include "shim/stack/plugin_files.h"
#include "shim/stack/unwind_index.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

/* The linker's names for the bounds of the shim itself. */
extern const char shim_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char shim_end[] __asm__("_end") __attribute__((visibility("hidden")));

/* struct dl_find_object, which headers before glibc 2.35 lack. */
struct found_object {
    uint64_t flags;
    uintptr_t start;
    uintptr_t end;
    const struct link_map *link_map;
    const void *unwind_index;
    uint64_t reserved[7];
};

struct object_search {
    uintptr_t address;
    struct found_object found;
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
uintptr_t modules_loader_start;
size_t modules_loader_size;
static int (*loader_find_object)(uintptr_t address, struct found_object *found);

/* The loader's data is left out. The kernel leaves any gap before that free, and in older releases
 * it is large enough for a library. */
static void measure(const Elf64_Ehdr *header, uintptr_t bias, uintptr_t *start, uintptr_t *end)
{
    const Elf64_Phdr *const segments = elf_segments(header);
    const bool is_loader = (uintptr_t)header == _r_debug.r_ldbase;
    *start = (uintptr_t)header;
    for (uint32_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && !(is_loader && segments[i].p_flags & PF_W))
            *end = bias + segments[i].p_vaddr + segments[i].p_memsz;
}

static struct found_object describe_object(const Elf64_Ehdr *header, uintptr_t bias)
{
    const Elf64_Phdr *const index = elf_find_segment(header, PT_GNU_EH_FRAME);
    struct found_object found = {.unwind_index =
                                     index ? (const void *)(bias + index->p_vaddr) : NULL};
    measure(header, bias, &found.start, &found.end);
    return found;
}

struct module module_of_shim(void)
{
    const struct found_object found =
        describe_object((const Elf64_Ehdr *)shim_start, (uintptr_t)shim_start);
    return (struct module){.start = found.start,
                           .end = found.end,
                           .bias = found.start,
                           .unwind_index = found.unwind_index,
                           .is_shim = true};
}

/* For a loader without _dl_find_object: the object that starts nearest below the address. Another
 * thread may be unloading one, so an entry is trusted only if it is readable and agrees with the
 * object's own headers. The list holds nothing that dlmopen has loaded. */
static bool search_list(uintptr_t address, struct found_object *found)
{
    const struct link_map *nearest = NULL;
    const struct link_map *previous = NULL;
    bool is_stable = true;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        if (!is_stable &&
            (!system_is_readable((uintptr_t)object, sizeof *object) || object->l_prev != previous))
            break;
        if (object->l_addr <= address && (!nearest || object->l_addr > nearest->l_addr))
            nearest = object;
        is_stable &= object != last_initial;
        previous = object;
    }
    const Elf64_Ehdr *const header = nearest ? module_header(nearest) : NULL;
    if (!header)
        return false;
    *found = describe_object(header, nearest->l_addr);
    found->link_map = nearest;
    return address >= found->start && address < found->end;
}

static void find_object(void *argument)
{
    struct object_search *const search = argument;
    search->success = loader_find_object ? loader_find_object(search->address, &search->found) == 0
                                         : search_list(search->address, &search->found);
}

/* Before glibc 2.34, threads and dlopen had libraries of their own, and libpthread its own copies
 * of functions such as read. */
const struct link_map *modules_next_libc_part(const struct link_map *part)
{
    static const char *const prefixes[] = {"libc.so", "libpthread.so", "libdl.so"};
    if (!_r_debug.r_ldbase) /* a static or musl program, whose libc the shim must not call */
        return NULL;
    for (part = part ? part->l_next : _r_debug.r_map; part; part = part->l_next)
        for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
            if (string_after(path_last_part(part->l_name), prefixes[i]))
                return part;
    return NULL;
}

uintptr_t modules_find_in_libc(const char *symbol)
{
    uintptr_t address = 0;
    for (const struct link_map *part = NULL; !address && (part = modules_next_libc_part(part));) {
        const struct elf_object elf = module_object(part);
        address = elf_find_address(&elf, symbol);
    }
    return address;
}

/* An object that can be loaded anywhere starts at its bias. Any other is the executable. */
static uintptr_t start_of(const struct link_map *link_map)
{
    return link_map->l_addr ? link_map->l_addr : auxiliary_value(AT_PHDR) & -memory_page_size;
}

/* Linkers put the dynamic section after the code and the constants. */
size_t modules_rough_size(void)
{
    size_t size = 0;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        size += object->l_ld ? (uintptr_t)object->l_ld - start_of(object) : 0;
    return size;
}

void modules_start(void)
{
    loader_find_object = (__typeof__(loader_find_object))modules_find_in_libc("_dl_find_object");
    for (last_initial = _r_debug.r_map; last_initial->l_next;)
        last_initial = last_initial->l_next;
    uintptr_t end = 0;
    if (_r_debug.r_ldbase)
        measure((const Elf64_Ehdr *)_r_debug.r_ldbase, _r_debug.r_ldbase, &modules_loader_start,
                &end);
    modules_loader_size = end - modules_loader_start;
}

void modules_forget_all(void)
{
    modules = NULL;
    plugin_count = 0;
    modules_generation++;
}

bool address_is_in_shim(uintptr_t address)
{
    return address >= (uintptr_t)shim_start && address < (uintptr_t)shim_end;
}

const Elf64_Ehdr *module_header(const struct link_map *link_map)
{
    const uintptr_t address = start_of(link_map);
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)address;
    /* Tools that rewrite binaries move the program headers far from the start. */
    if (!system_is_readable(address, sizeof *header) || !elf_header_is_valid(header, SIZE_MAX) ||
        !system_is_readable((uintptr_t)elf_segments(header), header->e_phnum * sizeof(Elf64_Phdr)))
        return NULL;
    const Elf64_Phdr *const dynamic = elf_find_segment(header, PT_DYNAMIC);
    const uintptr_t expected = dynamic ? link_map->l_addr + dynamic->p_vaddr : 0;
    return expected == (uintptr_t)link_map->l_ld ? header : NULL;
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
    if (link_map == _r_debug.r_map && name[0] != '/' && auxiliary_value(AT_BASE)) {
        char path[PATH_MAX];
        const int64_t length =
            SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, sizeof path);
        search.path = length > 0 ? memory_keep_string(path, (size_t)length) : NULL;
    } else if (name[0] != '/' && !address_is_in_vdso(link_map->l_addr)) {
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
    static const char *const prefixes[] = {
        "libc.so",      "ld-linux", "libstdc++.so",  "libc++.so", "libgcc_s.",
        "libc++abi.so", "libstd-",  "libpthread.so", "libdl.so",  "ld-musl"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
        if (string_after(path_last_part(path), prefixes[i]))
            return true;
    return false;
}

/* A forked child writes it again, and would take a page fault in each module to read it. */
static struct span keep_build_id(const Elf64_Ehdr *header, uintptr_t bias)
{
    const struct span id = elf_build_id(header, bias);
    const char *const copy = memory_keep_string(id.data, id.length);
    return (struct span){copy ? copy : id.data, id.length};
}

static struct module *add_module(const struct found_object *found)
{
    const struct link_map *const link_map = found->link_map;
    struct module *const module = memory_keep(sizeof *module);
    if (!module)
        return NULL;
    *module = (struct module){
        .next = modules,
        .link_map = link_map,
        .start = found->start,
        .end = found->end,
        .bias = link_map->l_addr,
        .unwind_index = found->unwind_index,
        .path = module_path(link_map),
        .build_id = span_of(""),
        .plugin = !is_initial(link_map),
        .is_shim = address_is_in_shim((uintptr_t)link_map->l_ld),
    };
    module->runtime = is_runtime(module->path);
    const Elf64_Ehdr *const header = module_header(link_map);
    if (header) {
        measure(header, module->bias, &module->start, &module->end);
        module->build_id = keep_build_id(header, module->bias);
        if (module->plugin)
            module->file_id = plugin_files_note(&module->path, header, module->bias);
    }
    if (!link_map->l_ld && !module->unwind_index) {
        static const struct unwind_index *built; /* a forked child may list the module again */
        built = built ? built : unwind_index_build(module->path, module->start, module->end);
        module->unwind_index = built;
    }
    plugin_count += module->plugin;
    modules = module;
    return module;
}

struct module *module_known_at(uintptr_t address)
{
    for (struct module *module = modules; module; module = module->next)
        if (address >= module->start && address < module->end)
            return module;
    return NULL;
}

struct module *module_at(uintptr_t address)
{
    struct module *const known = module_known_at(address);
    if (known)
        return known;
    struct object_search search = {.address = address};
    library_call(find_object, &search);
    if (!search.success)
        return NULL;
    for (struct module *module = modules; module; module = module->next)
        if (module->link_map == search.found.link_map)
            return module;
    return add_module(&search.found);
}

uint32_t module_id(struct module *module)
{
    if (!module)
        return 0;
    if (!trace_id_is_current(module->id))
        module->id =
            DEFINE_ID(TRACE_MODULE, NUMBER(module->bias), TEXT(module->path),
                      BYTES(module->build_id), NUMBER(module->plugin), NUMBER(module->file_id));
    return module->id.number;
}

static uintptr_t address_within(const struct link_map *object)
{
    return address_is_in_loader(object->l_addr) ? object->l_addr
           : object->l_ld                       ? (uintptr_t)object->l_ld
                                                : auxiliary_value(AT_ENTRY);
}

void modules_define_initial(void)
{
    lock_take(&definitions_lock);
    for (const struct link_map *object = _r_debug.r_map; object;
         object = object == last_initial ? NULL : object->l_next)
        if (!address_is_in_shim((uintptr_t)object->l_ld) && !address_is_in_vdso(object->l_addr))
            module_id(module_at(address_within(object)));
    lock_release(&definitions_lock);
}

static bool loader_has_dropped(const struct module *module)
{
    struct object_search search = {.address = module->start};
    library_call(find_object, &search);
    return !search.success || search.found.link_map != module->link_map;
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
