#include "shim/base/elf.h"

#include "shim/base/memory.h"

#include <string.h>
#include <sys/mman.h>

enum { VERSION_IS_HIDDEN = 0x8000 };

struct gnu_hash_table {
    uint32_t bucket_count;
    uint32_t first_symbol;
    uint32_t filter_words;
    uint32_t filter_shift;
    uint64_t filter[];
};

struct symbol_tables {
    const Elf64_Sym *symbols;
    const char *names;
    const uint16_t *versions;
};

uint64_t elf_dynamic_value(const struct elf_object *object, int64_t tag)
{
    for (const Elf64_Dyn *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

const void *elf_dynamic_address(const struct elf_object *object, int64_t tag)
{
    const uintptr_t value = elf_dynamic_value(object, tag);
    return (const void *)(value && value < object->bias ? value + object->bias : value);
}

static bool defines(const struct symbol_tables *tables, uint32_t index, const char *name)
{
    const Elf64_Sym *const symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF &&
           !(tables->versions && tables->versions[index] & VERSION_IS_HIDDEN) &&
           strcmp(tables->names + symbol->st_name, name) == 0;
}

static const Elf64_Sym *find_by_hash(const struct symbol_tables *tables,
                                     const struct gnu_hash_table *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    const uint32_t *const buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *const chain = buckets + table->bucket_count;
    for (uint32_t index = table->bucket_count ? buckets[hash % table->bucket_count] : 0; index;) {
        const uint32_t entry = chain[index - table->first_symbol];
        if ((entry | 1) == (hash | 1) && defines(tables, index, name))
            return &tables->symbols[index];
        index = entry & 1 ? 0 : index + 1;
    }
    return NULL;
}

const Elf64_Sym *elf_find_symbol(const struct elf_object *object, const char *name)
{
    const struct symbol_tables tables = {
        .symbols = elf_dynamic_address(object, DT_SYMTAB),
        .names = elf_dynamic_address(object, DT_STRTAB),
        .versions = elf_dynamic_address(object, DT_VERSYM),
    };
    const struct gnu_hash_table *const table = elf_dynamic_address(object, DT_GNU_HASH);
    if (!tables.symbols || !tables.names)
        return NULL;
    if (table)
        return find_by_hash(&tables, table, name);
    /* The second word of the older kind of table is the number of symbols. */
    const uint32_t *const old_table = elf_dynamic_address(object, DT_HASH);
    for (uint32_t index = 1; old_table && index < old_table[1]; index++)
        if (defines(&tables, index, name))
            return &tables.symbols[index];
    return NULL;
}

/* The GNU hash table leaves out the symbols before `first_symbol`, and imports are among those. For
 * an object that exports nothing GNU ld writes 1 there, but its names directly follow its symbols.
 */
bool elf_imports(const struct elf_object *object, const char *name)
{
    const Elf64_Sym *const symbols = elf_dynamic_address(object, DT_SYMTAB);
    const char *const names = elf_dynamic_address(object, DT_STRTAB);
    const struct gnu_hash_table *const table = elf_dynamic_address(object, DT_GNU_HASH);
    const uint32_t *const old_table = elf_dynamic_address(object, DT_HASH);
    const uint64_t names_size = elf_dynamic_value(object, DT_STRSZ);
    size_t count = table ? table->first_symbol : old_table ? old_table[1] : 0;
    if (table && count == 1 && table->bucket_count == 1 && names > (const char *)symbols &&
        (const void *)table < (const void *)symbols)
        count = (size_t)(names - (const char *)symbols) / sizeof *symbols;
    for (size_t index = 1; index < count; index++)
        if (symbols[index].st_shndx == SHN_UNDEF && symbols[index].st_name < names_size &&
            strcmp(names + symbols[index].st_name, name) == 0)
            return true;
    return false;
}

uintptr_t elf_find_address(const struct elf_object *object, const char *name)
{
    const Elf64_Sym *const symbol = elf_find_symbol(object, name);
    if (!symbol)
        return 0;
    const uintptr_t address = object->bias + symbol->st_value;
    /* With no hardware capabilities claimed, a resolver picks its baseline. */
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((uintptr_t(*)(uint64_t))address)(0)
                                                           : address;
}

const Elf64_Phdr *elf_find_segment(const Elf64_Ehdr *header, uint32_t type)
{
    for (uint32_t i = 0; i < header->e_phnum; i++)
        if (elf_segments(header)[i].p_type == type)
            return &elf_segments(header)[i];
    return NULL;
}

void elf_visit_notes(const Elf64_Ehdr *header, uintptr_t bias, const char *owner,
                     bool (*visit)(uint32_t type, struct span contents, void *argument),
                     void *argument)
{
    for (uint32_t i = 0; i < header->e_phnum; i++) {
        const Elf64_Phdr *const segment = &elf_segments(header)[i];
        const size_t alignment = segment->p_align == 8 ? 8 : 4;
        const char *const notes = (const char *)(bias + segment->p_vaddr);
        for (size_t at = 0;
             segment->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
            const Elf64_Nhdr *const note = (const Elf64_Nhdr *)(notes + at);
            const size_t content = round_up(at + sizeof *note + note->n_namesz, alignment);
            at = round_up(content + note->n_descsz, alignment);
            if (at <= segment->p_filesz && note->n_namesz == strlen(owner) + 1 &&
                memcmp(note + 1, owner, note->n_namesz) == 0 &&
                !visit(note->n_type, (struct span){notes + content, note->n_descsz}, argument))
                return;
        }
    }
}

static bool take_build_id(uint32_t type, struct span contents, void *id)
{
    if (type == NT_GNU_BUILD_ID)
        *(struct span *)id = contents;
    return type != NT_GNU_BUILD_ID;
}

struct span elf_build_id(const Elf64_Ehdr *header, uintptr_t bias)
{
    struct span id = span_of("");
    elf_visit_notes(header, bias, "GNU", take_build_id, &id);
    return id;
}

bool elf_header_is_valid(const Elf64_Ehdr *header, size_t readable)
{
    return readable >= sizeof *header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_phoff <= readable &&
           header->e_phnum * sizeof(Elf64_Phdr) <= readable - header->e_phoff;
}

int32_t elf_segment_protection(const Elf64_Phdr *segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}
