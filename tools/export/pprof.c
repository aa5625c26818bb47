/* pprof's profile.proto, gzipped. The repeated fields of a message may be interleaved, so each
 * string, function and location is written when it is first needed. */
#include "tools/export/formats.h"

#include "tools/base/fields.h"
#include "tools/base/ids.h"
#include "tools/base/message.h"
#include "tools/base/unicode.h"
#include "tools/reader/symbols/symbols.h"

#include <zlib.h>

/* The fields of the messages that are used here. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2 };
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

enum wire_type { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
enum { PIECE_SIZE = 1 << 16, GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8 };

struct writer {
    FILE *stream;
    z_stream compressor;
    struct buffer profile; /* what is not compressed yet */
    uint64_t string_count;
    struct number_map strings; /* by address */
    struct ids mappings;
    struct ids functions;
    struct ids locations;
    bool has_paths; /* which adds two sample types: entries, and the count again, by line */
};

static void put_number(struct buffer *message, uint32_t field, uint64_t number)
{
    buffer_put_number(message, field << 3 | WIRE_NUMBER);
    buffer_put_number(message, number);
}

static void put_bytes(struct buffer *message, uint32_t field, struct span bytes)
{
    buffer_put_number(message, field << 3 | WIRE_BYTES);
    buffer_put_text(message, bytes);
}

/* Frees the part. */
static void put_part(struct buffer *message, uint32_t field, struct buffer *part)
{
    put_bytes(message, field, (struct span){(const char *)part->data, part->size});
    free(part->data);
}

static void compress_profile(struct writer *writer, int32_t flush)
{
    z_stream *const compressor = &writer->compressor;
    uint8_t piece[PIECE_SIZE];
    compressor->next_in = writer->profile.data;
    compressor->avail_in = (uInt)writer->profile.size;
    do {
        compressor->next_out = piece;
        compressor->avail_out = sizeof piece;
        deflate(compressor, flush);
        fwrite(piece, 1, sizeof piece - compressor->avail_out, writer->stream);
    } while (compressor->avail_out == 0);
    writer->profile.size = 0;
}

/* Frees the text. */
static uint64_t add_string(struct writer *writer, char *text)
{
    put_bytes(&writer->profile, PROFILE_STRING, span_of(text));
    free(text);
    return writer->string_count++;
}

/* For a text that stays at its address. */
static uint64_t string_id(struct writer *writer, const char *text)
{
    if (*text == '\0')
        return 0;
    struct number_entry *const known = number_map_insert(&writer->strings, (uintptr_t)text);
    if (known->number == 0)
        known->number = add_string(writer, unicode_printable(text));
    return known->number;
}

/* Addresses are offsets in their module, so every mapping starts at 0. It claims to have all its
 * names, so that pprof does not look for a binary that may have changed. */
