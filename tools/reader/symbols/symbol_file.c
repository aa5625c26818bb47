#include "tools/reader/symbols/symbol_file.h"

#include "include/detshim_trace.h"
#include "tools/reader/symbols/places.h"
#include "tools/reader/symbols/symbols.h"

enum { LARGEST_SYMBOL_FILE = 1 << 30, FIELDS_OF_A_PLACE = 5 };

struct decoder {
    struct catalog *catalog;
    uint32_t version;
    struct fields fields;
    const char **strings;
    size_t string_count;
};

static uint64_t take_number(struct decoder *decoder)
{
    return fields_number(&decoder->fields);
}

static uint64_t take_step(struct decoder *decoder, uint64_t from)
{
    const uint64_t step = take_number(decoder);
    return from + ((step >> 1) ^ -(step & 1));
}

static const char *take_string(struct decoder *decoder)
{
    const uint64_t number =
        fields_number_up_to(&decoder->fields, STRING_FIRST_REPEAT + decoder->string_count - 1);
    if (number != STRING_NEW)
        return number == STRING_NONE ? NULL : decoder->strings[number - STRING_FIRST_REPEAT];
    const char *const string = catalog_string(decoder->catalog, fields_text(&decoder->fields));
    APPEND(decoder->strings, decoder->string_count, string);
    return string;
}

static const char *take_required_string(struct decoder *decoder)
{
    const char *const string = take_string(decoder);
    decoder->fields.failed |= !string;
    return string ? string : decoder->catalog->no_module->name;
}

static struct module *take_module(struct decoder *decoder)
{
    struct module_key key;
    key.path = take_required_string(decoder);
    key.build_id = take_required_string(decoder);
    key.run_id = take_number(decoder);
    return catalog_module(decoder->catalog, key, UINT64_MAX);
}

static void take_frame(struct decoder *decoder, struct module *module)
{
    const uint64_t offset = take_number(decoder);
    const size_t count = fields_number_up_to(&decoder->fields, MAX_LOCATIONS);
    struct location locations[MAX_LOCATIONS];
    for (size_t index = 0; index < count; index++) {
        locations[index].function = take_string(decoder);
        locations[index].file = take_string(decoder);
        locations[index].line = (uint32_t)take_number(decoder);
    }
    const char *const title = decoder->version > 1 ? take_string(decoder) : NULL;
    decoder->fields.failed |= count == 0;
    if (decoder->fields.failed)
        return;
    struct frame *const frame = catalog_frame(module, offset);
    if (frame->from_symbols)
        return;
    frame_set_locations(frame, locations, count);
    frame->title = title;
}

static const struct function *take_function(struct decoder *decoder, struct module *module)
{
    struct function function = {.module = module};
    function.name = take_string(decoder);
    function.file = take_string(decoder);
    function.line = (uint32_t)take_number(decoder);
    function.ordinal = (uint32_t)take_number(decoder);
    const char **sharers = NULL;
    for (uint64_t left = take_number(decoder); left > 0 && !decoder->fields.failed; left--)
        APPEND(sharers, function.sharer_count, take_required_string(decoder));
    function.sharers = sharers;
    if (!function.name) {
        function.start = take_number(decoder);
        function.shape = (uint32_t)take_number(decoder);
    }
    const struct function *const interned = function_intern(function);
    free(sharers);
    return interned;
}

static void take_columns(struct decoder *decoder, struct place *places, size_t count,
                         const struct function *const *functions, size_t function_count)
{
    for (size_t index = 0; index < count; index++)
        places[index].start = take_number(decoder);
    for (size_t index = 0; index < count; index++) {
        places[index].start += index ? places[index - 1].end : 0;
        places[index].end = places[index].start + take_number(decoder);
    }
    for (uint64_t index = 0, number = 0; index < count; index++) {
        number = take_step(decoder, number);
        decoder->fields.failed |= number >= function_count;
        if (decoder->fields.failed)
            return;
        places[index].function = functions[number];
    }
    for (size_t index = 0; index < count; index++) {
        const char *const file = take_string(decoder);
        places[index].file = file ? file : places[index].function->file;
    }
    for (size_t index = 0; index < count; index++) {
        places[index].line = (uint32_t)take_step(decoder, index ? places[index - 1].line : 0);
        places[index].from_symbols = true;
    }
}

static void take_places(struct decoder *decoder, struct module *module)
{
    const struct function **functions = NULL;
    size_t function_count = 0;
    for (uint64_t left = take_number(decoder); left > 0 && !decoder->fields.failed; left--)
        APPEND(functions, function_count, take_function(decoder, module));
    const size_t count =
        fields_number_up_to(&decoder->fields, fields_left(&decoder->fields) / FIELDS_OF_A_PLACE);
    struct place *const places = NEW_ARRAY(places, count);
    take_columns(decoder, pool_keep(&decoder->catalog->pool, places), count, functions,
                 function_count);
    if (!decoder->fields.failed)
        places_add_kept(module, places, count);
    free(functions);
}

static void take_entry(struct decoder *decoder)
{
    const uint64_t kind = decoder->version > 1
                              ? fields_number_up_to(&decoder->fields, SYMBOL_FILE_CAVEAT)
                              : SYMBOL_FILE_FRAME;
    struct module *const module = take_module(decoder);
    if (kind == SYMBOL_FILE_FRAME)
        take_frame(decoder, module);
    else if (kind == SYMBOL_FILE_PLACES)
        take_places(decoder, module);
    else
        module_add_caveat(module, take_required_string(decoder));
}

static bool decode(struct catalog *catalog, const uint8_t *bytes, size_t size)
{
    struct symbol_file_header header;
    memcpy(&header, bytes, sizeof header);
    struct decoder decoder = {catalog, header.version,
                              fields_in(bytes + sizeof header, size - sizeof header)};
    if (memcmp(header.magic, SYMBOL_FILE_MAGIC, sizeof header.magic) != 0 || header.version == 0 ||
        header.version > SYMBOL_FILE_VERSION ||
        header.checksum != trace_checksum(decoder.fields.at, fields_left(&decoder.fields)))
        return false;
    while (!decoder.fields.failed && fields_left(&decoder.fields) > 0)
        take_entry(&decoder);
    free(decoder.strings);
    return !decoder.fields.failed;
}

void symbol_file_load(struct catalog *catalog, const struct source *source)
{
    const bool plausible =
        source->size >= sizeof(struct symbol_file_header) && source->size <= LARGEST_SYMBOL_FILE;
    uint8_t *const bytes = plausible ? xmalloc(source->size) : NULL;
    if (!bytes || !source_read(source, 0, bytes, source->size) ||
        !decode(catalog, bytes, source->size))
        warnings_add(&catalog->warnings,
                     "%s is damaged or from a newer detshim, so names come from the binaries",
                     source->path);
    free(bytes);
}
