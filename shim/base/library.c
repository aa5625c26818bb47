#include "shim/base/library.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

/* Packed relative relocations; older headers lack these. */
enum { TAG_PACKED_SIZE = 35, TAG_PACKED = 36, PACKED_BITS = 63 };

#if defined(__x86_64__)
enum relocation {
    RELOCATION_RELATIVE = R_X86_64_RELATIVE,
    RELOCATION_ABSOLUTE = R_X86_64_64,
    RELOCATION_DATA = R_X86_64_GLOB_DAT,
    RELOCATION_FUNCTION = R_X86_64_JUMP_SLOT,
};
#define MULTIARCH "x86_64-linux-gnu/"
#else
enum relocation {
    RELOCATION_RELATIVE = R_AARCH64_RELATIVE,
    RELOCATION_ABSOLUTE = R_AARCH64_ABS64,
    RELOCATION_DATA = R_AARCH64_GLOB_DAT,
    RELOCATION_FUNCTION = R_AARCH64_JUMP_SLOT,
};
#define MULTIARCH "aarch64-linux-gnu/"
#endif

static int64_t unavailable(void)
{
    return -1;
}

static void *allocate_array(size_t count, size_t size)
{
    return memory_keep(count * size);
}

static int *private_errno(void)
{
    static int number;
    return &number;
}

static const struct library_import common_imports[] = {
    LIBRARY_IMPORT("memcpy", memcpy),
    LIBRARY_IMPORT("__memcpy_chk", memcpy),
    LIBRARY_IMPORT("memmove", memmove),
    LIBRARY_IMPORT("__memmove_chk", memmove),
    LIBRARY_IMPORT("memset", memset),
    LIBRARY_IMPORT("__memset_chk", memset),
    LIBRARY_IMPORT("memcmp", memcmp),
    LIBRARY_IMPORT("memchr", memchr),
    LIBRARY_IMPORT("strlen", strlen),
    LIBRARY_IMPORT("strcmp", strcmp),
    LIBRARY_IMPORT("strncmp", strncmp),
    LIBRARY_IMPORT("strchr", strchr),
    LIBRARY_IMPORT("strrchr", strrchr),
    LIBRARY_IMPORT("malloc", memory_keep),
    LIBRARY_IMPORT("calloc", allocate_array),
    LIBRARY_IMPORT("__errno_location", private_errno),
    {NULL, NULL},
};

static uintptr_t find_import(const struct library_import *imports, const char *name)
{
    for (; imports && imports->name; imports++)
        if (strcmp(imports->name, name) == 0)
            return (uintptr_t)imports->function;
    return 0;
}

static uintptr_t resolve(const struct elf_object *library, size_t index,
                         const struct library_import *imports)
{
    const Elf64_Sym *const symbol =
        (const Elf64_Sym *)elf_dynamic_address(library, DT_SYMTAB) + index;
    if (symbol->st_shndx != SHN_UNDEF)
        return library->bias + symbol->st_value;
    const char *const name =
        (const char *)elf_dynamic_address(library, DT_STRTAB) + symbol->st_name;
    uintptr_t address = find_import(imports, name);
    if (!address)
        address = find_import(common_imports, name);
    return address || ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? address : (uintptr_t)unavailable;
}

static void relocate(const struct elf_object *library, int64_t table_tag, int64_t size_tag,
                     const struct library_import *imports)
{
    const Elf64_Rela *const table = elf_dynamic_address(library, table_tag);
    const size_t count = elf_dynamic_value(library, size_tag) / sizeof *table;
    for (const Elf64_Rela *entry = table; entry < table + count; entry++) {
        uintptr_t *const place = (uintptr_t *)(library->bias + entry->r_offset);
        const uint64_t type = ELF64_R_TYPE(entry->r_info);
        if (type == RELOCATION_RELATIVE)
            *place = library->bias + (uintptr_t)entry->r_addend;
        else if (type == RELOCATION_ABSOLUTE || type == RELOCATION_DATA ||
                 type == RELOCATION_FUNCTION)
            *place =
                resolve(library, ELF64_R_SYM(entry->r_info), imports) + (uintptr_t)entry->r_addend;
    }
}

