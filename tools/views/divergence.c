/* Where and how repeated runs first differ, in words and as JSON. */
#include "tools/views/aggregate.h"

#include "tools/analysis/callers.h"
#include "tools/base/unicode.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/render/shorten.h"

#include <inttypes.h>

enum { STACK_LINES = 12 };
enum { NAME_IN_A_SENTENCE = 80, NARROWEST_NAME = 16 }; /* in columns */

static const char *fitted_name(struct catalog *catalog, const char *name, size_t width)
{
    if (width == SIZE_MAX)
        return name;
    char *const shortened = shorten_symbol(name, width);
    const char *const fitted = catalog_string(catalog, span_of(shortened));
    free(shortened);
    return fitted;
}

static const char *edge_text(struct catalog *catalog, const struct edge *edge, size_t name_width)
{
    if (!edge->name)
        return "the thread's start";
    if (edge->kind == EVENT_THREAD_END)
        return "the thread's end";
    if (edge->kind >= EVENT_BEGIN)
        return catalog_format(catalog, "the %s `%s`",
                              edge->kind == EVENT_BEGIN ? "start of"
                              : edge->kind == EVENT_END ? "end of"
                                                        : "mark",
                              fitted_name(catalog, edge->name->text, name_width));
    const struct caller caller = caller_of(edge->stack);
    if (!caller.frame)
        return edge->name->text;
    struct location location = *caller.location;
    location.function = fitted_name(catalog, location.function, name_width);
    return catalog_format(catalog, "%s %s", edge->name->text,
                          location_phrase(caller.frame, &location));
}

static const char *place_text(const struct interval_place *place, size_t name_width)
{
    struct catalog *const catalog = place->thread->image->catalog;
    const char *const region =
        place->region ? catalog_format(catalog, "in `%s`, ",
                                       fitted_name(catalog, place->region->text, name_width))
                      : "";
    if (place->interval == 0)
        return "from its start";
    if (place->inside)
        return catalog_format(catalog, "%sinside %s", region,
                              edge_text(catalog, &place->next, name_width));
    return catalog_format(catalog, "%sbetween %s and %s", region,
                          edge_text(catalog, &place->previous, name_width),
                          edge_text(catalog, &place->next, name_width));
}

const char *place_text_within(const struct interval_place *place, size_t room)
{
    size_t name_width = room;
    while (name_width > NARROWEST_NAME && unicode_width(place_text(place, name_width)) > room)
        name_width = name_width * 7 / 8;
    return place_text(place, name_width);
}

/* "the sizes differ: 16 bytes in run 1, 24 in run 3". */
static const char *difference_text(const struct difference *difference)
{
    struct catalog *const catalog = difference->place.thread->image->catalog;
    const size_t first = difference->runs[0] + 1;
    const size_t other = difference->runs[1] + 1;
    const uint64_t *const values = difference->values;
    switch (difference->kind) {
    case DIFFERENCE_THREADS:
        return catalog_format(catalog, "the threads differ: run %zu has this one, run %zu does not",
                              first, other);
    case DIFFERENCE_CALLS:
        return catalog_format(catalog, "the calls differ: run %zu comes to %s, run %zu to %s",
                              first, edge_text(catalog, &difference->edges[0], NAME_IN_A_SENTENCE),
                              other, edge_text(catalog, &difference->edges[1], NAME_IN_A_SENTENCE));
    case DIFFERENCE_ADDRESSES:
        return catalog_format(
            catalog, "the addresses differ: 0x%" PRIx64 " in run %zu, 0x%" PRIx64 " in run %zu",
            values[0], first, values[1], other);
    default:
        return catalog_format(
            catalog, "%s: %s in run %zu, %s in run %zu",
            difference->kind == DIFFERENCE_SIZES ? "the sizes differ" : "the count differs",
            number_grouped(values[0]).text, first, number_grouped(values[1]).text, other);
    }
}

void json_set_place(json_t *object, const struct interval_place *place, struct number_map *frames)
{
    json_set_text(object, "thread", place->thread->id);
    json_set_count(object, "interval", place->interval);
    json_set_text(object, "region", place->region ? place->region->text : NULL);
    json_set_text(object, "where", place_text(place, SIZE_MAX));
    json_object_set_new(object, "stack", json_stack(place->stack, frames));
}

