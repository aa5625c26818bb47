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

/* What may follow a dot at the end of a symbol, beside a number. */
static const struct {
    const char *word;
    bool derived; /* it marks a part or a copy of a function, and not a function of its own */
} suffixes[] = {{"cold", true},        {"warm", true},      {"part", true},
                {"__part", true},      {"isra", true},      {"constprop", true},
                {"specialized", true}, {"eh", true},        {"localalias", true},
                {"llvm", false},       {"lto_priv", false}, {"__uniq", false}};

struct symbol_parts symbol_split(const char *symbol)
{
    const size_t whole = *symbol ? 1 + strcspn(symbol + 1, "@") : 0;
    struct symbol_parts parts = {whole, whole};
    for (;;) {
        const char *const dot = memrchr(symbol, '.', parts.plain_length);
        if (!dot || dot == symbol || dot[-1] == '.') /* Rust writes `::` as two dots */
            return parts;
        const size_t before = (size_t)(dot - symbol);
        const size_t length = parts.plain_length - before - 1;
        bool known = length > 0 && strspn(dot + 1, "0123456789") == length;
        for (size_t index = 0; !known && index < sizeof suffixes / sizeof *suffixes; index++) {
            known = string_after(dot + 1, suffixes[index].word) == dot + 1 + length;
            if (known && suffixes[index].derived)
                parts.origin_length = before;
        }
        if (!known)
            return parts;
        parts.plain_length = before;
    }
}

const char *symbol_demangled(struct catalog *catalog, const char *symbol)
{
    char *const plain = xstrndup(symbol, symbol_split(symbol).plain_length);
    char *const demangled = cplus_demangle(plain, DMGL_AUTO | DMGL_PARAMS | DMGL_RET_DROP);
    if (demangled)
        free(plain);
    return catalog_string_from(catalog, demangled ? demangled : plain);
}
