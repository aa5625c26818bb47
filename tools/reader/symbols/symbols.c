#include "tools/reader/symbols/symbols.h"

#include "tools/reader/symbols/binary.h"
#include "tools/reader/symbols/demangle.h"

#include <inttypes.h>

/* Moves the module to the front of the catalog's open binaries. If it is new there and the list is
 * full, the binary that was used longest ago is closed, to be opened again on demand. */
static void note_use(struct module *module)
{
    struct module **const open = module->catalog->open_binaries;
    size_t slot = 0;
    while (slot < MOST_OPEN_BINARIES - 1 && open[slot] && open[slot] != module)
        slot++;
    if (open[slot] && open[slot] != module) {
        binary_close(open[slot]->binary);
        open[slot]->binary = NULL;
        open[slot]->binary_sought = false;
    }
    memmove(open + 1, open, slot * sizeof(struct module *));
    open[0] = module;
}

static struct binary *binary_of(struct module *module)
{
    /* A module with no slash in its path, such as the vDSO, was never a file. */
    if (!module->binary_sought && strchr(module->key.path, '/')) {
        const char *problem;
        module->binary = binary_open(module, &problem);
        if (!module->binary)
            warnings_add(&module->catalog->warnings,
                         "%s %s, so its frames are shown as module+offset. `detshim run` and "
                         "`detshim pack` keep the names with a run",
                         module->key.path, problem);
    }
    module->binary_sought = true;
    if (module->binary)
        note_use(module);
    return module->binary;
}

const char *frame_function(struct frame *frame)
{
    if (!frame->function && frame->locations.count == 0) {
        struct binary *const binary = binary_of(frame->key.module);
        const char *const symbol = binary ? binary_symbol_at(binary, frame->key.offset) : NULL;
        frame->function = symbol ? symbol_demangled(frame->key.module->catalog, symbol) : NULL;
    }
    return frame->function;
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
    const size_t count = MAX(1, binary ? binary_locate(binary, frame->key.offset, found) : 0);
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
        if (module->binary)
            binary_close(module->binary);
}
