/* A run has millions of lines, so they are written directly; jansson only quotes the texts. */
#include "tools/views/dump.h"

#include "tools/analysis/ending.h"
#include "tools/analysis/regions.h"
#include "tools/base/message.h"
#include "tools/base/unicode.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/reader/trace/identity.h"
#include "tools/reader/trace/recorded_profile.h"
#include "tools/render/json.h"

#include <ctype.h>
#include <inttypes.h>

enum { EVENTS_BETWEEN_PROGRESS = 1 << 16 };

struct dump {
    FILE *stream;
    bool as_json;
    struct filter filter;
    struct region_table regions;
    bool to_file; /* progress would garble a terminal or a pager */
    struct progress progress;
};

static void put(const struct dump *dump, const char *text)
{
    fputs_unlocked(text, dump->stream);
}

static void begin_line(const struct dump *dump, const char *type)
{
    put(dump, dump->as_json ? "{\"type\":\"" : "");
    put(dump, type);
    put(dump, dump->as_json ? "\"" : "");
}

static void end_line(const struct dump *dump)
{
    put(dump, dump->as_json ? "}\n" : "\n");
}

static void put_key(const struct dump *dump, const char *key)
{
    put(dump, dump->as_json ? ",\"" : " ");
    put(dump, key);
    put(dump, dump->as_json ? "\":" : "=");
}

static void put_digits(const struct dump *dump, uint64_t number)
{
    char digits[24] = "";
    char *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    put(dump, first);
}

static void put_number(const struct dump *dump, const char *key, uint64_t number)
{
    put_key(dump, key);
    put_digits(dump, number);
}

static void put_unless_zero(const struct dump *dump, const char *key, uint64_t number)
{
    if (number)
        put_number(dump, key, number);
}

static void put_flag(const struct dump *dump, const char *key, bool flag)
{
    put_key(dump, key);
    put(dump, flag ? "true" : "false");
}

/* A text in JSON too, since many readers keep only 53 bits of a number. */
static void put_hexadecimal(const struct dump *dump, const char *key, uint64_t number)
{
    put_key(dump, key);
    fprintf(dump->stream, dump->as_json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, number);
}

static bool is_plain_word(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isgraph((uint8_t)*at) || *at == '"' || *at == '\\')
            return false;
    return *text != '\0';
}

static void put_text(const struct dump *dump, const char *key, const char *text)
{
    put_key(dump, key);
    if (is_plain_word(text)) {
        put(dump, dump->as_json ? "\"" : "");
        put(dump, text);
        put(dump, dump->as_json ? "\"" : "");
    } else if (dump->as_json) {
        json_t *const value = json_text(text);
        json_dumpf(value, dump->stream, JSON_ENCODE_ANY);
        json_decref(value);
    } else {
        char *const printable = unicode_printable(text);
        put(dump, "\"");
        for (const char *at = printable; *at; at++) {
            put(dump, *at == '"' ? "\\" : "");
            fputc_unlocked(*at, dump->stream);
        }
        put(dump, "\"");
        free(printable);
    }
}

static void put_span(const struct dump *dump, const char *key, struct span span)
{
    char *const text = xstrndup(span.data, span.length);
    put_text(dump, key, text);
    free(text);
}

static void put_numbers(const struct dump *dump, const char *key, const uint64_t *numbers,
                        size_t count)
{
    put_key(dump, key);
    put(dump, "[");
    for (size_t index = 0; index < count; index++) {
        put(dump, index ? "," : "");
        put_digits(dump, numbers[index]);
    }
    put(dump, "]");
}

static void put_frame(const struct dump *dump, struct frame *frame)
{
    const struct location *const location = frame_locations(frame).items;
    put_text(dump, "module", frame->key.module->name);
    put_hexadecimal(dump, "offset", frame->key.offset);
    put_text(dump, "function", location->function);
    put_text(dump, "file", location->file);
    put_number(dump, "line", location->line);
}

static void print_header(const struct dump *dump, const struct image *image)
{
    const struct trace_header *const header = &image->header;
    begin_line(dump, "process");
    put_number(dump, "schema", JSON_SCHEMA);
    put_text(dump, "id", image->id);
    put_text(dump, "file", image->source.path);
    put_number(dump, "version", header->version);
    put_hexadecimal(dump, "run", header->run_id);
    put_hexadecimal(dump, "key", header->identity.key);
    put_text(dump, "origin", identity_origin_name(header->identity.origin));
    put_number(dump, "pid", header->pid);
    put_number(dump, "start_time", header->start_time);
    put_number(dump, "losses", header->losses);
    put_text(dump, "ending", ending_name(image));
    if (ending_has_status(image))
        put_number(dump, "status", header->exit_status & 0xff);
    else if (header->ending != TRACE_ENDING_NONE)
        put_text(dump, "exec_path", header->exec_path);
    end_line(dump);
}

