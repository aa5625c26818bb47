#include "tools/reader/trace/definitions.h"

#include "tools/base/number_map.h"
#include "tools/reader/symbols/demangle.h"
#include "tools/reader/trace/saved_files.h"
#include "tools/reader/trace/stream.h"

struct reading {
    struct image *image;
    struct stream stream;
    struct fields fields;
    struct number_map threads; /* stream number to index + 1 */
    uint64_t block_end;        /* of the last basic block, and its module */
    uint32_t block_module;
};

static struct span take_text(struct reading *reading)
{
    struct span text = fields_text(&reading->fields);
    text.length = MIN(text.length, TRACE_MAX_TEXT);
    return text;
}

static const char *take_string(struct reading *reading)
{
    return catalog_string(reading->image->catalog, take_text(reading));
}

/* An index into an array of `count` things with ids. */
static size_t take_id(struct reading *reading, size_t count)
{
    return fields_number_up_to(&reading->fields, count - 1);
}

static uint32_t take_word(struct reading *reading)
{
    return (uint32_t)fields_number_up_to(&reading->fields, UINT32_MAX);
}

static void define_fact(struct reading *reading)
{
    struct image *const image = reading->image;
    const char *const key = take_string(reading);
    const char *const value = take_string(reading);
    if (!reading->fields.failed)
        APPEND(image->facts, image->fact_count, (struct fact){key, value});
}

static void define_function(struct reading *reading)
{
    struct image *const image = reading->image;
    const uint64_t number = fields_number_up_to(&reading->fields, TRACE_MAX_FUNCTIONS - 1);
    const uint64_t role = fields_number_up_to(&reading->fields, TRACE_ROLE_RESIZE);
    const char *const symbol = take_string(reading);
    if (reading->fields.failed)
        return;
    /* Only operator new and delete are mangled, and their names are short. */
    const char *const name =
        strlen(symbol) < 64 ? symbol_demangled(image->catalog, symbol) : symbol;
    while (image->function_count <= number)
        APPEND(image->functions, image->function_count, (struct allocator_function){0});
    image->functions[number] = (struct allocator_function){
        catalog_name(image->catalog, span_of(name)), (enum trace_role)role};
}

static void define_module(struct reading *reading)
{
    struct image *const image = reading->image;
    const uint64_t load_bias = fields_number(&reading->fields);
    const char *const path = take_string(reading);
    const char *const build_id = build_id_text(image->catalog, take_text(reading));
    const bool plugin = fields_number(&reading->fields);
    const uint64_t file_id = fields_left(&reading->fields) ? fields_number(&reading->fields) : 0;
    struct module *const module = saved_files_module(image, path, build_id, file_id);
    APPEND(image->modules, image->module_count, (struct loaded_module){module, load_bias, plugin});
}

static void define_frame(struct reading *reading)
{
    struct image *const image = reading->image;
    struct module *const module = image->modules[take_id(reading, image->module_count)].module;
    const uint64_t offset = fields_number(&reading->fields);
    if (!reading->fields.failed)
        APPEND(image->frames, image->frame_count, catalog_frame(module, offset));
}

static void define_stack(struct reading *reading)
{
    struct image *const image = reading->image;
    struct frame *frames[TRACE_MAX_FRAMES];
    const uint32_t depth = (uint32_t)fields_number_up_to(&reading->fields, TRACE_MAX_FRAMES);
    for (uint32_t index = 0; index < depth; index++)
        frames[index] = image->frames[take_id(reading, image->frame_count)];
    if (!reading->fields.failed)
        APPEND(image->stacks, image->stack_count, catalog_stack(image->catalog, frames, depth));
}

/* Until its definition is seen, a thread has an identity made from its stream's number. */
static struct thread *thread_of_stream(struct reading *reading, uint32_t stream)
{
    struct image *const image = reading->image;
    struct number_entry *const entry = number_map_insert(&reading->threads, stream + UINT64_C(1));
    if (entry->number == 0) {
        const uint64_t image_key = image->header.identity.key;
        const struct trace_identity unseen = {image_key + stream, image_key, stream,
                                              TRACE_ORIGIN_UNSEEN};
        APPEND(image->threads, image->thread_count,
               (struct thread){.image = image, .identity = unseen, .stream = stream, .name = ""});
        entry->number = image->thread_count;
    }
    return &image->threads[entry->number - 1];
}

