#include "shim/launch/launcher.h"

#include "shim/base/auxiliary.h"
#include "shim/common/executable.h"
#include "shim/common/settings.h"
#include "shim/defuse/addresses.h"
#include "shim/defuse/cpu_model.h"
#include "shim/defuse/random.h"
#include "shim/launch/entry.h"
#include "shim/launch/environment.h"
#include "shim/stack/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#if defined(__x86_64__)
static const uint32_t rseq_signature = 0x53053053;
#else
static const uint32_t rseq_signature = 0xd428bc00;
#endif

enum { RSEQ_AREA_SIZE = 32, RSEQ_UNREGISTER = 1 };

static bool open_file(const char *path, struct elf_file *file, struct text *problem)
{
    const int64_t descriptor = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0 && segments_read(descriptor, file)) {
        struct text name = {file->path, sizeof file->path, strlen(file->path), false};
        text_append(&name, name.length ? "" : path); /* without /proc */
        return true;
    }
    SYSTEM_CALL(SYS_close, descriptor);
    text_format(problem, "%s cannot be read: %s", path,
                descriptor < 0 ? system_error_text(descriptor) : "it is not a whole ELF file");
    return false;
}

static void close_files(const struct launch *launch)
{
    SYSTEM_CALL(SYS_close, launch->program.descriptor);
    SYSTEM_CALL(SYS_close, launch->loader.descriptor);
}

bool launcher_open(struct launch *launch, struct text *problem)
{
    char loader_path[LOADER_PATH_SIZE] = "";
    struct elf_file shim = {.descriptor = -1};
    if (!launch->arguments || !launch->environment) {
        text_append(problem, "there is no memory, or no /proc");
        return false;
    }
    launch->loader = shim;
    if (!open_file(launch->file, &launch->program, problem))
        return false;
    executable_read_loader(launch->program.descriptor, &launch->program.header, loader_path);
    const bool opened = (!*loader_path || open_file(loader_path, &launch->loader, problem)) &&
                        (!launch->handover || open_file(environment_shim_path(), &shim, problem));
    launch->shim_descriptor = shim.descriptor;
    if (!opened)
        close_files(launch);
    return opened;
}

/* A thread can have one rseq area, and the new loader wants its own. */
static void unregister_rseq(void)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        const struct elf_object elf = module_object(object);
        const ptrdiff_t *const offset = (const ptrdiff_t *)elf_find_address(&elf, "__rseq_offset");
        if (offset)
            SYSTEM_CALL(SYS_rseq, (char *)__builtin_thread_pointer() + *offset, RSEQ_AREA_SIZE,
                        RSEQ_UNREGISTER, rseq_signature);
    }
}

/* The first loader and its libraries stay where they are, unused. */
static void unmap_executable(void)
{
    const Elf64_Phdr *const segments = (const Elf64_Phdr *)auxiliary_value(AT_PHDR);
    const uintptr_t bias = _r_debug.r_map->l_addr;
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (const Elf64_Phdr *each = segments; each < segments + auxiliary_value(AT_PHNUM); each++) {
        if (each->p_type != PT_LOAD)
            continue;
        start = each->p_vaddr < start ? each->p_vaddr & -memory_page_size : start;
        end = each->p_vaddr + each->p_memsz;
    }
    SYSTEM_CALL(SYS_munmap, bias + start, end - start);
}

static uint64_t auxiliary_for(const struct launch *launch, const Elf64_auxv_t *entry)
{
    const struct elf_file *const program = &launch->program;
    switch (entry->a_type) {
    case AT_PHDR:
        return program->bias + program->program_headers;
    case AT_PHNUM:
        return program->header.e_phnum;
    case AT_ENTRY:
        return program->bias + program->header.e_entry;
    case AT_BASE:
        return launch->loader.bias;
    default:
        return entry->a_un.a_val;
    }
}

/* The kernel's order is kept, since libc searches the vector. */
static void gather_auxiliary(const struct launch *launch, Elf64_auxv_t *vector)
{
    size_t count = 0;
    if (settings.defuse & DEFUSE_CPU)
        count = cpu_model_add_auxiliary(vector);
    for (const Elf64_auxv_t *entry = auxiliary_vector();
         entry->a_type != AT_NULL && count + 1 < MOST_AUXILIARY_ENTRIES; entry++)
        if (!(settings.defuse & DEFUSE_CPU) || cpu_model_keeps_auxiliary(entry->a_type))
            vector[count++] = (Elf64_auxv_t){entry->a_type, {auxiliary_for(launch, entry)}};
}

/* The loader keeps the name that it preloaded by, and the program's count would depend on its
 * length. So the shim is named by a descriptor, padded with slashes. */
static bool name_shim(const struct launch *launch, char *passing[2])
{
    enum { ROOM = 64, NUMBER_WIDTH = 8 };
    const char *others = environment_find(launch->environment, "LD_PRELOAD");
    others = others ? others : "";
    if (!(passing[0] = memory_keep(ROOM)) || !(passing[1] = memory_keep(ROOM + strlen(others))))
        return false;
    struct text text = text_in(passing[0], ROOM);
    text_format(&text, HANDOVER_VARIABLE "=%lu", (uintptr_t)launch);
    text = text_in(passing[1], ROOM + strlen(others));
    text_append(&text, "LD_PRELOAD=/proc/self/fd");
    for (int64_t width = 0, rest = launch->shim_descriptor; width < NUMBER_WIDTH; width++)
        text_append(&text, (rest /= 10) ? "" : "/");
    text_format(&text, "%ld:%s", launch->shim_descriptor, others);
    return true;
}

int64_t launcher_load(struct launch *launch)
{
    struct elf_file *const program = &launch->program;
    struct elf_file *const loader = &launch->loader;
    if (launch->handover) {
        unregister_rseq();
        unmap_executable();
    }
    int64_t result = segments_map(program, addresses_of_program());
    if (result == 0 && loader->descriptor >= 0)
        result = segments_map(loader, addresses_of_loader());
    close_files(launch);
    if (result < 0)
        return result;
    struct stack_contents contents = {
        .path = launch->path,
        .arguments = launch->arguments,
        .environment = launch->environment,
        .executable = program->executable_stack,
        .program_start = program->bias + program->start,
        .program_end = program->bias + program->end,
    };
    /* The new loader takes its guards from these bytes, and they end up all over the stack. */
    random_start(0);
    gather_auxiliary(launch, contents.auxiliary);
    if (launch->handover && !name_shim(launch, contents.passing))
        return -ENOMEM;
    launch->stack = initial_stack_build(&contents, addresses_of_stack());
    return launch->stack.pointer ? 0 : -ENOMEM;
}

void launcher_enter(const struct launch *launch)
{
    const struct elf_file *const first =
        launch->loader.descriptor >= 0 ? &launch->loader : &launch->program;
    entry_jump(first->bias + first->header.e_entry, launch->stack.pointer);
}

/* The passing entries point outside the stack, which those of a real exec never do. */
void *launcher_take_over(char **environment)
{
    for (; *environment; environment++) {
        const char *const digits = string_after(*environment, HANDOVER_VARIABLE "=");
        uint64_t address = 0;
        if (!digits || (uintptr_t)*environment > (uintptr_t)environment ||
            !span_to_number(span_of(digits), &address))
            continue;
        const struct launch *const launch = (const struct launch *)address;
        initial_stack_drop_passing(environment);
        SYSTEM_CALL(SYS_close, launch->shim_descriptor);
        return launch->handover;
    }
    return NULL;
}