static void print_pair(const struct dump *dump, const char *type, const char *const pairs[4])
{
    begin_line(dump, type);
    put_text(dump, pairs[0], pairs[1]);
    if (pairs[2])
        put_text(dump, pairs[2], pairs[3]);
    end_line(dump);
}

static void print_descriptions(const struct dump *dump, const struct image *image)
{
    for (size_t index = 0; index < image->fact_count; index++)
        print_pair(
            dump, "fact",
            (const char *[4]){"key", image->facts[index].key, "value", image->facts[index].value});
    for (size_t index = 0; index < image->warnings.count; index++)
        print_pair(dump, "warning", (const char *[4]){"text", image->warnings.texts[index]});
    for (size_t index = 0; index < image->match_count; index++)
        print_pair(dump, "marker_match",
                   (const char *[4]){"pattern", image->matches[index].pattern, "function",
                                     image->matches[index].function->text});
    for (size_t id = 1; id < image->module_count; id++) {
        const struct loaded_module *const loaded = &image->modules[id];
        begin_line(dump, "module");
        put_text(dump, "path", loaded->module->key.path);
        put_text(dump, "build_id", loaded->module->key.build_id);
        put_hexadecimal(dump, "load_bias", loaded->load_bias);
        put_flag(dump, "plugin", loaded->plugin);
        end_line(dump);
    }
}

static void print_stacks(const struct dump *dump, const struct image *image)
{
    struct number_map frame_ids = {0};
    for (size_t id = 1; id < image->frame_count; id++) {
        number_map_insert(&frame_ids, (uintptr_t)image->frames[id])->number = id;
        begin_line(dump, "frame");
        put_number(dump, "id", id);
        put_frame(dump, image->frames[id]);
        end_line(dump);
    }
    for (size_t id = 1; id < image->stack_count; id++) {
        const struct stack *const stack = image->stacks[id];
        uint64_t ids[TRACE_MAX_FRAMES];
        for (uint32_t depth = 0; depth < stack->depth; depth++)
            ids[depth] = number_map_insert(&frame_ids, (uintptr_t)stack->frames[depth])->number;
        begin_line(dump, "stack");
        put_number(dump, "id", id);
        put_numbers(dump, "frames", ids, stack->depth);
        end_line(dump);
    }
    number_map_free(&frame_ids);
}

static void put_intervals(const struct dump *dump, const struct event *event)
{
    put_number(dump, "gap", event->gap.count);
    if (event_has_inner(event))
        put_number(dump, "inner", event->inner.count);
    put_unless_zero(dump, "gap_flags", event->gap.flags);
    put_unless_zero(dump, "inner_flags", event->inner.flags);
    put_unless_zero(dump, "gap_interrupts", event->gap.interrupts);
    put_unless_zero(dump, "inner_interrupts", event->inner.interrupts);
}

static void put_allocator_call(const struct dump *dump, const struct event *call)
{
    put_text(dump, "function", call->name->text);
    put_hexadecimal(dump, "address", call->address);
    if (call->kind == EVENT_RELEASE)
        return;
    if (call->kind == EVENT_RESIZE)
        put_hexadecimal(dump, "old_address", call->old_address);
    put_number(dump, "size", call->size);
    put_unless_zero(dump, "alignment", call->alignment);
    put_number(dump, "stack", call->stack_id);
}

static void put_details(const struct dump *dump, const struct event *event)
{
    switch (event->kind) {
    case EVENT_RELEASE:
    case EVENT_ALLOCATE:
    case EVENT_RESIZE:
        put_allocator_call(dump, event);
        break;
    case EVENT_RANDOM:
        put_text(dump, "source", event->name->text);
        put_number(dump, "bytes", event->size);
        put_flag(dump, "defused", event->defused);
        put_text(dump, "module", event->module->name);
        put_number(dump, "stack", event->stack_id);
        break;
    case EVENT_BEGIN:
    case EVENT_END:
    case EVENT_MARK:
        put_text(dump, "name", event->name->text);
        if (event->value_count > 0)
            put_numbers(dump, "events", event->values, event->value_count);
        break;
    case EVENT_THREAD_END:
        put_flag(dump, "cut_off", event->cut_off);
        break;
    case EVENT_ORDER:
        put_number(dump, "stamp", event->stamp);
        break;
    case EVENT_UNTRANSLATED:
        put_frame(dump, event->frame);
        put_span(dump, "reason", event->text);
        break;
    case EVENT_CHILD:
        put_hexadecimal(dump, "key", event->child.key);
        put_text(dump, "origin", identity_origin_name(event->child.origin));
        put_flag(dump, "followed", event->child_followed);
        put_span(dump, "path", event->text);
        break;
    }
}

