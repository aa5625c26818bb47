#include "tools/reader/symbols/catalog.h"

#include "tools/base/fields.h"

struct string_entry {
    UT_hash_handle hh;
    char text[];
};

struct catalog *catalog_new(void)
{
    struct catalog *const catalog = xcalloc(1, sizeof *catalog);
    const char *const empty = catalog_string(catalog, span_of(""));
    catalog->no_name = catalog_name(catalog, span_of("(unknown)"));
    catalog->no_module = catalog_module(catalog, (struct module_key){empty, empty, 0}, 0);
    catalog->no_frame = catalog_frame(catalog->no_module, 0);
    catalog->no_stack = catalog_stack(catalog, &catalog->no_frame, 0);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    HASH_CLEAR(hh, catalog->strings);
    HASH_CLEAR(hh, catalog->names);
    HASH_CLEAR(hh, catalog->modules);
    HASH_CLEAR(hh, catalog->frames);
    HASH_CLEAR(hh, catalog->stacks);
    warnings_free(&catalog->warnings);
    pool_free(&catalog->pool);
    free(catalog);
}

static const char *string_with_zeros_escaped(struct catalog *catalog, struct span text)
{
    struct buffer escaped = {0};
    for (size_t at = 0; at < text.length; at++)
        buffer_put(&escaped, text.data[at] ? &text.data[at] : "\\x00", text.data[at] ? 1 : 4);
    const char *const string =
        catalog_string(catalog, (struct span){(const char *)escaped.data, escaped.size});
    free(escaped.data);
    return string;
}

const char *catalog_string(struct catalog *catalog, struct span text)
{
    if (memchr(text.data, '\0', text.length))
        return string_with_zeros_escaped(catalog, text);
    struct string_entry *entry;
    HASH_FIND(hh, catalog->strings, text.data, (uint32_t)text.length, entry);
    if (!entry) {
        entry = pool_zeroed(&catalog->pool, sizeof *entry + text.length + 1);
        memcpy(entry->text, text.data, text.length);
        HASH_ADD_KEYPTR(hh, catalog->strings, entry->text, (uint32_t)text.length, entry);
    }
    return entry->text;
}

const char *catalog_format(struct catalog *catalog, const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text, format);
    const char *const string = catalog_string(catalog, span_of(text));
    free(text);
    return string;
}

const struct name *catalog_name(struct catalog *catalog, struct span text)
{
    const char *const string = catalog_string(catalog, text);
    struct name *name;
    HASH_FIND_PTR(catalog->names, &string, name);
    if (!name) {
        name = pool_zeroed(&catalog->pool, sizeof *name);
        *name = (struct name){.text = string, .index = catalog->name_count++};
        HASH_ADD_PTR(catalog->names, text, name);
    }
    return name;
}

struct module *catalog_find_module(const struct catalog *catalog, struct module_key key)
{
    struct module *module;
    /* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): it cannot see the bytes of a pointer */
    HASH_FIND(hh, catalog->modules, &key, sizeof key, module);
    return module;
}

struct module *catalog_module(struct catalog *catalog, struct module_key key, uint64_t seen_at)
{
    if (*key.build_id)
        key.run_id = 0;
    struct module *module = catalog_find_module(catalog, key);
    if (!module) {
        module = pool_zeroed(&catalog->pool, sizeof *module);
        *module =
            (struct module){.key = key,
                            .name = catalog_string(catalog, span_of(path_last_part(key.path))),
                            .first_seen = seen_at,
                            .catalog = catalog};
        HASH_ADD(hh, catalog->modules, key, sizeof key, module);
    }
    module->first_seen = MIN(module->first_seen, seen_at);
    return module;
}

void module_add_caveat(struct module *module, const char *text)
{
    module->caveat = text;
    warnings_add(&module->catalog->warnings, "%s", text);
}

struct frame *catalog_frame(struct module *module, uint64_t offset)
{
    struct catalog *const catalog = module->catalog;
    const struct frame_key key = {module, offset};
    struct frame *frame;
    /* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): it cannot see the bytes of a pointer */
    HASH_FIND(hh, catalog->frames, &key, sizeof key, frame);
    if (!frame) {
        frame = pool_zeroed(&catalog->pool, sizeof *frame);
        frame->key = key;
        HASH_ADD(hh, catalog->frames, key, sizeof key, frame);
    }
    return frame;
}

const struct stack *catalog_stack(struct catalog *catalog, struct frame *const *frames,
                                  uint32_t depth)
{
    const uint32_t size = depth * (uint32_t)sizeof(struct frame *);
    struct stack *stack;
    HASH_FIND(hh, catalog->stacks, frames, size, stack);
    if (!stack) {
        stack = pool_zeroed(&catalog->pool, sizeof *stack + size);
        stack->index = catalog->stack_count++;
        stack->depth = depth;
        memcpy(stack->frames, frames, size);
        HASH_ADD_KEYPTR(hh, catalog->stacks, stack->frames, size, stack);
    }
    return stack;
}
