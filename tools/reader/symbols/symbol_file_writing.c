#include "tools/reader/symbols/symbol_file.h"

#include "include/detshim_trace.h"
#include "tools/base/number_map.h"
#include "tools/reader/symbols/places.h"
#include "tools/reader/symbols/symbols.h"

struct module_places {
    struct module *module;
    struct place *items; /* in the order of their first mention */
    size_t count;
    struct number_map ends; /* of the items, to their starts */
};

struct symbol_writer {
    struct buffer bytes;
    struct number_map strings; /* the catalog's pointer to the number that refers to it */
    struct number_map frames;  /* those written */
    struct module_places *modules;
    size_t module_count;
    struct number_map module_numbers; /* to an index + 1 */
    struct place last;
};

struct symbol_writer *symbol_writer_new(void)
{
    struct symbol_writer *const writer = xcalloc(1, sizeof *writer);
    buffer_extend(&writer->bytes, sizeof(struct symbol_file_header));
    return writer;
}

static void put_number(struct symbol_writer *writer, uint64_t number)
{
    buffer_put_number(&writer->bytes, number);
}

/* Zigzagged, so that a small step in either direction is a small number. */
static void put_step(struct symbol_writer *writer, uint64_t from, uint64_t to)
{
    put_number(writer, to >= from ? 2 * (to - from) : 2 * (from - to) - 1);
}

static void put_string(struct symbol_writer *writer, const char *string)
{
    if (!string) {
        put_number(writer, STRING_NONE);
        return;
    }
    struct number_entry *const entry = number_map_insert(&writer->strings, (uintptr_t)string);
    put_number(writer, entry->number ? entry->number : STRING_NEW);
    if (entry->number == 0) {
        entry->number = STRING_FIRST_REPEAT + writer->strings.count - 1;
        buffer_put_text(&writer->bytes, span_of(string));
    }
}

static void begin_entry(struct symbol_writer *writer, enum symbol_file_entry kind,
                        const struct module *module)
{
    put_number(writer, kind);
    put_string(writer, module->key.path);
    put_string(writer, module->key.build_id);
    put_number(writer, module->key.run_id);
}

static struct module_places *note_module(struct symbol_writer *writer, struct module *module)
{
    struct number_entry *const entry =
        number_map_insert(&writer->module_numbers, (uintptr_t)module);
    if (entry->number == 0) {
        APPEND(writer->modules, writer->module_count, (struct module_places){module});
        entry->number = writer->module_count;
    }
    return &writer->modules[entry->number - 1];
}

void symbol_writer_add_frame(struct symbol_writer *writer, struct frame *frame)
{
    const struct locations locations = frame_locations(frame);
    if (!frame->from_symbols || number_map_insert(&writer->frames, (uintptr_t)frame)->number++)
        return;
    note_module(writer, frame->key.module);
    begin_entry(writer, SYMBOL_FILE_FRAME, frame->key.module);
    put_number(writer, frame->key.offset);
    put_number(writer, locations.count);
    for (size_t index = 0; index < locations.count; index++) {
        const struct location *const location = &locations.items[index];
        put_string(writer, location->named ? location->function : NULL);
        put_string(writer, location->file);
        put_number(writer, location->line);
    }
    put_string(writer, frame->title);
}

void symbol_writer_add_place(struct symbol_writer *writer, struct module *module, uint64_t offset)
{
    if (offset >= writer->last.start && offset < writer->last.end &&
        module == writer->last.function->module)
        return;
    const struct place place = writer->last = place_at(module, offset);
    if (!place.from_symbols || place.start >= place.end)
        return;
    struct module_places *const places = note_module(writer, module);
    struct number_entry *const entry = number_map_insert(&places->ends, place.end);
    if (entry->pointer && entry->number <= place.start)
        return;
    *entry = (struct number_entry){place.end, place.start, module};
    APPEND(places->items, places->count, place);
}

