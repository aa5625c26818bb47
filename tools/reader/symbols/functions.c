#include "tools/reader/symbols/functions.h"

#include "tools/base/fields.h"

#include <inttypes.h>

enum { RUST_HASH_DIGITS = 16, SHARERS_IN_TITLE = 2 };

struct function_entry {
    struct function_identity {
        const struct module *module;
        const char *key;
        const char *title; /* the instances of a generic function may differ in their sharers */
    } identity;
    struct function function;
    UT_hash_handle hh;
};

const char *module_stem(const struct module *module)
{
    const char *const suffix = strstr(module->name, ".so");
    const char *const dash = strchr(module->name, '-');
    if (!suffix)
        return module->name;
    const bool hashed = dash && dash + 1 + RUST_HASH_DIGITS == suffix;
    return catalog_format(module->catalog, "%.*s.so",
                          (int32_t)((hashed ? dash : suffix) - module->name), module->name);
}

const char *function_title(struct catalog *catalog, const char *name, const char *const *sharers,
                           size_t sharer_count)
{
    if (sharer_count == 0)
        return name;
    if (sharer_count == 1)
        return catalog_format(catalog, "%s (shares code with %s)", name, sharers[0]);
    if (sharer_count == SHARERS_IN_TITLE)
        return catalog_format(catalog, "%s (shares code with %s and %s)", name, sharers[0],
                              sharers[1]);
    return catalog_format(catalog, "%s (shares code with %s, %s and %zu more)", name, sharers[0],
                          sharers[1], sharer_count - SHARERS_IN_TITLE);
}

/* Units in different folders reach one header by different ways. A link can make the result a
 * wrong path, so it is only for comparing. Free its data. */
static struct buffer without_dots(const char *path)
{
    struct buffer plain = {0};
    buffer_put(&plain, "/", 1);
    struct span part;
    for (struct span rest = span_of(path); span_next_item(&rest, "/", &part);) {
        if (span_equals_ignoring_case(part, "..")) {
            while (plain.size > 1 && plain.data[--plain.size - 1] != '/') {
            }
        } else if (!span_equals_ignoring_case(part, ".")) {
            buffer_put(&plain, part.data, part.length);
            buffer_put(&plain, "/", 1);
        }
    }
    return plain;
}

/* A run may have two programs of one name, and their addresses have nothing to do with each other.
 */
static const char *key_of(const struct function *function)
{
    const struct module *const module = function->module;
    if (!function->named)
        return catalog_format(module->catalog, "%s\n%s", module->key.build_id, function->name);
    const struct buffer file = without_dots(function->file);
    const char *const key = catalog_format(
        module->catalog, "%s\n%s\n%.*s\n%" PRIu32 "\n%" PRIu32, module_stem(module), function->name,
        (int32_t)file.size, (const char *)file.data, function->line, function->ordinal);
    free(file.data);
    return key;
}

const struct function *function_intern(struct function described)
{
    struct catalog *const catalog = described.module->catalog;
    described.named = described.name != NULL;
    if (!described.named)
        described.name =
            catalog_format(catalog, "%s+0x%" PRIx64, described.module->name, described.start);
    if (!described.file)
        described.file = catalog_string(catalog, span_of(""));
    described.title =
        function_title(catalog, described.name, described.sharers, described.sharer_count);
    described.key = key_of(&described);
    const struct function_identity identity = {described.module, described.key, described.title};
    struct function_entry *entry;
    /* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): it cannot see the bytes of a pointer */
    HASH_FIND(hh, catalog->functions, &identity, sizeof identity, entry);
    if (entry)
        return &entry->function;
    const size_t size = described.sharer_count * sizeof *described.sharers;
    described.sharers =
        size ? pool_keep(&catalog->pool, xmemdup(described.sharers, size, size)) : NULL;
    entry = pool_zeroed(&catalog->pool, sizeof *entry);
    entry->identity = identity;
    entry->function = described;
    HASH_ADD(hh, catalog->functions, identity, sizeof identity, entry);
    return &entry->function;
}

void functions_release(struct catalog *catalog)
{
    HASH_CLEAR(hh, catalog->functions);
}
