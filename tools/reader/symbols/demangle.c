#include "tools/reader/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <stdio.h>

/* Takes over the text. */
static const char *catalog_string_from(struct catalog *catalog, char *text)
{
    const char *const string = catalog_string(catalog, span_of(text));
    free(text);
    return string;
}

const char *build_id_text(struct catalog *catalog, struct span raw)
{
    char *const digits = xcalloc(2 * raw.length + 1, 1);
    for (size_t index = 0; index < raw.length; index++)
        snprintf(digits + 2 * index, 3, "%02x", (uint8_t)raw.data[index]);
    return catalog_string_from(catalog, digits);
}

/* Without a version (@GLIBC_2.2.5) or a clone's suffix (.cold, .isra.0, .llvm.123). */
static size_t plain_length(const char *symbol)
{
    static const char *const suffixes[] = {"@",         ".cold",      ".warm",
                                           ".part.",    ".isra.",     ".llvm.",
                                           ".lto_priv", ".constprop", ".localalias"};
    size_t length = strlen(symbol);
    for (size_t index = 0; index < sizeof suffixes / sizeof *suffixes; index++) {
        const char *const found = strstr(symbol, suffixes[index]);
        if (found && found > symbol && found[-1] != '.') /* Rust writes `::` as two dots */
            length = MIN(length, (size_t)(found - symbol));
    }
    return length;
}

const char *symbol_demangled(struct catalog *catalog, const char *symbol)
{
    char *const plain = xstrndup(symbol, plain_length(symbol));
    char *const demangled = cplus_demangle(plain, DMGL_AUTO | DMGL_PARAMS | DMGL_RET_DROP);
    if (demangled)
        free(plain);
    return catalog_string_from(catalog, demangled ? demangled : plain);
}