static void define_thread(struct reading *reading)
{
    const uint32_t stream = take_word(reading);
    struct trace_identity identity;
    identity.key = fields_number(&reading->fields);
    identity.creator_key = fields_number(&reading->fields);
    identity.ordinal = take_word(reading);
    identity.origin = take_word(reading);
    const uint32_t kernel_id = take_word(reading);
    if (reading->fields.failed)
        return;
    struct thread *const thread = thread_of_stream(reading, stream);
    thread->identity = identity;
    thread->kernel_id = kernel_id;
}

static void define_thread_name(struct reading *reading)
{
    const uint32_t stream = take_word(reading);
    const char *const name = take_string(reading);
    if (!reading->fields.failed)
        thread_of_stream(reading, stream)->name = name;
}

static void define_name(struct reading *reading)
{
    struct image *const image = reading->image;
    const struct span text = take_text(reading);
    if (!reading->fields.failed)
        APPEND(image->names, image->name_count, catalog_name(image->catalog, text));
}

static void define_rename(struct reading *reading)
{
    struct image *const image = reading->image;
    const size_t id = take_id(reading, image->name_count);
    const struct span text = take_text(reading);
    reading->fields.failed |= id == 0;
    if (!reading->fields.failed)
        image->names[id] = text.length ? catalog_name(image->catalog, text) : NULL;
}

static void define_match(struct reading *reading)
{
    struct image *const image = reading->image;
    const char *const pattern = take_string(reading);
    const struct name *const function = image->names[take_id(reading, image->name_count)];
    if (!reading->fields.failed && function)
        APPEND(image->matches, image->match_count, (struct marker_match){pattern, function});
}

static void define_block(struct reading *reading)
{
    enum { MOST_INSTRUCTIONS = 128 };
    struct image *const image = reading->image;
    const uint64_t zigzag = fields_number(&reading->fields);
    const uint64_t address = reading->block_end + (zigzag >> 1 ^ -(zigzag & 1));
    const struct span lengths = fields_text(&reading->fields);
    if (fields_left(&reading->fields) > 0)
        reading->block_module = (uint32_t)take_id(reading, image->module_count);
    reading->fields.failed |= lengths.length == 0 || lengths.length > MOST_INSTRUCTIONS;
    if (reading->fields.failed)
        return;
    APPEND(image->blocks, image->block_count,
           (struct block){address - image->modules[reading->block_module].load_bias,
                          reading->block_module, (uint32_t)lengths.length,
                          image->instruction_lengths.size});
    buffer_put(&image->instruction_lengths, lengths.data, lengths.length);
    reading->block_end = address;
    for (size_t index = 0; index < lengths.length; index++)
        reading->block_end += (uint8_t)lengths.data[index];
}

static void define_scope(struct reading *reading)
{
    struct image *const image = reading->image;
    const uint32_t stream = take_word(reading);
    const uint32_t outer = (uint32_t)take_id(reading, image->scope_count);
    const size_t region = take_id(reading, image->name_count);
    if (!reading->fields.failed)
        APPEND(image->scopes, image->scope_count, (struct scope_definition){stream, outer, region});
}

static void define_warning(struct reading *reading)
{
    const char *const text = take_string(reading);
    if (!reading->fields.failed)
        warnings_add(&reading->image->warnings, "%s", text);
}

static void define_input(struct reading *reading)
{
    struct image *const image = reading->image;
    struct recorded_input input = {.source = take_string(reading)};
    input.function = take_string(reading);
    input.differs_every_run = fields_number(&reading->fields);
    input.defused = fields_number(&reading->fields);
    input.stack = image->stacks[take_id(reading, image->stack_count)];
    if (!reading->fields.failed)
        APPEND(image->inputs, image->input_count, input);
}

static void define_input_calls(struct reading *reading)
{
    const char *const function = take_string(reading);
    const uint64_t calls = fields_number(&reading->fields);
    for (size_t index = 0; index < reading->image->input_count; index++)
        if (reading->image->inputs[index].function == function)
            reading->image->inputs[index].calls = calls;
}

static void define_reaped(struct reading *reading)
{
    const uint32_t pid = take_word(reading);
    if (!reading->fields.failed)
        APPEND(reading->image->reaped, reading->image->reaped_count, pid);
}

static void define_schedule(struct reading *reading)
{
    struct recorded_schedule schedule = reading->image->schedule;
    schedule.turns = fields_number(&reading->fields);
    schedule.spinning = fields_number(&reading->fields);
    schedule.outside_events = fields_number(&reading->fields);
    if (!reading->fields.failed)
        reading->image->schedule = schedule;
}

