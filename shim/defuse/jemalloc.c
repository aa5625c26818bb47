#include "shim/defuse/jemalloc.h"

#include "shim/base/memory.h"
#include "shim/common/settings.h"
#include "shim/stack/modules.h"

#include <string.h>

/* A jemalloc that is linked in may export nothing, but little else imports all of these. */
static bool may_hold_jemalloc(const struct link_map *object)
{
    const struct elf_object elf = module_object(object);
    return elf_imports(&elf, "sbrk") && elf_imports(&elf, "madvise") &&
           elf_imports(&elf, "pthread_mutex_trylock");
}

static bool holds_option(const char *bytes, size_t size)
{
    static const char name[] = JEMALLOC_CACHE_OPTION_NAME;
    for (size_t at = 0; at + sizeof name <= size; at++)
        if (bytes[at] == name[0] && memcmp(bytes + at, name, sizeof name) == 0)
            return true;
    return false;
}

/* Linkers put string constants in the segment that has the index of the unwind tables. */
static bool knows_option(const struct link_map *object)
{
    const Elf64_Ehdr *const header = may_hold_jemalloc(object) ? module_header(object) : NULL;
    const Elf64_Phdr *const index = header ? elf_find_segment(header, PT_GNU_EH_FRAME) : NULL;
    for (uint32_t i = 0; index && i < header->e_phnum; i++) {
        const Elf64_Phdr *const segment = &elf_segments(header)[i];
        if (segment->p_type == PT_LOAD && index->p_vaddr - segment->p_vaddr < segment->p_filesz)
            return holds_option((const char *)(object->l_addr + segment->p_vaddr),
                                segment->p_filesz);
    }
    return false;
}

static void add_option(char **entry, const char *prefix)
{
    const char *const value = string_after(*entry, prefix);
    if (!value || !string_after(value, JEMALLOC_OPTIONS))
        return;
    const size_t size = strlen(*entry) + sizeof JEMALLOC_CACHE_OPTION;
    char *const longer = memory_keep(size);
    if (!longer)
        return;
    struct text text = text_in(longer, size);
    text_format(&text, "%s" JEMALLOC_CACHE_OPTION "%s", prefix, value);
    *entry = longer;
}

void jemalloc_start(char **environment)
{
    const struct link_map *object = settings.defuse & DEFUSE_PURGE ? _r_debug.r_map : NULL;
    while (object && !knows_option(object))
        object = object->l_next;
    for (; object && *environment; environment++) {
        add_option(environment, "MALLOC_CONF=");
        add_option(environment, "_RJEM_MALLOC_CONF=");
    }
}
