#include "tools/reader/symbols/binary.h"

#include "tools/reader/pack/source.h"
#include "tools/reader/symbols/debug_info.h"
#include "tools/reader/symbols/demangle.h"
#include "tools/reader/symbols/go_table.h"
#include "tools/reader/symbols/import_stubs.h"
#include "tools/reader/symbols/module_file.h"
#include "tools/reader/symbols/perf_map.h"
#include "tools/reader/symbols/unwind_entries.h"

#include <utlist.h>

/* Each takes up to three descriptors: its own file, its debug file, and the one that dwz shares. */
enum { MOST_OPEN_BINARIES = 64 };

struct binary {
    struct module *module;
    struct binary *prev;
    struct binary *next;
    struct address_ranges perf_map; /* if there is no file */

    struct module_file file;
    Elf *elf;
    struct symbol_table *symbols;
    struct go_table go;
    struct debug_info *debug_info; /* read through debug_info_of */
    /* For code that no symbol covers; read when some is first met. */
    bool gaps_read;
    struct address_ranges stubs;
    struct address_ranges unwind_entries;
    struct address_ranges sections;
};

/* What is known of the code at an address without debug information. */
struct code {
    struct naming naming;
    uint64_t start;
    uint32_t shape;
    const struct address_range *symbol; /* if the name is from the symbol table */
    struct location definition;         /* if the name comes with one */
    bool is_stub;
};

static void close_binary(struct binary *binary)
{
    DL_DELETE(binary->module->catalog->open_binaries, binary);
    binary->module->binary = NULL;
    if (binary->debug_info)
        debug_info_close(binary->debug_info);
    if (binary->symbols)
        symbol_table_free(binary->symbols);
    free(binary->perf_map.items);
    free(binary->go.functions.items);
    free(binary->stubs.items);
    free(binary->unwind_entries.items);
    free(binary->sections.items);
    dwfl_end(binary->file.session);
    free(binary);
}

/* Without a build id, each run has a module of its own for one file, which is to be read once. */
static struct module *find_twin(const struct module *module, const struct module_file *file)
{
    const struct binary *each;
    DL_FOREACH(module->catalog->open_binaries, each)
    {
        if (each->module->key.path == module->key.path && module_files_are_same(&each->file, file))
            return each->module;
    }
    return NULL;
}

/* NULL also if the module turns out to have a twin. */
static struct binary *open_binary(struct module *module)
{
    struct binary binary = {.module = module};
    if (*module->key.path) {
        binary.file = module_file_open(module);
        if (!binary.file.module)
            return NULL;
        if ((module->twin = find_twin(module, &binary.file))) {
            dwfl_end(binary.file.session);
            return NULL;
        }
        Dwarf_Addr bias;
        binary.elf = dwfl_module_getelf(binary.file.module, &bias);
        binary.symbols = symbol_table_read(module, binary.file.module);
        binary.go = go_table_read(binary.elf);
    } else {
        const int32_t descriptor =
            module->saved_path ? source_open_regular(module->saved_path) : -1;
        if (descriptor < 0)
            return NULL;
        binary.perf_map = perf_map_read(module->catalog, descriptor);
    }
    return xmemdup(&binary, sizeof binary, sizeof binary);
}

struct binary *binary_of(struct module *module)
{
    struct catalog *const catalog = module->catalog;
    if (module->binary) {
        DL_DELETE(catalog->open_binaries, module->binary);
    } else if (!module->unusable) {
        const struct binary *each;
        size_t count;
        DL_COUNT(catalog->open_binaries, each, count);
        if (count >= MOST_OPEN_BINARIES)
            close_binary(catalog->open_binaries);
        module->binary = open_binary(module);
        module->unusable = !module->binary;
    }
    if (module->binary)
        DL_APPEND(catalog->open_binaries, module->binary);
    return module->twin ? binary_of(module->twin) : module->binary;
}

void binaries_release(struct catalog *catalog)
{
    for (struct module *module = catalog->modules; module; module = module->hh.next)
        if (module->binary)
            close_binary(module->binary);
}

static struct debug_info *debug_info_of(struct binary *binary)
{
    if (!binary->debug_info)
        binary->debug_info = debug_info_open(binary->module, binary->file.module);
    return binary->debug_info;
}

static void read_gaps(struct binary *binary)
{
    binary->stubs = import_stubs_read(binary->elf, binary->symbols);
    binary->unwind_entries = unwind_entries_read(binary->elf);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            address_ranges_add(
                &binary->sections,
                (struct address_range){header.sh_addr, header.sh_addr + header.sh_size});
    address_ranges_sort(&binary->sections);
    binary->gaps_read = true;
}

/* A symbol with no size names code only up to the next bound that is known, so an export never
 * takes in the stripped functions after it. Code between all bounds is a function of its own. */