static void define_schedule_note(struct reading *reading)
{
    struct schedule_note note = {.kind = take_word(reading)};
    note.thread_key = fields_number(&reading->fields);
    note.count = fields_number(&reading->fields);
    note.text = take_string(reading);
    if (!reading->fields.failed)
        APPEND(reading->image->schedule.notes, reading->image->schedule.note_count, note);
}

static void (*const definers[UINT8_MAX + 1])(struct reading *) = {
    [TRACE_FACT] = define_fact,
    [TRACE_WARNING] = define_warning,
    [TRACE_FUNCTION] = define_function,
    [TRACE_NAME] = define_name,
    [TRACE_RENAME] = define_rename,
    [TRACE_MODULE] = define_module,
    [TRACE_FRAME] = define_frame,
    [TRACE_STACK] = define_stack,
    [TRACE_THREAD] = define_thread,
    [TRACE_BLOCK] = define_block,
    [TRACE_SCOPE] = define_scope,
    [TRACE_MARKER_MATCH] = define_match,
    [TRACE_THREAD_NAME] = define_thread_name,
    [TRACE_INPUT] = define_input,
    [TRACE_INPUT_CALLS] = define_input_calls,
    [TRACE_REAPED] = define_reaped,
    [TRACE_SCHEDULE] = define_schedule,
    [TRACE_SCHEDULE_NOTE] = define_schedule_note,
};

/* Ids count up, so after one lost definition every later one would get the wrong id. */
static void read_until_first_loss(struct reading *reading)
{
    struct stream *const stream = &reading->stream;
    while (stream_has_record(stream) && !stream->skipped) {
        const uint8_t tag = *stream->fields.at++;
        reading->fields = stream_take_sized(stream);
        if (definers[tag] && !reading->fields.failed)
            definers[tag](reading);
        if (reading->fields.failed || tag < TRACE_FIRST_SIZED_TAG)
            stream_reject_record(stream, "a definition is malformed");
    }
}

/* The chunks of the stream that starts at `first`. */
static struct chunk_list chunks_from(const struct image *image, size_t first)
{
    size_t end = first;
    while (end < image->chunk_count &&
           image->chunks[end].header.stream == image->chunks[first].header.stream)
        end++;
    return (struct chunk_list){&image->chunks[first], end - first};
}

/* The thread's definition precedes its records, so only a cut or a loss explains its absence. */
static void check_thread_is_defined(const struct thread *thread)
{
    struct image *const image = thread->image;
    if (thread->kernel_id == 0 && !image->cut && !image->header.losses &&
        image->header.ending != TRACE_ENDING_NONE && thread->chunks.count > 0 &&
        thread->chunks.items[0].header.used > 0)
        image_note_damage(image, thread->chunks.items[0].offset,
                          "the chunk there belongs to no known thread");
}

/* Every image has a first thread, even if nothing of it is left in the file. */
static void ensure_first_thread(struct reading *reading)
{
    const struct trace_identity *const identity = &reading->image->header.identity;
    for (size_t index = 0; index < reading->image->thread_count; index++)
        if (reading->image->threads[index].identity.key == identity->key)
            return;
    thread_of_stream(reading, 1)->identity = *identity;
}

void definitions_read(struct image *image)
{
    const struct catalog *const catalog = image->catalog;
    APPEND(image->names, image->name_count, catalog->no_name);
    APPEND(image->modules, image->module_count,
           (struct loaded_module){.module = saved_files_generated_module(image)});
    APPEND(image->frames, image->frame_count, catalog->no_frame);
    APPEND(image->stacks, image->stack_count, catalog->no_stack);
    APPEND(image->blocks, image->block_count, (struct block){0});
    APPEND(image->scopes, image->scope_count, (struct scope_definition){0});

    struct reading reading = {.image = image};
    for (size_t first = 0; first < image->chunk_count;) {
        const struct chunk_list chunks = chunks_from(image, first);
        const uint32_t stream = chunks.items[0].header.stream;
        if (stream == TRACE_DEFINITION_STREAM) {
            reading.stream = stream_open(image, chunks);
            read_until_first_loss(&reading);
            stream_close(&reading.stream);
        } else if (stream == TRACE_TABLE_STREAM) {
            image->tables = chunks;
        } else {
            thread_of_stream(&reading, stream)->chunks = chunks;
        }
        first += chunks.count;
    }
    for (size_t index = 0; index < image->thread_count; index++)
        check_thread_is_defined(&image->threads[index]);
    ensure_first_thread(&reading);
    number_map_free(&reading.threads);
}
