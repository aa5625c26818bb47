#include "shim/divert/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct mapped_file {
    const uint8_t *bytes;
    size_t size;
};

struct visit {
    const struct link_map *object;
    bool (*wanted)(const char *symbol);
    symbol_visitor *visitor;
    void *argument;
};

static struct mapped_file map_file(const char *path)
{
    struct stat status = {0};
    struct mapped_file file = {0};
    const int64_t descriptor = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file;
    SYSTEM_CALL(SYS_fstat, descriptor, &status);
    void *const place = memory_place((size_t)status.st_size);
    if (!system_failed(SYSTEM_CALL(SYS_mmap, place, status.st_size, PROT_READ,
                                   MAP_PRIVATE | MAP_FIXED_NOREPLACE, descriptor, 0)))
        file = (struct mapped_file){place, (size_t)status.st_size};
    SYSTEM_CALL(SYS_close, descriptor);
    return file;
}

static bool holds(struct mapped_file file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset;
}

static bool is_code(const Elf64_Ehdr *header, const Elf64_Sym *symbol)
{
    for (uint32_t i = 0; i < header->e_phnum; i++) {
        const Elf64_Phdr *const segment = &elf_segments(header)[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            symbol->st_value - segment->p_vaddr < segment->p_memsz &&
            symbol->st_size <= segment->p_vaddr + segment->p_memsz - symbol->st_value)
            return true;
    }
    return false;
}

static void visit_table(struct mapped_file file, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                        const struct visit *visit)
{
    const Elf64_Sym *const symbols = (const Elf64_Sym *)(file.bytes + table->sh_offset);
    const char *const names = (const char *)file.bytes + strings->sh_offset;
    if (!holds(file, table->sh_offset, table->sh_size) || !strings->sh_size ||
        !holds(file, strings->sh_offset, strings->sh_size) || names[strings->sh_size - 1])
        return;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym *const symbol = &symbols[i];
        const struct function function = {visit->object->l_addr + symbol->st_value, symbol->st_size,
                                          visit->object};
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_name < strings->sh_size && visit->wanted(names + symbol->st_name) &&
            is_code((const Elf64_Ehdr *)file.bytes, symbol))
            visit->visitor(names + symbol->st_name, &function, visit->argument);
    }
}

/* Returns whether the file has a table of that type. */
static bool visit_file(const char *path, uint32_t type, const struct visit *visit)
{
    const struct mapped_file file = map_file(path);
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)file.bytes;
    bool found = false;
    if (header && elf_header_is_valid(header, file.size) &&
        holds(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr))) {
        const Elf64_Shdr *const sections = (const Elf64_Shdr *)(file.bytes + header->e_shoff);
        for (uint32_t i = 0; !found && i < header->e_shnum; i++) {
            found = sections[i].sh_type == type && sections[i].sh_link < header->e_shnum;
            if (found)
                visit_table(file, &sections[i], &sections[sections[i].sh_link], visit);
        }
    }
    if (header)
        SYSTEM_CALL(SYS_munmap, file.bytes, file.size);
    return found;
}

static void name_debug_file(struct text *path, const struct link_map *object)
{
    const Elf64_Ehdr *const header = module_header(object);
    const struct span id = header ? elf_build_id(header, object->l_addr) : span_of("");
    text_append(path, "/usr/lib/debug/.build-id/");
    for (size_t i = 0; i < id.length; i++)
        text_format(path, "%02x%s", (uint8_t)id.data[i], i ? "" : "/");
    text_append(path, ".debug");
}

void symbols_visit(const struct link_map *object, bool (*wanted)(const char *symbol),
                   symbol_visitor *visitor, void *argument)
{
    const struct visit visit = {object, wanted, visitor, argument};
    const char *const path = module_path(object);
    char debug_path[256];
    struct text text = text_in(debug_path, sizeof debug_path);
    name_debug_file(&text, object);
    if (path[0] == '/' && !visit_file(path, SHT_SYMTAB, &visit) &&
        !visit_file(debug_path, SHT_SYMTAB, &visit))
        visit_file(path, SHT_DYNSYM, &visit);
}