static json_t *difference_object(const struct difference *difference, struct number_map *frames)
{
    static const char *const kinds[] = {[DIFFERENCE_THREADS] = "threads",
                                        [DIFFERENCE_CALLS] = "calls",
                                        [DIFFERENCE_SIZES] = "sizes",
                                        [DIFFERENCE_COUNT] = "count",
                                        [DIFFERENCE_ADDRESSES] = "addresses"};
    json_t *const object = json_object();
    json_set_text(object, "kind", kinds[difference->kind]);
    json_set_text(object, "text", difference_text(difference));
    json_t *const runs = json_add_array(object, "runs");
    json_t *const values = json_add_array(object, "values");
    for (size_t index = 0; index < ARRAY_LENGTH(difference->runs); index++) {
        json_array_append_new(runs, json_count(difference->runs[index] + 1));
        if (difference->kind > DIFFERENCE_CALLS)
            json_array_append_new(values, json_count(difference->values[index]));
    }
    json_set_place(object, &difference->place, frames);
    return object;
}

json_t *json_divergence(const struct aligned_thread *thread, struct number_map *frames)
{
    const struct difference *differences[DIFFERENCE_KINDS];
    const size_t count = thread ? alignment_differences(thread, differences) : 0;
    if (count == 0)
        return json_null();
    json_t *const object = difference_object(differences[0], frames);
    json_t *const later = json_add_array(object, "later");
    for (size_t index = 1; index < count; index++)
        json_array_append_new(later, difference_object(differences[index], frames));
    return object;
}

static void print_difference(const struct document *text, const struct difference *difference,
                             bool is_first, bool is_only)
{
    const struct interval_place *const place = &difference->place;
    document_break(text);
    document_remark(text, STYLE_BOLD, is_first ? "First divergence" : "Then", "%s%s",
                    is_only && difference->kind == DIFFERENCE_COUNT ? "only " : "",
                    difference_text(difference));
    if (difference->kind == DIFFERENCE_THREADS)
        terminal_paragraph(text->stream, STYLE_PLAIN, "  ", "thread %s",
                           thread_title(place->thread));
    else
        terminal_paragraph(text->stream, STYLE_PLAIN, "  ", "thread %s, interval %s, %s",
                           thread_title(place->thread), number_grouped(place->interval).text,
                           place_text(place, NAME_IN_A_SENTENCE));
    if (place->stack->depth == 0 || (!is_first && difference->kind != DIFFERENCE_CALLS))
        return;
    if (place->stack != place->next.stack)
        terminal_paragraph(text->stream, STYLE_PLAIN, "  ", "the last stack before it:");
    view_add_stack(text, NULL, place->stack, STACK_LINES);
}

static void add_to_page(const struct document *page, const struct difference *difference,
                        bool is_first)
{
    const struct interval_place *const place = &difference->place;
    json_t *const remark = document_remark(
        page, STYLE_WARNING, is_first ? "First divergence" : "Then",
        "%s. Thread %s, interval %s, %s", difference_text(difference), thread_title(place->thread),
        number_grouped(place->interval).text, place_text(place, SIZE_MAX));
    view_add_stack(page, remark, place->stack, SIZE_MAX);
}

void aggregate_add_divergence(const struct document *document, const struct alignment *alignment,
                              struct number_map *frames)
{
    const struct aligned_thread *const thread = alignment_worst_thread(alignment);
    const struct difference *differences[DIFFERENCE_KINDS];
    const size_t count = thread ? alignment_differences(thread, differences) : 0;
    if (document->format == OUTPUT_JSON)
        json_object_set_new(document->data, "first_divergence", json_divergence(thread, frames));
    for (size_t index = 0; index < count; index++) {
        if (document->format == OUTPUT_TEXT)
            print_difference(document, differences[index], index == 0, count == 1);
        if (document->format == OUTPUT_HTML)
            add_to_page(document, differences[index], index == 0);
    }
}
