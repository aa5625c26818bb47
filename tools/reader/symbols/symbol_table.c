#include "tools/reader/symbols/symbol_table.h"

#include "tools/reader/symbols/demangle.h"

#include <fnmatch.h>

enum { MOST_UNDERSCORES = 63, LETTERS_IN_RANK = 5 };

struct symbol {
    const char *name;
    const char *file; /* of a static function, from the file symbol before it */
    uint32_t unit;    /* the index of that file symbol; 0 if the function is not static */
    uint8_t type;
    uint8_t binding;
    uint64_t start;
    /* Set by sort_by_name. */
    struct symbol_parts parts;
    size_t position;
};

struct symbol_table {
    const struct module *module;
    struct symbol *symbols;
    size_t count;
    struct address_ranges sized;
    struct address_ranges labels; /* each runs to the end of the address space */
    struct symbol **by_name;      /* made on first use */
};

/* Of several names for one function, prefers the public one, such as strdup to __GI___strdup and
 * memcmp to bcmp. Ties go by the first letters, since the order of the table changes from build to
 * build. */
static uint64_t rank_of_alias(const struct symbol *symbol)
{
    const size_t length = strnlen(symbol->name, UINT16_MAX);
    uint64_t rank = symbol->binding != STB_LOCAL;
    rank = rank << 6 | (MOST_UNDERSCORES - MIN(strspn(symbol->name, "_"), MOST_UNDERSCORES));
    rank = rank << 1 | (symbol->binding != STB_WEAK);
    rank = rank << 16 | (UINT16_MAX - length);
    for (size_t index = 0; index < LETTERS_IN_RANK; index++)
        rank = rank << 8 | (uint8_t)~symbol->name[MIN(index, length)];
    return rank;
}

/* Others name an object file or a unit of code generation, which changes from build to build. */
static bool is_source_file(const char *name)
{
    return fnmatch("*.@(c|cc|cpp|cxx|c++|C|m|mm|s|S|f|f90|F90)", name, FNM_EXTMATCH) == 0;
}

/* Assemblers leave labels of their own, such as arm64's $x and .L5. */
static bool is_label(const struct symbol *symbol, Elf *elf, GElf_Word section)
{
    GElf_Shdr header;
    return !strchr("$.", *symbol->name) && gelf_getshdr(elf_getscn(elf, section), &header) &&
           header.sh_flags & SHF_EXECINSTR;
}

struct symbol_table *symbol_table_read(const struct module *module, Dwfl_Module *file)
{
    const int32_t count = dwfl_module_getsymtab(file);
    struct symbol_table *const table = xcalloc(1, sizeof *table);
    table->module = module;
    table->symbols = NEW_ARRAY(table->symbols, (size_t)MAX(count, 1));
    struct symbol unit = {0};
    for (int32_t index = 1; index < count; index++) {
        GElf_Sym entry;
        GElf_Addr start;
        GElf_Word section;
        Elf *elf;
        const char *const name =
            dwfl_module_getsym_info(file, index, &entry, &start, &section, &elf, NULL);
        const uint8_t type = name ? GELF_ST_TYPE(entry.st_info) : STT_OBJECT;
        if (type == STT_FILE)
            unit = (struct symbol){.file = is_source_file(name) ? name : NULL,
                                   .unit = *name ? (uint32_t)index : 0};
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !*name ||
            section == SHN_UNDEF)
            continue;
        const uint8_t binding = GELF_ST_BIND(entry.st_info);
        struct symbol *const symbol = &table->symbols[table->count++];
        /* Linkers make hidden functions local, and may list them under any file. */
        if (binding == STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT)
            *symbol = unit;
        *symbol = (struct symbol){name, symbol->file, symbol->unit, type, binding, start};
        if (entry.st_size > 0)
            address_ranges_add(&table->sized,
                               (struct address_range){start, start + entry.st_size,
                                                      rank_of_alias(symbol), symbol});
        else if (is_label(symbol, elf, section))
            address_ranges_add(
                &table->labels,
                (struct address_range){start, UINT64_MAX, rank_of_alias(symbol), symbol});
    }
    address_ranges_sort(&table->sized);
    address_ranges_sort(&table->labels);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    free(table->symbols);
    free(table->sized.items);
    free(table->labels.items);
    free(table->by_name);
    free(table);
}

const struct address_range *symbol_table_find(const struct symbol_table *table, uint64_t address,
                                              struct extent *extent)
{
    return address_ranges_find(&table->sized, address, extent);
}

const struct address_range *symbol_table_find_label(const struct symbol_table *table,
                                                    uint64_t address, struct extent *extent)
{
    const uint64_t lowest = extent->start;
    const struct address_range *const label = address_ranges_find(&table->labels, address, extent);
    return label && label->start >= lowest ? label : NULL;
}

/* The next in rank of the symbols that start where this one does, or NULL. */
static const struct address_range *next_alias(const struct symbol_table *table,
                                              const struct address_range *range)
{
    return range->end != UINT64_MAX && range != table->sized.items &&
                   range[-1].start == range->start
               ? range - 1
               : NULL;
}

