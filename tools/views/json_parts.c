#include "tools/views/json_parts.h"

#include "tools/reader/symbols/symbols.h"

json_t *json_frame(struct frame *frame)
{
    json_t *const items = json_array();
    const struct locations locations = frame_locations(frame);
    for (size_t index = 0; index < locations.count; index++) {
        json_t *const item = json_append_object(items);
        json_set_text(item, "function", locations.items[index].function);
        json_set_text(item, "file", locations.items[index].file);
        json_set_count(item, "line", locations.items[index].line);
        json_set_text(item, "module", frame->key.module->name);
        json_set_count(item, "offset", frame->key.offset);
        json_set_flag(item, "inlined", index + 1 < locations.count);
    }
    return items;
}

json_t *json_stack(const struct stack *stack, struct number_map *frames)
{
    json_t *const items = json_array();
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        struct number_entry *const known =
            number_map_insert(frames, (uintptr_t)stack->frames[depth]);
        if (!known->pointer)
            known->pointer = json_frame(stack->frames[depth]);
        json_array_extend(items, known->pointer);
    }
    return items;
}

void json_frames_free(struct number_map *frames)
{
    size_t cursor = 0;
    for (const struct number_entry *entry; (entry = number_map_next(frames, &cursor));)
        json_decref(entry->pointer);
    number_map_free(frames);
}

void json_set_counter(json_t *object, const struct run *run, bool exact, bool complete)
{
    json_set_text(object, "counter", run_fact(run, TRACE_FACT_COUNTER));
    json_set_text(object, "unit", run_unit(run));
    json_set_flag(object, "exact", exact);
    json_set_flag(object, "complete", complete);
}

void json_set_range(json_t *object, const char *key, struct range range)
{
    json_t *const value = json_add_object(object, key);
    json_set_count(value, "min", range.min);
    json_set_count(value, "max", range.max);
}

void json_set_texts(json_t *object, const char *key, const struct warnings *texts)
{
    json_t *const items = json_add_array(object, key);
    for (size_t index = 0; index < texts->count; index++)
        json_array_append_new(items, json_text(texts->texts[index]));
}

void json_set_warnings(json_t *object, const struct warnings *warnings,
                       const struct catalog *catalog)
{
    struct warnings all = {0};
    warnings_add_all(&all, "", warnings);
    warnings_add_all(&all, "", &catalog->warnings);
    json_set_texts(object, "warnings", &all);
    warnings_free(&all);
}