static uint64_t mapping_id(struct writer *writer, const char *path, const char *build_id)
{
    uint64_t id;
    if (!ids_add(&writer->mappings, (struct id_key){{(uintptr_t)path, (uintptr_t)build_id}}, &id))
        return id;
    struct buffer mapping = {0};
    put_number(&mapping, MAPPING_ID, id);
    put_number(&mapping, MAPPING_LIMIT, INT64_MAX);
    put_number(&mapping, MAPPING_FILE, string_id(writer, path));
    put_number(&mapping, MAPPING_BUILD_ID, string_id(writer, build_id));
    for (uint32_t field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(&mapping, field, true);
    put_part(&writer->profile, PROFILE_MAPPING, &mapping);
    return id;
}

static uint64_t function_id(struct writer *writer, const struct label *label)
{
    const char *const file = label->location ? label->location->file : "";
    uint64_t id;
    if (!ids_add(&writer->functions,
                 (struct id_key){{label->kind, (uintptr_t)label->name, (uintptr_t)file}}, &id))
        return id;
    struct buffer function = {0};
    put_number(&function, FUNCTION_ID, id);
    put_number(&function, FUNCTION_NAME, add_string(writer, label_text(label)));
    put_number(&function, FUNCTION_FILE, string_id(writer, file));
    put_part(&writer->profile, PROFILE_FUNCTION, &function);
    return id;
}

static void put_line(struct writer *writer, struct buffer *location, const struct label *label)
{
    struct buffer line = {0};
    put_number(&line, LINE_FUNCTION, function_id(writer, label));
    put_number(&line, LINE_NUMBER, label->location ? label->location->line : 0);
    put_part(location, LOCATION_LINE, &line);
}

static void put_frame(struct writer *writer, struct buffer *location, struct frame *frame)
{
    const struct module_key *const module = &frame->key.module->key;
    const struct locations locations = frame_locations(frame);
    put_number(location, LOCATION_MAPPING, mapping_id(writer, module->path, module->build_id));
    put_number(location, LOCATION_ADDRESS, frame->key.offset);
    for (size_t index = 0; index < locations.count; index++) {
        const struct location *const place = &locations.items[index];
        put_line(writer, location, &(struct label){LABEL_FUNCTION, place->function, frame, place});
    }
}

/* A location is a frame with all the functions inlined at it, or a label that has no frame. */
static uint64_t location_id(struct writer *writer, const struct label *label)
{
    const void *const identity = label->frame      ? (const void *)label->frame
                                 : label->location ? (const void *)label->location
                                                   : label->name;
    uint64_t id;
    if (!ids_add(&writer->locations, (struct id_key){{label->kind, (uintptr_t)identity}}, &id))
        return id;
    struct buffer location = {0};
    put_number(&location, LOCATION_ID, id);
    if (label->module && !label->frame)
        put_number(&location, LOCATION_MAPPING,
                   mapping_id(writer, label->module->key.path, label->module->key.build_id));
    if (label->frame)
        put_frame(writer, &location, label->frame);
    else
        put_line(writer, &location, label);
    put_part(&writer->profile, PROFILE_LOCATION, &location);
    return id;
}

static size_t weight_count(const struct writer *writer)
{
    return writer->has_paths ? WEIGHTS : WEIGHT_ENTRIES;
}

static void add_sample(struct writer *writer, const struct sample *sample, bool by_line)
{
    struct buffer locations = {0};
    struct path path = {.sample = sample};
    for (struct label label; path_next(&path, PATH_FROM_INNERMOST, &label);)
        if (path.location == 0)
            buffer_put_number(&locations, location_id(writer, &label));
    struct buffer values = {0};
    for (size_t weight = 0; weight < weight_count(writer); weight++)
        buffer_put_number(&values, by_line ? 0 : MIN(sample->weights[weight], INT64_MAX));
    if (writer->has_paths)
        buffer_put_number(&values, by_line ? MIN(sample->weights[WEIGHT_COUNT], INT64_MAX) : 0);
    struct buffer message = {0};
    put_part(&message, SAMPLE_LOCATIONS, &locations);
    put_part(&message, SAMPLE_VALUES, &values);
    put_part(&writer->profile, PROFILE_SAMPLE, &message);
}

static void add_sample_type(struct writer *writer, const char *name, const char *unit)
{
    struct buffer type = {0};
    put_number(&type, VALUE_TYPE_NAME, string_id(writer, name));
    put_number(&type, VALUE_TYPE_UNIT, string_id(writer, unit));
    put_part(&writer->profile, PROFILE_SAMPLE_TYPE, &type);
}

static void add_sample_types(struct writer *writer, const struct run *run)
{
    const char *const unit = strcmp(run_unit(run), "nanoseconds") == 0 ? "nanoseconds" : "count";
    const char *const units[WEIGHTS] = {
        [WEIGHT_COUNT] = unit,    [WEIGHT_ALLOCATOR] = unit,  [WEIGHT_CALLS] = "count",
        [WEIGHT_BYTES] = "bytes", [WEIGHT_UNFREED] = "bytes", [WEIGHT_LEAKED] = "bytes",
        [WEIGHT_PEAK] = "bytes",  [WEIGHT_TEMPORARY] = unit,  [WEIGHT_ENTRIES] = "count"};
    for (size_t weight = 0; weight < weight_count(writer); weight++)
        add_sample_type(writer, weight_names[weight], units[weight]);
    if (writer->has_paths)
        add_sample_type(writer, "lines", unit);
    put_number(&writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE,
               string_id(writer, weight_names[WEIGHT_COUNT]));
}

static void add_heading(struct writer *writer, const struct totals *totals)
{
    const struct run *const run = totals->run;
    add_string(writer, xstrdup(""));
    add_sample_types(writer, run);
    put_number(&writer->profile, PROFILE_TIME, run->start_time);
    put_number(
        &writer->profile, PROFILE_COMMENT,
        string_id(writer, catalog_format(run->catalog, "Counter: %s",
                                         run_counter_text(run, totals->exact, totals->complete))));
    /* pprof takes the first mapping for the program. */
    mapping_id(writer, run_fact(run, TRACE_FACT_PROGRAM), "");
}

static void add_samples(struct writer *writer, const struct samples *samples, bool by_line)
{
    for (size_t index = 0; index < samples->count; index++) {
        progress_show("Finding names", index, samples->count);
        if (!by_line || samples->items[index]->call_path)
            add_sample(writer, samples->items[index], by_line);
        if (writer->profile.size >= PIECE_SIZE)
            compress_profile(writer, Z_NO_FLUSH);
    }
}

void export_pprof(const struct export_request *request)
{
    struct writer writer = {.stream = request->stream,
                            .has_paths = request->totals->profile.kind == PROFILE_KIND_PATHS};
    if (deflateInit2(&writer.compressor, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        xmalloc_failed(PIECE_SIZE);
    struct samples samples =
        samples_of(request->totals->run, request->totals->filter, &request->totals->profile);
    add_heading(&writer, request->totals);
    add_samples(&writer, &samples, false);
    /* Paths have no lines and lines no paths, so each needs samples of its own. */
    struct samples lines = {PROFILE_KIND_LINES, profile_distinct_names(&request->totals->profile)};
    if (writer.has_paths)
        samples_add_run(&lines, request->totals->run, request->totals->filter);
    add_samples(&writer, &lines, true);
    compress_profile(&writer, Z_FINISH);
    deflateEnd(&writer.compressor);
    free(writer.profile.data);
    number_map_free(&writer.strings);
    ids_free(&writer.mappings);
    ids_free(&writer.functions);
    ids_free(&writer.locations);
    samples_free(&samples);
    samples_free(&lines);
}
