#include "tools/reader/symbols/binary.h"

#include "tools/reader/pack/source.h"
#include "tools/reader/symbols/address_ranges.h"
#include "tools/reader/symbols/debug_info.h"
#include "tools/reader/symbols/demangle.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct binary {
    struct catalog *catalog;
    Dwfl *session;
    Dwfl_Module *module;
    bool symbols_read;
    struct address_ranges symbols;
    bool debug_info_sought;
    struct debug_info *debug_info;
    Dwarf_Addr debug_bias;
};

/* Looks by build id and by debug link, and checks that what it finds belongs to the binary. */
static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo};

/* Without a build id, only the file's age can tell. */
static const char *why_not_the_same(const struct binary *binary, const struct module *module,
                                    const struct stat *status)
{
    const unsigned char *bytes = (const unsigned char *)"";
    GElf_Addr address;
    const int32_t size = dwfl_module_build_id(binary->module, &bytes, &address);
    const struct span raw = {(const char *)bytes, size > 0 ? (size_t)size : 0};
    if (build_id_text(binary->catalog, raw) != module->key.build_id)
        return "has changed since the run (its build id differs)";
    const uint64_t modified =
        (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    if (size <= 0 && modified > module->first_seen)
        return "has no build id and was modified after the run began";
    return NULL;
}

struct binary *binary_open(const struct module *module, const char **problem)
{
    const char *const path = module->key.path;
    const int32_t descriptor = source_open_regular(path);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        *problem = descriptor == -ENOENT ? "is gone" : "cannot be read";
        return NULL;
    }
    /* Some distributions set this for everyone, and libdw would then wait on the network. */
    unsetenv("DEBUGINFOD_URLS");
    struct binary *const binary = xcalloc(1, sizeof *binary);
    binary->catalog = module->catalog;
    binary->session = dwfl_begin(&callbacks);
    binary->module = dwfl_report_elf(binary->session, path, path, descriptor, 0, true);
    dwfl_report_end(binary->session, NULL, NULL);
    if (!binary->module)
        close(descriptor);
    *problem = binary->module ? why_not_the_same(binary, module, &status)
                              : "has changed since the run (it is not an ELF file)";
    if (!*problem)
        return binary;
    binary_close(binary);
    return NULL;
}

void binary_close(struct binary *binary)
{
    if (binary->debug_info)
        debug_info_close(binary->debug_info);
    free(binary->symbols.items);
    dwfl_end(binary->session);
    free(binary);
}

/* Of several names for one function, prefers the public one, such as strdup to __GI___strdup. */
static uint64_t rank_of_alias(const char *name, const GElf_Sym *symbol)
{
    const uint64_t exported = GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
    return exported << 62 | (UINT16_MAX - MIN(strspn(name, "_"), UINT16_MAX)) << 32 |
           (UINT32_MAX - strnlen(name, UINT16_MAX));
}

static void read_symbols(struct binary *binary)
{
    const int32_t count = dwfl_module_getsymtab(binary->module);
    for (int32_t index = 1; index < count; index++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *const name =
            dwfl_module_getsym_info(binary->module, index, &symbol, &start, &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF)
            continue;
        const uint32_t type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE)
            address_ranges_add(&binary->symbols,
                               (struct address_range){start, start + symbol.st_size,
                                                      rank_of_alias(name, &symbol), name});
    }
    address_ranges_sort(&binary->symbols);
    binary->symbols_read = true;
}

const char *binary_symbol_at(struct binary *binary, uint64_t address)
{
    if (!binary->symbols_read)
        read_symbols(binary);
    return address_ranges_find(&binary->symbols, address);
}

size_t binary_locate(struct binary *binary, uint64_t address,
                     struct location locations[MAX_LOCATIONS])
{
    if (!binary->debug_info_sought) {
        Dwarf *const dwarf = dwfl_module_getdwarf(binary->module, &binary->debug_bias);
        binary->debug_info = dwarf ? debug_info_open(binary->catalog, dwarf) : NULL;
        binary->debug_info_sought = true;
    }
    return binary->debug_info
               ? debug_info_locate(binary->debug_info, address - binary->debug_bias, locations)
               : 0;
}