static int compare_places(const void *left, const void *right)
{
    return COMPARE(((const struct place *)left)->start, ((const struct place *)right)->start);
}

/* Places from different symbol files may overlap, and then they agree. Those that only touch are
 * joined if they agree, but no others: another run may have been in the gap. */
static void join_places(struct module_places *places)
{
    SORT(places->items, places->count, compare_places);
    size_t kept = 0;
    for (size_t index = 1; index < places->count; index++) {
        struct place *const last = &places->items[kept];
        struct place next = places->items[index];
        if (next.end <= last->end)
            continue;
        next.start = MAX(next.start, last->end);
        if (next.start == last->end && next.function == last->function && next.file == last->file &&
            next.line == last->line)
            last->end = next.end;
        else
            places->items[++kept] = next;
    }
    places->count = kept + 1;
}

static void put_function(struct symbol_writer *writer, const struct function *function)
{
    put_string(writer, function->named ? function->name : NULL);
    put_string(writer, function->file);
    put_number(writer, function->line);
    put_number(writer, function->ordinal);
    put_number(writer, function->sharer_count);
    for (size_t index = 0; index < function->sharer_count; index++)
        put_string(writer, function->sharers[index]);
    if (!function->named) {
        put_number(writer, function->start);
        put_number(writer, function->shape);
    }
}

/* Each field of the places has a column of its own, which packs better. */
static void put_places(struct symbol_writer *writer, struct module_places *places)
{
    join_places(places);
    const struct place *const items = places->items;
    const size_t count = places->count;
    struct number_map numbers = {0}; /* of the functions, from 1 */
    const struct function **functions = NULL;
    size_t function_count = 0;
    for (size_t index = 0; index < count; index++) {
        struct number_entry *const entry =
            number_map_insert(&numbers, (uintptr_t)items[index].function);
        if (entry->number == 0) {
            APPEND(functions, function_count, items[index].function);
            entry->number = function_count;
        }
    }
    begin_entry(writer, SYMBOL_FILE_PLACES, places->module);
    put_number(writer, function_count);
    for (size_t index = 0; index < function_count; index++)
        put_function(writer, functions[index]);
    put_number(writer, count);
    for (size_t index = 0; index < count; index++)
        put_number(writer, items[index].start - (index ? items[index - 1].end : 0));
    for (size_t index = 0; index < count; index++)
        put_number(writer, items[index].end - items[index].start);
    for (uint64_t index = 0, last = 1; index < count; index++) {
        const uint64_t number = number_map_find(&numbers, (uintptr_t)items[index].function)->number;
        put_step(writer, last, number);
        last = number;
    }
    for (size_t index = 0; index < count; index++)
        put_string(writer,
                   items[index].file == items[index].function->file ? NULL : items[index].file);
    for (size_t index = 0; index < count; index++)
        put_step(writer, index ? items[index - 1].line : 0, items[index].line);
    free(functions);
    number_map_free(&numbers);
}

struct buffer symbol_writer_finish(struct symbol_writer *writer)
{
    for (size_t index = 0; index < writer->module_count; index++) {
        struct module_places *const places = &writer->modules[index];
        if (places->count > 0)
            put_places(writer, places);
        const struct module *described = places->module;
        while (!described->caveat && described->twin)
            described = described->twin;
        if (described->caveat) {
            begin_entry(writer, SYMBOL_FILE_CAVEAT, places->module);
            put_string(writer, described->caveat);
        }
        free(places->items);
        number_map_free(&places->ends);
    }
    const struct buffer bytes = writer->bytes;
    struct symbol_file_header header = {SYMBOL_FILE_MAGIC, SYMBOL_FILE_VERSION};
    header.checksum = trace_checksum(bytes.data + sizeof header, bytes.size - sizeof header);
    memcpy(bytes.data, &header, sizeof header);
    number_map_free(&writer->strings);
    number_map_free(&writer->frames);
    number_map_free(&writer->module_numbers);
    free(writer->modules);
    free(writer);
    return bytes;
}
