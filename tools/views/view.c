#include "tools/views/view.h"

#include "tools/analysis/overcount.h"
#include "tools/base/message.h"
#include "tools/base/unicode.h"
#include "tools/page/html.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/render/html.h"
#include "tools/render/shorten.h"

#include <ctype.h>

enum { MOST_ROWS_IN_PAGE = 10000 };

static json_t *empty_page(const char *command, const struct run *run)
{
    return json_pack("{s:s, s:o, s:o, s:o, s:[], s:[], s:[], s:[]}", "command", command, "program",
                     html_text(image_program(run->images[0])), "commandLine",
                     html_text(run_command_line(run)), "unit", html_text(run_unit(run)), "facts",
                     "cards", "remarks", "tables");
}

bool view_show(struct view_request request, const char *command, const struct run *run,
               void (*fill)(const struct document *document, const void *subject),
               const void *subject)
{
    if (request.page_path) {
        struct output_file file;
        if (!output_file_open(&file, request.page_path, FILE_OF_RESULTS))
            return false;
        const struct document page = {OUTPUT_HTML, file.stream, MOST_ROWS_IN_PAGE,
                                      empty_page(command, run)};
        fill(&page, subject);
        html_print_scripted_page(file.stream, page.data);
        if (!output_file_close(&file))
            return false;
    }
    const bool is_json = request.format == OUTPUT_JSON;
    const struct document document = {request.format, request.stream,
                                      is_json ? SIZE_MAX : request.top,
                                      is_json ? json_document() : NULL};
    fill(&document, subject);
    if (is_json && request.print_json_tail) {
        json_print_head(document.data, request.stream);
        request.print_json_tail(request.stream, subject);
        fputs("}\n", request.stream);
    } else if (is_json) {
        json_print(document.data, request.stream);
    }
    return true;
}

void view_add_command(const struct document *document, const char *prefix, const struct run *run)
{
    const char *const command = run_command_line(run);
    if (document->format == OUTPUT_MARKDOWN)
        document_fact(document, STYLE_PLAIN, "Command", "%s", command);
    if (document->format != OUTPUT_TEXT)
        return;
    char *const fitted = shorten_text(command, terminal_width(document->stream) - strlen(prefix));
    terminal_print(document->stream, STYLE_BOLD, "%s%s", prefix, fitted);
    document_break(document);
    free(fitted);
}

void view_add_filter(const struct document *document, const struct filter *filter)
{
    const char *const labels[] = {"process", "thread", "region", "module"};
    const char *const globs[] = {filter->process, filter->thread, filter->region, filter->module};
    for (size_t index = 0; index < ARRAY_LENGTH(globs); index++)
        if (globs[index])
            document_fact(document, STYLE_WARNING, "Only", "%s %s", labels[index], globs[index]);
    if (filter->ignored)
        document_fact(document, STYLE_WARNING, "Without", "process %s", filter->ignored);
}

void view_add_counter(const struct document *document, const struct run *run, bool exact,
                      bool complete)
{
    const enum style style = exact ? STYLE_GOOD : STYLE_WARNING;
    document_fact(document, complete ? style : STYLE_BAD, "Counter", "%s",
                  run_counter_text(run, exact, complete));
    const char *const caveat = exact ? overcount_caveat(run) : NULL;
    if (caveat)
        document_fact(document, STYLE_PLAIN, "Caveat", "%s", caveat);
    if (document->format != OUTPUT_JSON)
        return;
    if (caveat)
        json_set_text(document->data, "caveat", caveat);
    json_set_text(document->data, "counter", run_fact(run, TRACE_FACT_COUNTER));
    json_set_text(document->data, "unit", run_unit(run));
    json_set_flag(document->data, "exact", exact);
    json_set_flag(document->data, "complete", complete);
}

void view_add_warnings(const struct document *document, const struct warnings *warnings,
                       const struct catalog *catalog)
{
    struct warnings all = {0};
    warnings_add_all(&all, "", warnings);
    warnings_add_all(&all, "", &catalog->warnings);
    if (document->format == OUTPUT_JSON)
        json_set_texts(document->data, "warnings", &all);
    if (all.count > 0)
        document_break(document);
    for (size_t index = 0; index < all.count; index++)
        document_remark(document, STYLE_WARNING, "warning", "%s", all.texts[index]);
    warnings_free(&all);
}

void view_add_hints(const struct document *document, const struct warnings *hints)
{
    if (document->format == OUTPUT_JSON)
        json_set_texts(document->data, "suggestions", hints);
    for (size_t index = 0; index < hints->count; index++)
        document_remark(document, STYLE_BOLD, "hint", "%s", hints->texts[index]);
}

static void print_stack_line(FILE *stream, const char *whole_function, const char *whole_place)
{
    const size_t room = terminal_width(stream) - strlen("      ");
    char *const place = shorten_text(whole_place, room / 2);
    char *const function = shorten_symbol(whole_function, room - unicode_width(place));
    terminal_print(stream, STYLE_PLAIN, "    %s  ", function);
    terminal_print(stream, STYLE_DIM, "%s", place);
    fputc('\n', stream);
    free(function);
    free(place);
}

void view_add_stack(const struct document *document, json_t *remark, const struct stack *stack,
                    size_t most)
{
    json_t *const lines = remark ? json_add_array(remark, "stack") : NULL;
    size_t printed = 0;
    for (uint32_t depth = 0; depth < stack->depth && printed < most; depth++) {
        const struct locations locations = frame_locations(stack->frames[depth]);
        for (size_t index = 0; index < locations.count; index++) {
            const struct location *const location = &locations.items[index];
            const char *const function = location->named ? location->function : "?";
            const char *const place = location_text(stack->frames[depth], location);
            if (lines)
                json_array_append_new(lines,
                                      json_pack("[oo]", html_symbol(function), html_text(place)));
            else if (document->format == OUTPUT_TEXT && printed++ < most)
                print_stack_line(document->stream, function, place);
        }
    }
}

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

const char *view_unit_heading(const struct run *run)
{
    char *const unit = unicode_printable(run_unit(run));
    const char *const heading =
        catalog_format(run->catalog, "%c%.20s", toupper((uint8_t)unit[0]), unit + 1);
    free(unit);
    return heading;
}
