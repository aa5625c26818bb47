#include "tools/views/region_events.h"

#include "tools/base/unicode.h"
#include "tools/render/document.h"
#include "tools/views/topdown_json.h"

#include <string.h>

enum { EVENTS_IN_TABLE = 4 };

static void set_stretches(json_t *object, struct region_event event)
{
    json_set_count(object, "stretches", event.stretches);
    json_set_count(object, "dropped", event.dropped);
}

void region_events_to_json(json_t *object, const struct event_columns *columns,
                           const struct region *region)
{
    if (!columns->count)
        return;
    json_t *const events = json_add_array(object, "events");
    for (size_t column = 0; column < columns->named_count; column++) {
        const struct region_event event = region_event_at(region, column);
        json_t *const item = json_append_object(events);
        json_set_text(item, "name", columns->names[column]);
        json_object_set_new(item, "count", event.known ? json_count(event.count) : json_null());
        set_stretches(item, event);
    }
    json_set_count(object, "calls_without_events", region->calls_without_events);
    if (columns->topdown_method == TOPDOWN_NONE)
        return;
    const struct region_topdown topdown = region_topdown_of(columns, region);
    json_t *const item = json_add_object(object, "topdown");
    if (topdown.slots.known)
        shares_to_json(item, columns->topdown_method, &topdown.shares);
    else
        json_object_set_new(item, "slots", json_null());
    set_stretches(item, topdown.slots);
    json_set_flag(item, "too_short", topdown.too_short);
}

struct region_view {
    const struct document *document;
    struct event_columns columns;
    struct region *const *regions;
    size_t region_count;
    bool has_gaps; /* some number that was printed lacks a stretch or a call */
};

static void print_counts(struct region_view *view, size_t first, size_t count)
{
    struct column columns[1 + EVENTS_IN_TABLE] = {{"Region", COLUMN_SYMBOL}};
    char *headings[EVENTS_IN_TABLE];
    for (size_t index = 0; index < count; index++) {
        headings[index] = unicode_printable(view->columns.names[first + index]);
        columns[1 + index] = (struct column){headings[index], COLUMN_NUMBER};
    }
    struct table table = table_start(view->document, NULL, NULL, columns, 1 + count, 0);
    for (size_t row = 0; row < view->region_count; row++) {
        table_add(&table, view->regions[row]->name->text);
        for (size_t index = 0; index < count; index++) {
            const struct region_event event = region_event_at(view->regions[row], first + index);
            table_add_format(&table, "%s%s", event.known && !event.whole ? ">" : "",
                             event.known ? number_grouped(event.count).text : "not counted");
            view->has_gaps |= !event.known || !event.whole;
        }
    }
    table_finish(&table);
    for (size_t index = 0; index < count; index++)
        free(headings[index]);
}

static void add_remark(struct table *table, const struct region_topdown *topdown)
{
    const struct region_event *const slots = &topdown->slots;
    if (slots->dropped)
        table_add_format(table, "%s%s of %s dropped", topdown->too_short ? "too short; " : "",
                         number_grouped(slots->dropped).text,
                         number_grouped(slots->stretches).text);
    else if (!slots->known)
        table_add(table, "not counted");
    else
        table_add(table, topdown->too_short ? "too short" : "");
    table_style_last(table, STYLE_WARNING);
}

/* Of level 2, one half of each category of level 1; the other half is the difference. */
static void print_shares(struct region_view *view, uint32_t first, uint32_t step)
{
    enum topdown_category categories[CATEGORY_SIBLING + 1];
    struct column columns[CATEGORY_SIBLING + 3] = {{"Region", COLUMN_SYMBOL}};
    size_t count = 0;
    for (uint32_t at = first; count <= CATEGORY_SIBLING && at < CATEGORY_COUNT &&
                              shares_has_category(view->columns.topdown_method, at);
         at += step) {
        categories[count++] = at;
        columns[count] = (struct column){category_names[at].label, COLUMN_NUMBER};
    }
    columns[1 + count] = (struct column){"", COLUMN_LABEL};
    struct table table = table_start(view->document, NULL, NULL, columns, 2 + count, 0);
    for (size_t row = 0; count && row < view->region_count; row++) {
        const struct region_topdown topdown = region_topdown_of(&view->columns, view->regions[row]);
        table_add(&table, view->regions[row]->name->text);
        for (size_t index = 0; index < count; index++) {
            if (topdown.slots.known)
                table_add_format(&table, "%.1f%%", 100 * topdown.shares.share[categories[index]]);
            else
                table_add(&table, "-");
        }
        add_remark(&table, &topdown);
        view->has_gaps |= topdown.slots.dropped > 0;
    }
    table_finish(&table);
}

static void print_notes(const struct region_view *view, const struct run *run)
{
    if (view->has_gaps)
        document_remark(view->document, STYLE_DIM, "Note",
                        "a stretch between two markers is dropped if an event had no counter (the "
                        "NMI watchdog takes one), "
                        "or for TopDown if the thread was switched out. A call that never ended "
                        "has no events");
    bool hooked = false;
    for (size_t row = 0; row < view->region_count; row++)
        hooked |= view->regions[row]->total.allocator.calls > 0;
    const bool translated = strcmp(run_fact(run, TRACE_FACT_COUNTER), "instructions:soft") == 0;
    if (translated || hooked)
        document_remark(view->document, STYLE_DIM, "Note", "these events include %s%s%s",
                        translated ? "the translator's own work" : "",
                        translated && hooked ? " and " : "",
                        hooked ? "the recording of allocator calls (see --hooks)" : "");
}

void region_events_print(const struct totals *totals, const struct document *document)
{
    struct region_view view = {
        .document = document,
        .columns = event_columns_of(totals->run),
        .regions = totals->regions,
        .region_count = MIN(totals->region_count, document->top),
    };
    if (view.columns.mixed || (view.columns.count && !totals->region_count)) {
        document_break(document);
        document_remark(document, STYLE_WARNING, "No events", "%s",
                        view.columns.mixed
                            ? "processes differ in DETSHIM_EVENTS; report on one trace file"
                            : "DETSHIM_EVENTS is read at markers, and there was no region; "
                              "`detshim stat` counts a whole program");
        return;
    }
    for (size_t first = 0; first < view.columns.named_count; first += EVENTS_IN_TABLE)
        print_counts(&view, first, MIN(view.columns.named_count - first, EVENTS_IN_TABLE));
    if (view.columns.topdown_method != TOPDOWN_NONE) {
        print_shares(&view, CATEGORY_RETIRING, 1);
        print_shares(&view, CATEGORY_HEAVY_OPERATIONS, 2);
    }
    if (view.columns.count)
        print_notes(&view, totals->run);
}
