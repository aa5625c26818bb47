#include "tools/reader/trace/kept_symbols.h"

#include "tools/base/message.h"
#include "tools/base/number_map.h"
#include "tools/reader/symbols/binary.h"
#include "tools/reader/symbols/symbols.h"

#include <inttypes.h>

enum { SYMBOLS_VERSION = 1, LARGEST_SYMBOL_FILE = 1 << 30 };

struct symbols_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of all that follows */
};

char *kept_symbols_path(struct span folder, uint64_t run_id)
{
    return string_format("%.*s/%016" PRIx64 ".symbols", (int32_t)folder.length, folder.data,
                         run_id);
}

struct encoder {
    struct buffer bytes;
    struct number_map strings; /* the catalog's pointer to the number that refers to it */
    struct number_map frames;  /* those written */
};

/* A string is 0 for none, 1 and a text the first time, and from then on 2 + its place among the
 * texts. */
static void put_string(struct encoder *encoder, const char *string)
{
    if (!string) {
        buffer_put_number(&encoder->bytes, 0);
        return;
    }
    struct number_entry *const entry = number_map_insert(&encoder->strings, (uintptr_t)string);
    buffer_put_number(&encoder->bytes, entry->number ? entry->number : 1);
    if (entry->number == 0) {
        entry->number = encoder->strings.count + 1;
        buffer_put_text(&encoder->bytes, span_of(string));
    }
}

static void put_frame(struct encoder *encoder, struct frame *frame)
{
    const struct locations locations = frame_locations(frame);
    if (!frame->from_symbols || number_map_insert(&encoder->frames, (uintptr_t)frame)->number++)
        return;
    const struct module_key *const module = &frame->key.module->key;
    put_string(encoder, module->path);
    put_string(encoder, module->build_id);
    buffer_put_number(&encoder->bytes, module->run_id);
    buffer_put_number(&encoder->bytes, frame->key.offset);
    buffer_put_number(&encoder->bytes, locations.count);
    for (size_t index = 0; index < locations.count; index++) {
        const struct location *const location = &locations.items[index];
        put_string(encoder, location->named ? location->function : NULL);
        put_string(encoder, location->file);
        buffer_put_number(&encoder->bytes, location->line);
    }
}

struct buffer kept_symbols_encode(struct run *const *runs, size_t run_count)
{
    struct encoder encoder = {0};
    struct symbols_header header = {SYMBOLS_MAGIC, SYMBOLS_VERSION, 0};
    buffer_extend(&encoder.bytes, sizeof header);
    for (size_t run = 0; run < run_count; run++) {
        for (size_t index = 0; index < runs[run]->image_count; index++) {
            const struct image *const image = runs[run]->images[index];
            for (size_t frame = 1; frame < image->frame_count; frame++) {
                progress_show("Finding names", encoder.frames.count,
                              HASH_COUNT(image->catalog->frames));
                put_frame(&encoder, image->frames[frame]);
            }
        }
    }
    header.checksum =
        trace_checksum(encoder.bytes.data + sizeof header, encoder.bytes.size - sizeof header);
    memcpy(encoder.bytes.data, &header, sizeof header);
    number_map_free(&encoder.strings);
    number_map_free(&encoder.frames);
    return encoder.bytes;
}

struct decoder {
    struct catalog *catalog;
    struct fields fields;
    const char **strings;
    size_t string_count;
};

static const char *take_string(struct decoder *decoder)
{
    const uint64_t number = fields_number_up_to(&decoder->fields, decoder->string_count + 1);
    if (number != 1)
        return number ? decoder->strings[number - 2] : NULL;
    const char *const string = catalog_string(decoder->catalog, fields_text(&decoder->fields));
    APPEND(decoder->strings, decoder->string_count, string);
    return string;
}

static void take_frame(struct decoder *decoder)
{
    struct module_key module;
    module.path = take_string(decoder);
    module.build_id = take_string(decoder);
    module.run_id = fields_number(&decoder->fields);
    const uint64_t offset = fields_number(&decoder->fields);
    const size_t count = fields_number_up_to(&decoder->fields, MAX_LOCATIONS);
    struct location locations[MAX_LOCATIONS];
    for (size_t index = 0; index < count; index++) {
        locations[index].function = take_string(decoder);
        locations[index].file = take_string(decoder);
        locations[index].line = (uint32_t)fields_number(&decoder->fields);
    }
    decoder->fields.failed |= !module.path || !module.build_id || count == 0;
    if (decoder->fields.failed)
        return;
    struct frame *const frame =
        catalog_frame(catalog_module(decoder->catalog, module, UINT64_MAX), offset);
    if (!frame->from_symbols)
        frame_set_locations(frame, locations, count);
}

static bool decode(struct catalog *catalog, const uint8_t *bytes, size_t size)
{
    struct symbols_header header;
    memcpy(&header, bytes, sizeof header);
    struct decoder decoder = {.catalog = catalog,
                              .fields = fields_in(bytes + sizeof header, size - sizeof header)};
    if (memcmp(header.magic, SYMBOLS_MAGIC, sizeof header.magic) != 0 ||
        header.version != SYMBOLS_VERSION ||
        header.checksum != trace_checksum(decoder.fields.at, fields_left(&decoder.fields)))
        return false;
    while (!decoder.fields.failed && fields_left(&decoder.fields) > 0)
        take_frame(&decoder);
    free(decoder.strings);
    return !decoder.fields.failed;
}

void kept_symbols_load(struct catalog *catalog, const struct source *source)
{
    const bool plausible =
        source->size >= sizeof(struct symbols_header) && source->size <= LARGEST_SYMBOL_FILE;
    uint8_t *const bytes = plausible ? xmalloc(source->size) : NULL;
    if (!bytes || !source_read(source, 0, bytes, source->size) ||
        !decode(catalog, bytes, source->size))
        warnings_add(&catalog->warnings,
                     "%s is damaged or from a newer detshim, so names come from the binaries",
                     source->path);
    free(bytes);
}
