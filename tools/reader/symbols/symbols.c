#include "tools/reader/symbols/symbols.h"

#include "tools/reader/symbols/binary.h"

#include <inttypes.h>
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
