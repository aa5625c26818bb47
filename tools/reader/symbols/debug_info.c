#include "tools/reader/symbols/debug_info.h"

#include "tools/base/number_map.h"
#include "tools/reader/symbols/demangle.h"
#include "tools/reader/symbols/dwarf_package.h"

#include <dwarf.h>

enum { DEEPEST_SCOPE = 256 };

struct unit {
    Dwarf_Die outer; /* has the ranges and the lines */
    Dwarf_Die inner; /* has the functions; the same unless the DWARF is split */
    const struct packaged_unit *packaged; /* if `inner` is from a .dwp file */
    bool indexed;
    struct address_ranges functions; /* owners are Dwarf_Die */
};

struct debug_info {
    struct module *module;
    Dwarf_Addr bias;
    struct address_ranges units; /* from the units themselves: clang writes no .debug_aranges */
    struct number_map paths;     /* libdw's name of a file to its full path */
    bool package_sought;
    struct dwarf_package *package;
    struct pool pool;
};

/* Steps through the addresses of an entry. Starts zeroed. */
struct range_cursor {
    ptrdiff_t next;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
};

static bool next_range(const struct unit *unit, Dwarf_Die *die, struct range_cursor *at)
{
    at->next = unit->packaged ? packaged_unit_ranges(unit->packaged, die, at->next, &at->base,
                                                     &at->start, &at->end)
                              : dwarf_ranges(die, at->next, &at->base, &at->start, &at->end);
    return at->next > 0;
}

static void add_ranges_of(const struct unit *unit, Dwarf_Die *die, struct address_ranges *ranges,
                          uint64_t rank, const void *owner)
{
    for (struct range_cursor at = {0}; next_range(unit, die, &at);)
        address_ranges_add(ranges, (struct address_range){at.start, at.end, rank, owner});
}

struct debug_info *debug_info_open(struct module *module, Dwfl_Module *file)
{
    struct debug_info *const debug_info = xcalloc(1, sizeof *debug_info);
    debug_info->module = module;
    Dwarf *const dwarf = dwfl_module_getdwarf(file, &debug_info->bias);
    Dwarf_Die outer;
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &outer, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        struct unit *const unit = pool_zeroed(&debug_info->pool, sizeof *unit);
        unit->outer = unit->inner = outer;
        /* Each unit with a copy of an inline function may claim the one kept, which is the first.
         */
        add_ranges_of(unit, &outer, &debug_info->units, ~dwarf_dieoffset(&outer), unit);
    }
    address_ranges_sort(&debug_info->units);
    return debug_info;
}

void debug_info_close(struct debug_info *debug_info)
{
    if (debug_info->package)
        dwarf_package_close(debug_info->package);
    free(debug_info->units.items);
    number_map_free(&debug_info->paths);
    pool_free(&debug_info->pool);
    free(debug_info);
}

