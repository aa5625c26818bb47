#include "tools/reader/symbols/debug_info.h"

#include "tools/reader/symbols/address_ranges.h"
#include "tools/reader/symbols/demangle.h"

#include <dwarf.h>

enum { DEEPEST_SCOPE = 256 };

struct unit {
    Dwarf_Die outer; /* has the ranges and the lines */
    Dwarf_Die inner; /* has the functions; the same unless the DWARF is split */
    bool indexed;
    struct address_ranges functions; /* owners are Dwarf_Die */
};

struct debug_info {
    struct catalog *catalog;
    struct address_ranges units; /* from the units themselves: clang writes no .debug_aranges */
    struct pool pool;
};

static void add_ranges_of(Dwarf_Die *die, struct address_ranges *ranges, const void *owner)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        address_ranges_add(ranges, (struct address_range){start, end, 0, owner});
}

struct debug_info *debug_info_open(struct catalog *catalog, Dwarf *dwarf)
{
    struct debug_info *const debug_info = xcalloc(1, sizeof *debug_info);
    debug_info->catalog = catalog;
    Dwarf_Die outer;
    Dwarf_Die inner;
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &outer, &inner) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        struct unit *const unit = pool_zeroed(&debug_info->pool, sizeof *unit);
        unit->outer = outer;
        unit->inner = inner.addr ? inner : outer;
        add_ranges_of(&outer, &debug_info->units, unit);
    }
    address_ranges_sort(&debug_info->units);
    return debug_info;
}

void debug_info_close(struct debug_info *debug_info)
{
    free(debug_info->units.items);
    pool_free(&debug_info->pool);
    free(debug_info);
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
            add_ranges_of(&die, &unit->functions,
                          pool_keep(&debug_info->pool, xmemdup(&die, sizeof die, sizeof die)));
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
            index_functions(debug_info, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const Dwarf_Die *function_at(struct debug_info *debug_info, struct unit *unit,
                                    uint64_t address)
{
    if (!unit->indexed) {
        index_functions(debug_info, unit, &unit->inner, 0);
        address_ranges_sort(&unit->functions);
        pool_keep(&debug_info->pool, unit->functions.items);
        unit->indexed = true;
    }
    return address_ranges_find(&unit->functions, address);
}

/* Moves to the block or inlined call within the scope that covers the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;
    if (dwarf_child(scope, &die) != 0)
        return false;
    do {
        if (dwarf_tag(&die) != DW_TAG_subprogram && dwarf_haspc(&die, address) > 0) {
            *scope = die;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* The function at the address, then each that is inlined into the one before. */
static size_t find_callers(const Dwarf_Die *function, uint64_t address,
                           Dwarf_Die chain[MAX_LOCATIONS])
{
    size_t count = 0;
    Dwarf_Die scope = *function;
    chain[count++] = scope;
    while (count < MAX_LOCATIONS && enter_scope(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            chain[count++] = scope;
    return count;
}

static const char *name_of(struct catalog *catalog, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (!name || !(string_after(name, "_Z") || string_after(name, "_R")))
        name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_name, &attribute));
    return name ? symbol_demangled(catalog, name) : NULL;
}

static const char *full_path(struct catalog *catalog, struct unit *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *const folder =
        dwarf_formstring(dwarf_attr(&unit->outer, DW_AT_comp_dir, &attribute));
    if (!file || *file == '/' || !folder || *folder != '/')
        return file ? catalog_string(catalog, span_of(file)) : NULL;
    return catalog_format(catalog, "%s/%s", folder, file);
}

static struct location place_of_address(struct catalog *catalog, struct unit *unit,
                                        uint64_t address)
{
    Dwarf_Line *const row = dwarf_getsrc_die(&unit->outer, address);
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct location){0};
    return (struct location){.file = full_path(catalog, unit, dwarf_linesrc(row, NULL, NULL)),
                             .line = (uint32_t)line};
}

static struct location place_of_call(struct catalog *catalog, struct unit *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(&unit->outer, &files, NULL) != 0)
        return (struct location){0};
    return (struct location){.file =
                                 full_path(catalog, unit, dwarf_filesrc(files, file, NULL, NULL)),
                             .line = (uint32_t)line};
}

size_t debug_info_locate(struct debug_info *debug_info, uint64_t address,
                         struct location locations[MAX_LOCATIONS])
{
    struct catalog *const catalog = debug_info->catalog;
    struct unit *const unit = (struct unit *)address_ranges_find(&debug_info->units, address);
    if (!unit)
        return 0;
    locations[0] = place_of_address(catalog, unit, address);
    const Dwarf_Die *const function = function_at(debug_info, unit, address);
    if (!function)
        return 1;
    Dwarf_Die chain[MAX_LOCATIONS];
    const size_t count = find_callers(function, address, chain);
    for (size_t index = 0; index < count; index++) {
        Dwarf_Die *const scope = &chain[count - 1 - index];
        if (index > 0)
            locations[index] = place_of_call(catalog, unit, scope + 1);
        locations[index].function = name_of(catalog, scope);
    }
    return count;
}
