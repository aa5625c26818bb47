#include "tools/reader/symbols/symbols.h"

#include "tools/reader/symbols/binary.h"
#include "tools/reader/symbols/places.h"

#include <inttypes.h>

const char *frame_function(struct frame *frame)
{
    if (frame->function || frame->locations.count > 0)
        return frame->function;
    struct binary *const binary = binary_of(frame->key.module);
    const struct naming naming =
        binary ? binary_names_at(binary, frame->key.offset) : (struct naming){0};
    if (naming.count > 0)
        frame->function = naming.names[0];
    if (naming.count > 1)
        frame->title = function_title(frame->key.module->catalog, frame->function, naming.names + 1,
                                      naming.count - 1);
    free(naming.names);
    return frame->function;
}

const char *location_title(const struct frame *frame, const struct location *location)
{
    return frame->title && location->function == frame->function ? frame->title
                                                                 : location->function;
}

static const char *address_text(const struct frame *frame)
{
    const struct module *const module = frame->key.module;
    return catalog_format(module->catalog, "%s%s0x%" PRIx64, module->name, *module->name ? "+" : "",
                          frame->key.offset);
}

static struct location completed(const struct frame *frame, struct location given)
{
    return (struct location){
        .function = given.function ? given.function : address_text(frame),
        .file = given.file ? given.file : catalog_string(frame->key.module->catalog, span_of("")),
        .line = given.line,
        .named = given.function != NULL};
}

void frame_set_locations(struct frame *frame, const struct location *locations, size_t count)
{
    struct catalog *const catalog = frame->key.module->catalog;
    struct location *const copies = pool_zeroed(&catalog->pool, count * sizeof *copies);
    for (size_t index = 0; index < count; index++)
        copies[index] = completed(frame, locations[index]);
    frame->locations = (struct locations){copies, count};
    frame->function = locations[count - 1].function;
    frame->from_symbols = true;
}

struct locations frame_locations(struct frame *frame)
{
    if (frame->locations.count > 0)
        return frame->locations;
    struct location found[MAX_LOCATIONS] = {0};
    struct binary *const binary = binary_of(frame->key.module);
    const size_t count = binary ? binary_locate(binary, frame->key.offset, found) : 1;
    if (frame_function(frame))
        found[count - 1].function = frame->function;
    frame_set_locations(frame, found, count);
    frame->from_symbols = binary != NULL;
    return frame->locations;
}

const struct location *frame_plain_location(struct frame *frame)
{
    struct catalog *const catalog = frame->key.module->catalog;
    const char *const function = frame_function(frame);
    struct location *const location = pool_zeroed(&catalog->pool, sizeof *location);
    *location = completed(frame, (struct location){.function = function});
    return location;
}

const char *location_text(const struct frame *frame, const struct location *location)
{
    if (location->line == 0 || *location->file == '\0')
        return address_text(frame);
    return catalog_format(frame->key.module->catalog, "%s:%" PRIu32, path_last_part(location->file),
                          location->line);
}

const char *location_phrase(const struct frame *frame, const struct location *location)
{
    struct catalog *const catalog = frame->key.module->catalog;
    return location->named && location->line == 0
               ? catalog_format(catalog, "in %s", location->function)
               : catalog_format(catalog, "at %s", location_text(frame, location));
}

void symbols_release(struct catalog *catalog)
{
    for (struct module *module = catalog->modules; module; module = module->hh.next)
        places_release(module);
    binaries_release(catalog);
    functions_release(catalog);
}
