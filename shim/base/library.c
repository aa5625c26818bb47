#include "shim/base/library.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

/* Packed relative relocations; older headers lack these. */
enum { TAG_PACKED_SIZE = 35, TAG_PACKED = 36, PACKED_BITS = 63 };
/* Another packing, which lld offers on any system. */
enum { TAG_ANDROID_FIRST = 0x6000000f, TAG_ANDROID_LAST = 0x60000012 };

#if defined(__x86_64__)
#define MULTIARCH "x86_64-linux-gnu/"
#define OWN_MACHINE EM_X86_64
#else
#define MULTIARCH "aarch64-linux-gnu/"
#define OWN_MACHINE EM_AARCH64
#endif

enum relocation_kind { UNKNOWN, NOTHING, RELATIVE, SYMBOL, SYMBOL_PLUS_ADDEND, THREAD_LOCAL };

static enum relocation_kind kind_of(uint64_t type)
{
    switch (type) {
#if defined(__x86_64__)
    case R_X86_64_NONE:
        return NOTHING;
    case R_X86_64_RELATIVE:
        return RELATIVE;
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT: /* `ld -z mark-plt` keeps the offset of the PLT entry in its addend */
        return SYMBOL;
    case R_X86_64_64:
        return SYMBOL_PLUS_ADDEND;
    case R_X86_64_DTPMOD64:
    case R_X86_64_DTPOFF64:
    case R_X86_64_TPOFF64:
    case R_X86_64_TLSDESC:
        return THREAD_LOCAL;
#else
    case R_AARCH64_NONE:
        return NOTHING;
    case R_AARCH64_RELATIVE:
        return RELATIVE;
    case R_AARCH64_GLOB_DAT:
    case R_AARCH64_JUMP_SLOT:
    case R_AARCH64_ABS64:
        return SYMBOL_PLUS_ADDEND;
    case R_AARCH64_TLS_DTPMOD:
    case R_AARCH64_TLS_DTPREL:
    case R_AARCH64_TLS_TPREL:
    case R_AARCH64_TLSDESC:
        return THREAD_LOCAL;
#endif
    default:
        return UNKNOWN;
    }
}

/* These are called only once a library has gone wrong. */
static const char common_failing_imports[] = "abort __assert_fail __stack_chk_fail";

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

static bool is_among(const char *name, const char *patterns)
{
    struct span rest = span_of(patterns ? patterns : "");
    for (struct span pattern; span_next_item(&rest, " ", &pattern);)
        if (span_glob_matches(pattern, name))
            return true;
    return false;
}