static struct code code_without_symbol(struct binary *binary, uint64_t address,
                                       struct extent *extent)
{
    struct catalog *const catalog = binary->module->catalog;
    struct code code = {0};
    if (!binary->gaps_read)
        read_gaps(binary);
    const struct address_range *const stub = address_ranges_find(&binary->stubs, address, extent);
    if (stub) {
        code.is_stub = true;
        naming_add(&code.naming, catalog_format(catalog, "%s@plt",
                                                stub->owner ? symbol_demangled(catalog, stub->owner)
                                                            : "(lazy binding)"));
        return code;
    }
    const struct address_range *const entry =
        address_ranges_find(&binary->unwind_entries, address, extent);
    address_ranges_find(&binary->sections, address, extent);
    code.symbol = symbol_table_find_label(binary->symbols, address, extent);
    code.start = entry ? entry->start : extent->start;
    code.shape = entry ? (uint32_t)entry->rank : (uint32_t)(extent->end - extent->start);
    return code;
}

/* The lines of merged functions are those of one of them, so that one gives the name. */
static void put_described_first(struct binary *binary, struct code *code)
{
    const char *const name = debug_info_function(debug_info_of(binary), code->start).function;
    const char **const names = code->naming.names;
    for (size_t index = code->naming.count - 1; index > 0; index--) {
        if (names[index] == name) {
            names[index] = names[index - 1];
            names[index - 1] = name;
        }
    }
}

/* The extent must start as EVERY_ADDRESS. */
static struct code code_at(struct binary *binary, uint64_t address, struct extent *extent)
{
    struct code code = {0};
    if (!binary->elf) {
        code.naming = perf_map_names(&binary->perf_map, address, extent, &code.definition);
        return code;
    }
    const struct address_range *const go =
        address_ranges_find(&binary->go.functions, address, extent);
    if (go) {
        naming_add(&code.naming, go_table_name(&binary->go, binary->module->catalog, go));
        code.start = go->start;
        return code;
    }
    code.symbol = symbol_table_find(binary->symbols, address, extent);
    if (!code.symbol)
        code = code_without_symbol(binary, address, extent);
    if (code.symbol) {
        code.naming = symbol_table_names(binary->symbols, code.symbol);
        code.start = code.symbol->start;
    }
    if (code.naming.count > 1)
        put_described_first(binary, &code);
    return code;
}

struct naming binary_names_at(struct binary *binary, uint64_t address)
{
    struct extent extent = EVERY_ADDRESS;
    return code_at(binary, address, &extent).naming;
}

struct location binary_line_at(struct binary *binary, uint64_t address, struct extent *extent)
{
    if (!binary->elf)
        return (struct location){0};
    const struct location location =
        go_table_line(&binary->go, binary->module->catalog, address, extent);
    return location.file ? location : debug_info_line(debug_info_of(binary), address, extent);
}

/* Where debug information does not say, the first instruction's line does, or the symbol table. */
static void find_definition(struct binary *binary, const struct code *code,
                            struct function *function)
{
    const struct location described = debug_info_function(debug_info_of(binary), code->start);
    function->name = function->name ? function->name : described.function;
    function->file = described.file;
    function->line = described.line;
    if (function->line != 0)
        return;
    const struct symbol_origin origin = code->symbol
                                            ? symbol_table_origin(binary->symbols, code->symbol)
                                            : (struct symbol_origin){.start = code->start};
    struct extent extent = EVERY_ADDRESS;
    const struct location first = binary_line_at(binary, origin.start, &extent);
    if (!function->file)
        function->file = first.file ? first.file : origin.file;
    function->line = function->file == first.file ? first.line : 0;
    function->ordinal = function->line ? 0 : origin.ordinal;
}

const struct function *binary_function_at(struct binary *binary, struct module *module,
                                          uint64_t address, struct extent *extent)
{
    *extent = EVERY_ADDRESS;
    const struct code code = code_at(binary, address, extent);
    struct function function = {
        .module = module, .file = code.definition.file, .line = code.definition.line};
    if (code.naming.count > 0) {
        function.name = code.naming.names[0];
        function.sharers = code.naming.names + 1;
        function.sharer_count = code.naming.count - 1;
    }
    if (binary->elf && !code.is_stub)
        find_definition(binary, &code, &function);
    if (!function.name && !binary->elf)
        function.name = catalog_string(binary->module->catalog, span_of(GENERATED_CODE));
    if (!function.name) {
        function.start = code.start;
        function.shape = code.shape;
    }
    const struct function *const interned = function_intern(function);
    free(code.naming.names);
    return interned;
}

size_t binary_locate(struct binary *binary, uint64_t address,
                     struct location locations[MAX_LOCATIONS])
{
    const size_t count =
        binary->elf ? debug_info_locate(debug_info_of(binary), address, locations) : 0;
    struct extent extent = EVERY_ADDRESS;
    if (count == 0)
        locations[0] = binary_line_at(binary, address, &extent);
    return MAX(count, 1);
}
