#include "tools/reader/symbols/places.h"

#include "tools/reader/symbols/binary.h"

struct places {
    struct address_ranges kept; /* owners are struct place */
    bool sorted;
    struct place last;
    /* The function that the binary last gave, and its bounds. */
    const struct function *function;
    struct extent function_extent;
};

static struct places *places_of(struct module *module)
{
    if (!module->places)
        module->places = xcalloc(1, sizeof *module->places);
    return module->places;
}

void places_add_kept(struct module *module, const struct place *items, size_t count)
{
    struct places *const places = places_of(module);
    /* Not address_ranges_add: a place may start at 0. */
    for (const struct place *place = items; place < items + count; place++)
        APPEND(places->kept.items, places->kept.count,
               (struct address_range){place->start, place->end, 0, place});
    places->sorted = false;
    places->last = (struct place){0};
}

static const struct function *stand_in(struct module *module)
{
    const char *const name =
        *module->name ? catalog_format(module->catalog, "(unknown code in %s)", module_stem(module))
                      : catalog_string(module->catalog, span_of(GENERATED_CODE));
    return function_intern((struct function){.module = module, .name = name});
}

static struct place find_place(struct module *module, struct places *places, uint64_t offset)
{
    struct extent extent = EVERY_ADDRESS;
    if (!places->sorted)
        address_ranges_sort(&places->kept);
    places->sorted = true;
    const struct address_range *const kept = address_ranges_find(&places->kept, offset, &extent);
    if (kept)
        return *(const struct place *)kept->owner;

    const char *const no_file = module->catalog->no_module->name;
    struct binary *const binary = binary_of(module);
    if (!binary)
        return (struct place){stand_in(module), no_file, 0, extent.start, extent.end, false};
    if (offset < places->function_extent.start || offset >= places->function_extent.end)
        places->function = binary_function_at(binary, module, offset, &places->function_extent);
    extent = places->function_extent;
    const struct location line = binary_line_at(binary, offset, &extent);
    return (struct place){places->function, line.file ? line.file : no_file,
                          line.line,        extent.start,
                          extent.end,       true};
}

struct place place_at(struct module *module, uint64_t offset)
{
    struct places *const places = places_of(module);
    if (offset < places->last.start || offset >= places->last.end)
        places->last = find_place(module, places, offset);
    return places->last;
}

void places_release(struct module *module)
{
    if (module->places)
        free(module->places->kept.items);
    free(module->places);
}
