#include "tools/reader/symbols/import_stubs.h"

#include "tools/base/number_map.h"
#include "tools/reader/symbols/elf_bytes.h"

enum { STUB_SIZE = 16, SHORT_STUB_SIZE = 8, JUMP_SIZE = 6, PUSH = 0x68 };

#define JUMP_THROUGH_SLOT "\xff\x25"     /* jmp *distance(%rip) */
#define BRANCH_TARGET "\xf3\x0f\x1e\xfa" /* endbr64 */

struct imports {
    struct number_map by_slot; /* its address to the name that fills it */
    const char **lazy;         /* in the order of .rela.plt; NULL for one with no name */
    size_t lazy_count;
};

static const char *target_of(Elf *elf, const GElf_Shdr *header, const GElf_Rela *relocation,
                             const struct symbol_table *symbols)
{
    const uint64_t type = GELF_R_TYPE(relocation->r_info);
    if (type == R_X86_64_IRELATIVE) {
        const char *const chooser = symbol_table_chooser(symbols, (uint64_t)relocation->r_addend);
        return chooser ? chooser : "(indirect function)";
    }
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
        return NULL;
    Elf_Scn *const table = elf_getscn(elf, header->sh_link);
    GElf_Shdr table_header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &table_header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int32_t)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(elf, table_header.sh_link, symbol.st_name);
}

static struct imports read_imports(Elf *elf, const struct symbol_table *symbols)
{
    struct imports imports = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        const bool lazy = strcmp(section_name(elf, &header), ".rela.plt") == 0;
        Elf_Data *const data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int32_t index = 0; gelf_getrela(data, index, &relocation); index++) {
            const char *const target = target_of(elf, &header, &relocation, symbols);
            if (target && relocation.r_offset)
                number_map_insert(&imports.by_slot, relocation.r_offset)->pointer = (void *)target;
            if (lazy)
                APPEND(imports.lazy, imports.lazy_count, target);
        }
    }
    return imports;
}

/* Linkers differ in what comes before the jump. With branch protection, the half of a stub that
 * runs before binding lies apart and has no such jump, but pushes the number of its import. */
static const char *stub_target(const struct imports *imports, struct span code, uint64_t address)
{
    for (size_t at = 0; at + JUMP_SIZE <= code.length; at++) {
        if (memcmp(code.data + at, JUMP_THROUGH_SLOT, 2) != 0)
            continue;
        const uint64_t slot = bytes_relative(code, at + 2, address + at + JUMP_SIZE);
        const struct number_entry *const entry =
            slot ? number_map_find(&imports->by_slot, slot) : NULL;
        if (entry)
            return entry->pointer;
    }
    const size_t push = sizeof BRANCH_TARGET - 1;
    const uint32_t number = bytes_word(code, push + 1);
    return bytes_number(code, push, 1) == PUSH && memcmp(code.data, BRANCH_TARGET, push) == 0 &&
                   number < imports->lazy_count
               ? imports->lazy[number]
               : NULL;
}

struct address_ranges import_stubs_read(Elf *elf, const struct symbol_table *symbols)
{
    struct address_ranges stubs = {0};
    GElf_Ehdr file_header;
    if (!gelf_getehdr(elf, &file_header) || file_header.e_machine != EM_X86_64)
        return stubs;
    struct imports imports = read_imports(elf, symbols);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *const name = gelf_getshdr(section, &header) ? section_name(elf, &header) : "";
        if (!string_after(name, ".plt") && strcmp(name, ".iplt") != 0)
            continue;
        const struct span code = segment_bytes(elf, header.sh_addr);
        const bool is_short = strcmp(name, ".plt.got") == 0 && header.sh_entsize != STUB_SIZE &&
                              bytes_number(code, 0, 1) == (uint8_t)JUMP_THROUGH_SLOT[0];
        const size_t size = is_short ? SHORT_STUB_SIZE : STUB_SIZE;
        for (size_t at = 0; at + size <= MIN(code.length, header.sh_size); at += size) {
            const uint64_t start = header.sh_addr + at;
            const char *const target =
                stub_target(&imports, (struct span){code.data + at, size}, start);
            if (target || strcmp(name, ".plt") == 0)
                address_ranges_add(&stubs, (struct address_range){start, start + size, 0, target});
        }
    }
    number_map_free(&imports.by_slot);
    free(imports.lazy);
    address_ranges_sort(&stubs);
    return stubs;
}
