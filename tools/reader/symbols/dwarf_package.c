#include "tools/reader/symbols/dwarf_package.h"

#include "tools/base/memory.h"
#include "tools/reader/pack/source.h"
#include "tools/reader/symbols/elf_bytes.h"

#include <dwarf.h>
#include <unistd.h>

enum part { INFO, ABBREVIATIONS, STRING_OFFSETS, RANGE_LISTS, STRINGS, ADDRESSES, RANGES, PARTS };

static const struct {
    const char *section;
    uint32_t column; /* its DW_SECT_ number in the index; 0 if the units share it */
} parts[PARTS] = {[INFO] = {".debug_info.dwo", 1},
                  [ABBREVIATIONS] = {".debug_abbrev.dwo", 3},
                  [STRING_OFFSETS] = {".debug_str_offsets.dwo", 6},
                  [RANGE_LISTS] = {".debug_rnglists.dwo", 8},
                  [STRINGS] = {".debug_str.dwo"},
                  [ADDRESSES] = {".debug_addr.dwo"},
                  [RANGES] = {".debug_ranges.dwo"}};

/* .debug_cu_index has these fields, then a hash table of ids, the rows that its slots stand for,
 * the columns' numbers, a table of offsets and a table of sizes. */
enum { INDEX_COLUMNS = 4, INDEX_ROWS = 8, INDEX_SLOTS = 12, INDEX_IDS = 16 };

enum { WORD = 4, ID_SIZE = 8, RANGE_LISTS_HEADER = 12, SECTION_NAMES_SIZE = 256 };

/* An ELF file whose sections are empty until libelf is pointed at the slices. */
struct stand_in {
    Elf64_Ehdr header;
    Elf64_Shdr sections[1 + PARTS + 1];
    char names[SECTION_NAMES_SIZE];
};

struct opened_unit {
    struct packaged_unit unit;
    struct stand_in file;
    Elf *elf;
    Dwarf *dwarf;
    struct opened_unit *next;
};

struct dwarf_package {
    Elf *elf;
    struct span index;
    struct opened_unit *units;
};

struct dwarf_package *dwarf_package_open(const char *path)
{
    const int32_t descriptor = source_open_regular(path);
    if (descriptor < 0)
        return NULL;
    struct dwarf_package *const package = xcalloc(1, sizeof *package);
    package->elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (package->elf && elf_cntl(package->elf, ELF_C_FDREAD) == 0)
        package->index = section_bytes(package->elf, ".debug_cu_index");
    close(descriptor);
    if (package->index.length > 0)
        return package;
    dwarf_package_close(package);
    return NULL;
}

void dwarf_package_close(struct dwarf_package *package)
{
    while (package->units) {
        struct opened_unit *const opened = package->units;
        package->units = opened->next;
        dwarf_end(opened->dwarf);
        elf_end(opened->elf);
        free(opened);
    }
    elf_end(package->elf);
    free(package);
}

/* From 1; 0 if the package lacks the unit. */
static uint64_t find_row(struct span index, uint64_t id)
{
    const uint64_t slots = MIN(bytes_word(index, INDEX_SLOTS), index.length);
    for (uint64_t probe = 0; probe < slots; probe++) {
        const uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
        const uint32_t row = bytes_word(index, INDEX_IDS + slots * ID_SIZE + slot * WORD);
        if (row == 0 || bytes_number(index, INDEX_IDS + slot * ID_SIZE, ID_SIZE) == id)
            return row;
    }
    return 0;
}

static struct span slice_of(const struct dwarf_package *package, uint64_t row, enum part part)
{
    const struct span index = package->index;
    const struct span section = section_bytes(package->elf, parts[part].section);
    const uint64_t row_size = (uint64_t)bytes_word(index, INDEX_COLUMNS) * WORD;
    const struct span table =
        bytes_from(index, INDEX_IDS + (uint64_t)bytes_word(index, INDEX_SLOTS) * (ID_SIZE + WORD));
    for (uint64_t at = 0; parts[part].column && at < MIN(row_size, table.length); at += WORD) {
        if (bytes_word(table, at) != parts[part].column)
            continue;
        const uint64_t size_row = row + bytes_word(index, INDEX_ROWS);
        struct span slice = bytes_from(section, bytes_word(table, row * row_size + at));
        slice.length = MIN(slice.length, bytes_word(table, size_row * row_size + at));
        return slice;
    }
    return parts[part].column ? span_of("") : section;
}