const char *symbol_table_chooser(const struct symbol_table *table, uint64_t address)
{
    for (const struct address_range *range = symbol_table_find(table, address, NULL);
         range && range->start == address; range = next_alias(table, range)) {
        const struct symbol *const symbol = range->owner;
        if (symbol->type == STT_GNU_IFUNC)
            return symbol->name;
    }
    return NULL;
}

/* A second name that the programmer gave is no news. Nothing marks one, but it is usually weak, an
 * old version, or the first name with a reserved prefix; and glibc has no other kind. */
static bool is_deliberate_alias(const struct symbol_table *table, const struct symbol *alias,
                                const char *first_name)
{
    const char *const version = strchr(alias->name, '@');
    if (fnmatch("@(libc|libm|libpthread|ld-linux*|linux-vdso).so*", table->module->name,
                FNM_EXTMATCH) == 0 ||
        (version && version[1] != '@'))
        return true;
    if (string_after(alias->name, "_Z") || string_after(alias->name, "_R"))
        return false;
    return alias->binding == STB_WEAK || alias->type != STT_FUNC ||
           (*alias->name == '_' && strstr(alias->name, first_name + strspn(first_name, "_")));
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct naming symbol_table_names(const struct symbol_table *table,
                                 const struct address_range *symbol)
{
    struct naming naming = {0};
    for (const struct address_range *range = symbol; range; range = next_alias(table, range)) {
        const struct symbol *const alias = range->owner;
        if (naming.count == 0 ||
            (range->end == symbol->end && !is_deliberate_alias(table, alias, naming.names[0])))
            naming_add(&naming, symbol_demangled(table->module->catalog, alias->name));
    }
    if (naming.count > 2)
        qsort(naming.names + 1, naming.count - 1, sizeof *naming.names, compare_texts);
    return naming;
}

static int compare_starts(const char *left, size_t left_length, const char *right,
                          size_t right_length)
{
    const int32_t order = memcmp(left, right, MIN(left_length, right_length));
    return order ? order : COMPARE(left_length, right_length);
}

static int compare_plain_names(const struct symbol *left, const struct symbol *right)
{
    return compare_starts(left->name, left->parts.plain_length, right->name,
                          right->parts.plain_length);
}

static int compare_symbols(const void *left_symbol, const void *right_symbol)
{
    const struct symbol *const left = *(struct symbol *const *)left_symbol;
    const struct symbol *const right = *(struct symbol *const *)right_symbol;
    const int32_t order = compare_plain_names(left, right);
    return order ? order : COMPARE(left, right);
}

static void sort_by_name(struct symbol_table *table)
{
    table->by_name = NEW_ARRAY(table->by_name, table->count);
    for (size_t index = 0; index < table->count; index++) {
        table->by_name[index] = &table->symbols[index];
        table->symbols[index].parts = symbol_split(table->symbols[index].name);
    }
    SORT(table->by_name, table->count, compare_symbols);
    for (size_t index = 0; index < table->count; index++)
        table->by_name[index]->position = index;
}

/* The symbols with one plain name, in the order of the table. */
struct namesakes {
    struct symbol *const *first;
    struct symbol *const *end;
};

static struct namesakes namesakes_of(const struct symbol_table *table, const struct symbol *symbol)
{
    struct namesakes all = {&table->by_name[symbol->position], &table->by_name[symbol->position]};
    while (all.first > table->by_name && compare_plain_names(all.first[-1], symbol) == 0)
        all.first--;
    while (all.end < table->by_name + table->count && compare_plain_names(*all.end, symbol) == 0)
        all.end++;
    return all;
}

static bool is_derived(const struct symbol *symbol)
{
    return symbol->name[symbol->parts.origin_length] == '.';
}

/* A part or a clone is static even if its function is not, and may be all that is left of it. */
static const struct symbol *main_part(struct namesakes all, const struct symbol *symbol)
{
    const struct symbol *global = NULL;
    const struct symbol *sibling = NULL;
    for (struct symbol *const *at = all.first; is_derived(symbol) && at < all.end; at++) {
        const struct symbol *const other = *at;
        if (compare_starts(other->name, other->parts.origin_length, symbol->name,
                           symbol->parts.origin_length) != 0)
            continue;
        if (other->unit == symbol->unit && !is_derived(other))
            return other;
        if (other->unit == symbol->unit && !sibling)
            sibling = other;
        if (other->unit == 0 && !is_derived(other))
            global = other;
    }
    return global ? global : sibling ? sibling : symbol;
}

struct symbol_origin symbol_table_origin(struct symbol_table *table,
                                         const struct address_range *symbol)
{
    if (!table->by_name)
        sort_by_name(table);
    const struct namesakes all = namesakes_of(table, symbol->owner);
    const struct symbol *const main = main_part(all, symbol->owner);
    struct symbol_origin origin = {.start = main->start};
    if (main->file)
        origin.file = catalog_string(table->module->catalog, span_of(main->file));
    for (struct symbol *const *at = all.first; *at != main; at++) {
        const struct symbol *const other = *at;
        const bool same_file = other->file && main->file ? strcmp(other->file, main->file) == 0
                                                         : other->file == main->file;
        origin.ordinal +=
            same_file && other->start != main->start && main_part(all, other) == other;
    }
    return origin;
}