static void print_event(const struct dump *dump, const struct thread *thread,
                        const struct event *event)
{
    static const char *const types[] = {
        [EVENT_RELEASE] = "release", [EVENT_ALLOCATE] = "allocate",
        [EVENT_RESIZE] = "resize",   [EVENT_RANDOM] = "random",
        [EVENT_BEGIN] = "begin",     [EVENT_END] = "end",
        [EVENT_MARK] = "mark",       [EVENT_THREAD_END] = "thread_end",
        [EVENT_ORDER] = "order",     [EVENT_UNTRANSLATED] = "untranslated",
        [EVENT_CHILD] = "child"};
    begin_line(dump, types[event->kind]);
    put_text(dump, "thread", thread->id);
    put_details(dump, event);
    if (event_has_gap(event))
        put_intervals(dump, event);
    end_line(dump);
}

static void print_thread(struct dump *dump, const struct thread *thread)
{
    begin_line(dump, "thread");
    put_text(dump, "id", thread->id);
    put_text(dump, "process", thread->image->id);
    put_text(dump, "name", thread->name);
    put_hexadecimal(dump, "key", thread->identity.key);
    put_text(dump, "origin", identity_origin_name(thread->identity.origin));
    put_number(dump, "kernel_id", thread->kernel_id);
    end_line(dump);

    struct region_stack regions = region_stack_new(&dump->regions, thread);
    struct cursor cursor;
    cursor_open(&cursor, thread);
    uint64_t events = 0;
    for (const struct event *event; (event = cursor_next(&cursor));) {
        const bool was_selected = region_stack_is_selected(&regions);
        region_stack_apply(&regions, event);
        if ((was_selected || region_stack_is_selected(&regions)) &&
            filter_takes_stack(&dump->filter, event->stack) && !ferror_unlocked(dump->stream))
            print_event(dump, thread, event);
        if (dump->to_file && ++events % EVENTS_BETWEEN_PROGRESS == 0)
            progress_show_part(&dump->progress, cursor.stream.bytes_read);
    }
    dump->progress.done += cursor.stream.bytes_read;
}

static void put_address(const struct dump *dump, struct code_address address)
{
    put_text(dump, "module", address.module->key.path);
    put_hexadecimal(dump, "offset", address.offset);
}

static void print_scope_rows(const struct dump *dump, const struct profile_scope *scope)
{
    for (size_t index = 0; index < scope->instruction_count; index++) {
        begin_line(dump, "instruction");
        put_address(dump, scope->instructions[index].address);
        put_number(dump, "count", scope->instructions[index].count);
        end_line(dump);
    }
    for (size_t index = 0; index < scope->path_count; index++) {
        const struct path_node *const path = &scope->paths[index];
        begin_line(dump, "path");
        put_number(dump, "id", index + 1);
        put_number(dump, "parent", path->parent == NO_PARENT ? 0 : path->parent + UINT64_C(1));
        put_address(dump, path->entry);
        put_flag(dump, "jumped", path->jumped);
        put_number(dump, "calls", path->calls);
        put_number(dump, "self", path->self);
        put_number(dump, "pruned", path->pruned);
        end_line(dump);
    }
    for (size_t index = 0; index < scope->pruned_count; index++) {
        begin_line(dump, "pruned");
        put_address(dump, scope->pruned[index].entry);
        put_flag(dump, "jumped", scope->pruned[index].jumped);
        put_number(dump, "calls", scope->pruned[index].calls);
        put_number(dump, "total", scope->pruned[index].total);
        end_line(dump);
    }
}

static bool is_in_region(const struct profile_scope *scope, const char *pattern)
{
    while (scope->outer && !pattern_matches(pattern, scope->region->text))
        scope = scope->outer;
    return scope->outer;
}

static void print_profile(const struct dump *dump, struct image *image)
{
    struct recorded_profile profile = recorded_profile_read(image);
    for (size_t index = 0; index < profile.scope_count; index++) {
        const struct profile_scope *const scope = &profile.scopes[index];
        if (!filter_takes_thread(&dump->filter, scope->thread) ||
            (dump->filter.region && !is_in_region(scope, dump->filter.region)))
            continue;
        begin_line(dump, "scope");
        put_number(dump, "id", index + 1);
        put_text(dump, "thread", scope->thread->id);
        put_number(dump, "outer", scope->outer ? (size_t)(scope->outer - profile.scopes) + 1 : 0);
        put_text(dump, "region", scope->outer ? scope->region->text : "");
        end_line(dump);
        print_scope_rows(dump, scope);
    }
    recorded_profile_free(&profile);
}

void dump_print(const struct run *run, struct filter filter, bool as_json, FILE *stream)
{
    struct dump dump = {stream,
                        as_json,
                        filter,
                        region_table_new(run->catalog, filter.region),
                        .to_file = ftell(stream) >= 0,
                        .progress = {.work = "Writing", .total = run_size(run)}};
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        if (!filter_takes_image(&filter, image))
            continue;
        print_header(&dump, image);
        print_descriptions(&dump, image);
        print_stacks(&dump, image);
        for (size_t thread = 0; thread < image->thread_count; thread++)
            if (filter_takes_thread(&filter, &image->threads[thread]))
                print_thread(&dump, &image->threads[thread]);
        print_profile(&dump, run->images[index]);
    }
    region_table_free(&dump.regions);
}