/* The rest of a skeleton is in the .dwo file that it names, or in a package beside the binary. */
static void find_split_part(struct debug_info *debug_info, struct unit *unit)
{
    struct module *const module = debug_info->module;
    uint8_t type;
    Dwarf_Die inner;
    if (dwarf_cu_info(unit->outer.cu, NULL, &type, NULL, &inner, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return;
    if (inner.addr) {
        unit->inner = inner;
        return;
    }
    const char *const path = catalog_format(module->catalog, "%s.dwp", module->key.path);
    if (!debug_info->package_sought)
        debug_info->package = dwarf_package_open(path);
    debug_info->package_sought = true;
    if (debug_info->package)
        unit->packaged = dwarf_package_find(debug_info->package, &unit->outer);
    if (unit->packaged)
        unit->inner = unit->packaged->die;
    else
        module_add_caveat(module,
                          catalog_format(module->catalog,
                                         "%s has split debug information that is in neither its "
                                         ".dwo files nor %s, so its inlined functions are not "
                                         "named. Keep those files from the same build",
                                         module->key.path, path));
}

/* The code of a lambda or a nested function is described inside its parent, at any depth. */
static void index_functions(struct debug_info *debug_info, struct unit *unit, Dwarf_Die *scope,
                            uint32_t depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &die) != 0)
        return;
    do {
        const int32_t tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
            add_ranges_of(unit, &die, &unit->functions, 0,
                          pool_keep(&debug_info->pool, xmemdup(&die, sizeof die, sizeof die)));
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
            index_functions(debug_info, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* These take addresses of the debug information, which are the file's less the bias. */

static struct unit *unit_at(const struct debug_info *debug_info, uint64_t address,
                            struct extent *extent)
{
    const struct address_range *const range =
        address_ranges_find(&debug_info->units, address, extent);
    return range ? (struct unit *)range->owner : NULL;
}

static bool covers(const struct unit *unit, Dwarf_Die *die, uint64_t address)
{
    for (struct range_cursor at = {0}; next_range(unit, die, &at);)
        if (address >= at.start && address < at.end)
            return true;
    return false;
}

/* Moves to the block or inlined call within the scope that covers the address. */
static bool enter_scope(const struct unit *unit, Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;
    if (dwarf_child(scope, &die) != 0)
        return false;
    do {
        if (dwarf_tag(&die) != DW_TAG_subprogram && covers(unit, &die, address)) {
            *scope = die;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* The function at the address, then each that is inlined into the one before. */
static size_t find_callers(const struct unit *unit, const Dwarf_Die *function, uint64_t address,
                           Dwarf_Die chain[MAX_LOCATIONS])
{
    size_t count = 0;
    Dwarf_Die scope = *function;
    chain[count++] = scope;
    while (count < MAX_LOCATIONS && enter_scope(unit, &scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            chain[count++] = scope;
    return count;
}

/* Go's names have dots and numbers of their own, which are no suffixes. */
static const char *name_of(struct catalog *catalog, struct unit *unit, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (!name || !(string_after(name, "_Z") || string_after(name, "_R")))
        name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_name, &attribute));
    if (name && dwarf_srclang(&unit->inner) == DW_LANG_Go)
        return catalog_string(catalog, span_of(name));
    return name ? symbol_demangled(catalog, name) : NULL;
}

static const char *full_path(struct debug_info *debug_info, Dwarf_Die *unit, const char *file)
{
    if (!file)
        return NULL;
    struct catalog *const catalog = debug_info->module->catalog;
    struct number_entry *const entry = number_map_insert(&debug_info->paths, (uintptr_t)file);
    if (entry->pointer && entry->number == (uintptr_t)unit->cu)
        return entry->pointer;
    Dwarf_Attribute attribute;
    const char *const folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    const char *const path = *file == '/' || !folder || *folder != '/'
                                 ? catalog_string(catalog, span_of(file))
                                 : catalog_format(catalog, "%s/%s", folder, file);
    entry->number = (uintptr_t)unit->cu;
    return entry->pointer = (void *)path;
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
    return address;
}

/* Of several rows for one address the last holds: the others are for lines with no instruction. */
static struct location line_in(struct debug_info *debug_info, struct unit *unit, uint64_t address,
                               struct extent *extent)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(&unit->outer, &rows, &count) != 0)
        return (struct location){0};
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (row_address(rows, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    extent_narrow(extent, low > 0 ? row_address(rows, low - 1) : 0,
                  low < count ? row_address(rows, low) : UINT64_MAX);
    Dwarf_Line *const row = low > 0 ? dwarf_onesrcline(rows, low - 1) : NULL;
    bool ends = true;
    int line = 0;
    if (!row || dwarf_lineendsequence(row, &ends) != 0 || ends || dwarf_lineno(row, &line) != 0)
        return (struct location){0};
    return (struct location){
        .file = full_path(debug_info, &unit->outer, dwarf_linesrc(row, NULL, NULL)),
        .line = (uint32_t)line};
}

/* A file's number is of the unit that holds the attribute, which after link-time optimization or
 * dwz is another one. A split unit uses its skeleton's. */
static struct location place_in_attributes(struct debug_info *debug_info, struct unit *unit,
                                           Dwarf_Die *die, uint32_t file_name, uint32_t line_name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line = 0;
    Dwarf_Die holder = unit->outer;
    Dwarf_Files *files;
    dwarf_formudata(dwarf_attr_integrate(die, line_name, &attribute), &line);
    if (dwarf_formudata(dwarf_attr_integrate(die, file_name, &attribute), &file) != 0 ||
        (unit->inner.cu == unit->outer.cu &&
         !dwarf_cu_die(attribute.cu, &holder, NULL, NULL, NULL, NULL, NULL, NULL)) ||
        dwarf_getsrcfiles(&holder, &files, NULL) != 0)
        return (struct location){0};
    return (struct location){
        .file = full_path(debug_info, &holder, dwarf_filesrc(files, file, NULL, NULL)),
        .line = (uint32_t)line};
}

/* gold describes all the functions that it merged at one address, and the lines there are of one of
 * them: the last that is defined before the first of those lines. */
static Dwarf_Die *function_at(struct debug_info *debug_info, struct unit *unit, uint64_t address)
{
    if (!unit->indexed) {
        find_split_part(debug_info, unit);
        index_functions(debug_info, unit, &unit->inner, 0);
        address_ranges_sort(&unit->functions);
        pool_keep(&debug_info->pool, unit->functions.items);
        unit->indexed = true;
    }
    const struct address_range *const last = address_ranges_find(&unit->functions, address, NULL);
    if (!last || last == unit->functions.items || last[-1].start != last->start)
        return last ? (Dwarf_Die *)last->owner : NULL;
    struct extent extent = EVERY_ADDRESS;
    const uint32_t first_line = line_in(debug_info, unit, last->start, &extent).line;
    Dwarf_Die *best = (Dwarf_Die *)last->owner;
    uint32_t best_line = 0;
    for (const struct address_range *range = last; range && range->start == last->start;
         range = address_ranges_find_next(&unit->functions, range, address, &extent)) {
        int line = 0;
        dwarf_decl_line((Dwarf_Die *)range->owner, &line);
        if ((uint32_t)line <= first_line && (uint32_t)line > best_line) {
            best = (Dwarf_Die *)range->owner;
            best_line = (uint32_t)line;
        }
    }
    return best;
}

struct location debug_info_line(struct debug_info *debug_info, uint64_t address,
                                struct extent *extent)
{
    const uint64_t bias = debug_info->bias;
    struct extent found = EVERY_ADDRESS;
    struct unit *const unit = unit_at(debug_info, address - bias, &found);
    const struct location location =
        unit ? line_in(debug_info, unit, address - bias, &found) : (struct location){0};
    extent_narrow(extent, found.start ? found.start + bias : 0,
                  found.end < UINT64_MAX ? found.end + bias : UINT64_MAX);
    return location;
}

struct location debug_info_function(struct debug_info *debug_info, uint64_t address)
{
    address -= debug_info->bias;
    struct unit *const unit = unit_at(debug_info, address, NULL);
    Dwarf_Die *const function = unit ? function_at(debug_info, unit, address) : NULL;
    if (!function)
        return (struct location){0};
    struct location location =
        place_in_attributes(debug_info, unit, function, DW_AT_decl_file, DW_AT_decl_line);
    location.function = name_of(debug_info->module->catalog, unit, function);
    return location;
}

size_t debug_info_locate(struct debug_info *debug_info, uint64_t address,
                         struct location locations[MAX_LOCATIONS])
{
    address -= debug_info->bias;
    struct extent extent = EVERY_ADDRESS;
    struct unit *const unit = unit_at(debug_info, address, NULL);
    if (!unit)
        return 0;
    locations[0] = line_in(debug_info, unit, address, &extent);
    const Dwarf_Die *const function = function_at(debug_info, unit, address);
    if (!function)
        return 1;
    Dwarf_Die chain[MAX_LOCATIONS];
    const size_t count = find_callers(unit, function, address, chain);
    for (size_t index = 0; index < count; index++) {
        Dwarf_Die *const scope = &chain[count - 1 - index];
        if (index > 0)
            locations[index] =
                place_in_attributes(debug_info, unit, scope + 1, DW_AT_call_file, DW_AT_call_line);
        locations[index].function = name_of(debug_info->module->catalog, unit, scope);
    }
    return count;
}