static uintptr_t resolve(const struct elf_object *library, size_t index,
                         const struct library_needs *needs, struct text *problem)
{
    const Elf64_Sym *const symbol =
        (const Elf64_Sym *)elf_dynamic_address(library, DT_SYMTAB) + index;
    const char *const name =
        (const char *)elf_dynamic_address(library, DT_STRTAB) + symbol->st_name;
    if (symbol->st_shndx != SHN_UNDEF) {
        if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
            text_format(problem, "it has the indirect function %s", name);
        return (symbol->st_shndx == SHN_ABS ? 0 : library->bias) + symbol->st_value;
    }
    uintptr_t address = find_import(needs->imports, name);
    if (!address)
        address = find_import(common_imports, name);
    if (address || ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
        return address;
    if (!is_among(name, needs->failing_imports) && !is_among(name, common_failing_imports))
        text_format(problem, "it imports %s, which detshim does not supply", name);
    return (uintptr_t)unavailable;
}

static void relocate(const struct elf_object *library, int64_t table_tag, int64_t size_tag,
                     const struct library_needs *needs, struct text *problem)
{
    const Elf64_Rela *const table = elf_dynamic_address(library, table_tag);
    const size_t count = elf_dynamic_value(library, size_tag) / sizeof *table;
    for (const Elf64_Rela *entry = table; entry < table + count && !problem->length; entry++) {
        uintptr_t *const place = (uintptr_t *)(library->bias + entry->r_offset);
        const uint64_t type = ELF64_R_TYPE(entry->r_info);
        const enum relocation_kind kind = kind_of(type);
        if (kind == RELATIVE)
            *place = library->bias + (uintptr_t)entry->r_addend;
        else if (kind == SYMBOL || kind == SYMBOL_PLUS_ADDEND)
            *place = resolve(library, ELF64_R_SYM(entry->r_info), needs, problem) +
                     (kind == SYMBOL ? 0 : (uintptr_t)entry->r_addend);
        else if (kind == THREAD_LOCAL && !needs->has_unused_tls)
            text_append(problem, "it has thread-local variables");
        else if (kind == UNKNOWN)
            text_format(problem, "it has a relocation of the unknown type %lu", type);
    }
}

/* Relocations that are not in the three tables read here, or that lie in code. */
static bool has_other_relocations(const struct elf_object *library)
{
    for (const Elf64_Dyn *entry = library->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_REL || entry->d_tag == DT_TEXTREL ||
            (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL) ||
            (entry->d_tag == DT_PLTREL && entry->d_un.d_val != DT_RELA) ||
            (entry->d_tag >= TAG_ANDROID_FIRST && entry->d_tag <= TAG_ANDROID_LAST))
            return true;
    return false;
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

/* Segments that are never written, and lie in memory as they do in the file, take one mapping. */
static bool can_join(const Elf64_Phdr *segment, const Elf64_Phdr *next)
{
    return next->p_type == PT_LOAD && !((segment->p_flags | next->p_flags) & PF_W) &&
           segment->p_vaddr - segment->p_offset == next->p_vaddr - next->p_offset;
}

static int64_t map_segments(struct library *library, const Elf64_Ehdr *header, int64_t file)
{
    const Elf64_Phdr *const end = elf_segments(header) + header->e_phnum;
    for (const Elf64_Phdr *first = elf_segments(header), *last; first < end; first = last + 1) {
        int32_t protection = elf_segment_protection(last = first);
        if (first->p_type != PT_LOAD)
            continue;
        while (last + 1 < end && can_join(last, last + 1))
            protection |= elf_segment_protection(++last);
        const size_t lead = first->p_vaddr % memory_page_size;
        const uintptr_t start = library->object.bias + first->p_vaddr - lead;
        const uintptr_t stop = library->object.bias + last->p_vaddr + last->p_filesz;
        const int64_t result =
            stop == start ? 0
                          : SYSTEM_CALL(SYS_mmap, start, stop - start, protection,
                                        MAP_PRIVATE | MAP_FIXED, file, first->p_offset - lead);
        if (system_failed(result))
            return result;
        if (last->p_memsz == last->p_filesz)
            continue;
        if (library->zeroed_data || !(protection & PROT_WRITE))
            return -ENOEXEC;
        library->zeroed_data = stop;
    }
    return 0;
}

/* A page past the end of the file could be mapped, but not touched. */
static int64_t map_file(struct library *library, int64_t file)
{
    uint64_t start_of_file[256] = {0};
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)start_of_file;
    const int64_t got = SYSTEM_CALL(SYS_pread64, file, start_of_file, sizeof start_of_file, 0);
    if (got < 0 || !elf_header_is_valid(header, (size_t)got) || header->e_machine != OWN_MACHINE ||
        !elf_find_segment(header, PT_DYNAMIC))
        return -ENOEXEC;
    const uint64_t file_size = (uint64_t)SYSTEM_CALL(SYS_lseek, file, 0, SEEK_END);
    size_t size = 0;
    for (uint32_t i = 0; i < header->e_phnum; i++) {
        const Elf64_Phdr *const segment = &elf_segments(header)[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset + segment->p_filesz > file_size)
            return -ENOEXEC;
        size = segment->p_vaddr + segment->p_memsz;
    }
    const uintptr_t bias = (uintptr_t)memory_map(size, PROT_READ | PROT_WRITE);
    if (!bias)
        return -ENOMEM;
    library->object = (struct elf_object){
        bias, (const Elf64_Dyn *)(bias + elf_find_segment(header, PT_DYNAMIC)->p_vaddr)};
    return map_segments(library, header, file);
}

static int64_t open_library(const char *file_name)
{
    static const char *const folders[] = {
        LIBRARY_FOLDER, "/usr/lib/" MULTIARCH, "/lib/" MULTIARCH,   "/usr/lib64/", "/usr/lib/",
        "/lib/",        "/usr/local/lib/",     "/usr/local/lib64/",
    };
    if (strchr(file_name, '/'))
        return SYSTEM_CALL(SYS_openat, AT_FDCWD, file_name, O_RDONLY | O_CLOEXEC);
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

void library_relocate(const struct elf_object *library, const struct library_needs *needs,
                      struct text *problem)
{
    relocate_packed(library);
    relocate(library, DT_RELA, DT_RELASZ, needs, problem);
    relocate(library, DT_JMPREL, DT_PLTRELSZ, needs, problem);
}

static const char *refusal(const struct library *library, const char *reason, const char *remedy)
{
    static char message[256];
    struct text text = text_in(message, sizeof message);
    text_format(&text, "%s cannot be loaded: %s; install %s", library->file_name, reason, remedy);
    return message;
}

const char *library_map(struct library *library, const char *file_name)
{
    *library = (struct library){.file_name = file_name};
    const int64_t file = open_library(file_name);
    if (file < 0)
        return refusal(library, system_error_text(file), "it");
    const int64_t result = map_file(library, file);
    SYSTEM_CALL(SYS_close, file);
    return result < 0 ? refusal(library, system_error_text(result), "another build of it") : NULL;
}

const char *library_link(const struct library *library, const struct library_needs *needs)
{
    char buffer[160];
    struct text problem = text_in(buffer, sizeof buffer);
    if (library->zeroed_data)
        memset((void *)library->zeroed_data, 0, -library->zeroed_data % memory_page_size);
    if (has_other_relocations(&library->object))
        text_append(&problem, "it has relocations in its code, or in a table of an unknown kind");
    else
        library_relocate(&library->object, needs, &problem);
    return problem.length ? refusal(library, buffer, "another build of it") : NULL;
}

const char *library_load(struct elf_object *object, const char *file_name,
                         const struct library_needs *needs)
{
    struct library library;
    const char *const problem = library_map(&library, file_name);
    *object = library.object;
    return problem ? problem : library_link(&library, needs);
}