static void describe_stand_in(struct stand_in *file, const struct span slices[PARTS])
{
    file->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct stand_in, sections),
        .e_ehsize = sizeof file->header,
        .e_shentsize = sizeof *file->sections,
        .e_shnum = 1 + PARTS + 1,
        .e_shstrndx = 1 + PARTS};
    char *name = file->names + 1;
    for (size_t part = 0; part < PARTS; part++) {
        file->sections[1 + part] =
            (Elf64_Shdr){.sh_name = (uint32_t)(name - file->names),
                         .sh_type = slices[part].length ? SHT_PROGBITS : SHT_NOBITS,
                         .sh_size = 1};
        name = stpcpy(name, parts[part].section) + 1;
    }
    file->sections[1 + PARTS] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                             .sh_offset = offsetof(struct stand_in, names),
                                             .sh_size = sizeof file->names};
}

static bool open_slices(struct opened_unit *opened, const struct span slices[PARTS])
{
    describe_stand_in(&opened->file, slices);
    opened->elf = elf_memory((char *)&opened->file, sizeof opened->file);
    for (size_t part = 0; part < PARTS; part++) {
        Elf_Data *const data = elf_getdata(elf_getscn(opened->elf, 1 + part), NULL);
        if (!data)
            return false;
        data->d_buf = (void *)slices[part].data;
        data->d_size = slices[part].length;
    }
    opened->dwarf = dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL);
    Dwarf_CU *first;
    return dwarf_get_units(opened->dwarf, NULL, &first, NULL, NULL, &opened->unit.die, NULL) == 0;
}

/* libdw would check it against sections that it cannot find. 0 if the entry has none. */
static uint32_t section_offset(Dwarf_Die *die, uint32_t name)
{
    Dwarf_Attribute attribute;
    uint32_t offset = 0;
    if (dwarf_attr(die, name, &attribute) && attribute.form == DW_FORM_sec_offset)
        memcpy(&offset, attribute.valp, sizeof offset);
    return offset;
}

const struct packaged_unit *dwarf_package_find(struct dwarf_package *package, Dwarf_Die *skeleton)
{
    Dwarf_Half version;
    uint64_t id;
    const uint64_t row =
        dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &id, NULL, NULL) == 0
            ? find_row(package->index, id)
            : 0;
    if (row == 0)
        return NULL;
    struct span slices[PARTS];
    for (enum part part = 0; part < PARTS; part++)
        slices[part] = slice_of(package, row, part);
    /* What the linker had to relocate stays in the program. */
    Elf *const program = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
    slices[ADDRESSES] =
        bytes_from(section_bytes(program, ".debug_addr"),
                   section_offset(skeleton, version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base));
    slices[RANGES] = section_bytes(program, ".debug_ranges");

    struct opened_unit *const opened = xcalloc(1, sizeof *opened);
    opened->next = package->units;
    package->units = opened;
    opened->unit.range_lists = slices[RANGE_LISTS];
    opened->unit.ranges_start = section_offset(skeleton, DW_AT_GNU_ranges_base);
    dwarf_lowpc(skeleton, &opened->unit.base_address);
    return open_slices(opened, slices) ? &opened->unit : NULL;
}

/* Where the entry's list of ranges starts; 0 if it has none. */
static uint64_t list_offset(const struct packaged_unit *unit, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    if (!dwarf_attr(die, DW_AT_ranges, &attribute))
        return 0;
    if (attribute.form != DW_FORM_rnglistx)
        return unit->ranges_start + section_offset(die, DW_AT_ranges);
    attribute.form = DW_FORM_udata;
    return dwarf_formudata(&attribute, &number) == 0
               ? RANGE_LISTS_HEADER +
                     bytes_word(unit->range_lists, RANGE_LISTS_HEADER + number * WORD)
               : 0;
}

/* libdw takes the caller's base address only when it resumes a list, so each is started as if
 * resumed. That is not possible at offset 0, where the base is added here instead. */
ptrdiff_t packaged_unit_ranges(const struct packaged_unit *unit, Dwarf_Die *die, ptrdiff_t next,
                               Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
    if (next != 0 || !dwarf_hasattr(die, DW_AT_ranges))
        return dwarf_ranges(die, next, base, start, end);
    *base = unit->base_address;
    const uint64_t offset = list_offset(unit, die);
    if (offset != 0)
        return dwarf_ranges(die, (ptrdiff_t)offset, base, start, end);
    next = dwarf_ranges(die, 0, base, start, end);
    if (next > 0 && *base == 0) {
        *base = unit->base_address;
        *start += *base;
        *end += *base;
    }
    return next;
}