/* An even entry is the address of a word to adjust; an odd one is a bitmap of the next words. */
static void relocate_packed(const struct elf_object *library)
{
    const uint64_t *const table = elf_dynamic_address(library, TAG_PACKED);
    const size_t count = elf_dynamic_value(library, TAG_PACKED_SIZE) / sizeof *table;
    uintptr_t *next = (uintptr_t *)library->bias;
    for (const uint64_t *entry = table; entry < table + count; entry++) {
        if (!(*entry & 1)) {
            next = (uintptr_t *)(library->bias + *entry);
            *next++ += library->bias;
            continue;
        }
        for (uint32_t bit = 0; bit < PACKED_BITS; bit++)
            if (*entry >> (bit + 1) & 1)
                next[bit] += library->bias;
        next += PACKED_BITS;
    }
}

/* Writable segments are read into anonymous pages, which also provide their zeroed tails. */
static int64_t map_segment(uintptr_t bias, const Elf64_Phdr *segment, int64_t file)
{
    const size_t lead = segment->p_vaddr % memory_page_size;
    const uintptr_t start = bias + segment->p_vaddr - lead;
    const int32_t protection = elf_segment_protection(segment);
    if (!(protection & PROT_WRITE))
        return SYSTEM_CALL(SYS_mmap, start, lead + segment->p_memsz, protection,
                           MAP_PRIVATE | MAP_FIXED, file, segment->p_offset - lead);
    const int64_t result = SYSTEM_CALL(SYS_mprotect, start, lead + segment->p_memsz, protection);
    return result < 0
               ? result
               : SYSTEM_CALL(SYS_pread64, file, start + lead, segment->p_filesz, segment->p_offset);
}

static int32_t map_library(struct elf_object *library, int64_t file)
{
    uint64_t start_of_file[256] = {0};
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)start_of_file;
    const int64_t got = SYSTEM_CALL(SYS_pread64, file, start_of_file, sizeof start_of_file, 0);
    if (got < 0 || !elf_header_is_valid(header, (size_t)got) ||
        !elf_find_segment(header, PT_DYNAMIC))
        return -ENOEXEC;
    const Elf64_Phdr *const segments = elf_segments(header);
    size_t size = 0;
    for (uint32_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            size = segments[i].p_vaddr + segments[i].p_memsz;
    const uintptr_t bias = (uintptr_t)memory_map(size, PROT_NONE);
    if (!bias)
        return -ENOMEM;
    for (uint32_t i = 0; i < header->e_phnum; i++) {
        const int64_t result =
            segments[i].p_type == PT_LOAD ? map_segment(bias, &segments[i], file) : 0;
        if (system_failed(result))
            return (int32_t)result;
    }
    library->bias = bias;
    library->dynamic = (const Elf64_Dyn *)(bias + elf_find_segment(header, PT_DYNAMIC)->p_vaddr);
    return 0;
}

static int64_t open_library(const char *file_name)
{
    static const char *const folders[] = {
        LIBRARY_FOLDER, "/usr/lib/" MULTIARCH, "/lib/" MULTIARCH, "/usr/lib64/", "/usr/lib/",
        "/lib/",        "/usr/local/lib/",
    };
    int64_t file = -ENOENT;
    for (size_t i = 0; i < ARRAY_LENGTH(folders) && file == -ENOENT; i++) {
        char path[512];
        struct text text = text_in(path, sizeof path);
        text_format(&text, "%s%s", folders[i], file_name);
        if (path[0] == '/')
            file = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    }
    return file;
}

int32_t library_load(struct elf_object *library, const char *file_name,
                     const struct library_import *imports)
{
    const int64_t file = open_library(file_name);
    if (file < 0)
        return (int32_t)file;
    const int32_t result = map_library(library, file);
    SYSTEM_CALL(SYS_close, file);
    if (result < 0)
        return result;
    relocate_packed(library);
    relocate(library, DT_RELA, DT_RELASZ, imports);
    relocate(library, DT_JMPREL, DT_PLTRELSZ, imports);
    return 0;
}
