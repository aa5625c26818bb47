#include "tools/page/page.h"

#include "tools/base/unicode.h"
#include "tools/page/html.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/render/shorten.h"
#include "tools/views/text.h"

enum { SYMBOL_WIDTH = 72, BRIEF_WIDTH = 30 };

static const char *const tone_names[] = {
    [TONE_PLAIN] = "plain", [TONE_GOOD] = "good", [TONE_WARNING] = "warning", [TONE_BAD] = "bad"};

json_t *page_text(const char *text)
{
    char *const printable = unicode_printable(text);
    json_t *const value = json_string(printable);
    free(printable);
    return value;
}

static json_t *two_forms(const char *text, char *(*shorten)(const char *, size_t), size_t width)
{
    char *const whole = unicode_printable(text);
    char *const shortened = shorten(whole, width);
    json_t *const value =
        strcmp(whole, shortened) == 0 ? json_string(whole) : json_pack("[ss]", shortened, whole);
    free(shortened);
    free(whole);
    return value;
}

json_t *page_symbol(const char *symbol)
{
    return two_forms(symbol, shorten_symbol, SYMBOL_WIDTH);
}

json_t *page_brief_symbol(const char *symbol)
{
    return two_forms(symbol, shorten_symbol, BRIEF_WIDTH);
}

json_t *page_place(const char *place)
{
    return two_forms(place, shorten_text, BRIEF_WIDTH);
}

json_t *page_name(struct page *page, const char *name)
{
    struct number_entry *const known = number_map_insert(&page->known, (uintptr_t)name);
    if (known->number == 0) {
        json_array_append_new(page->names, page_symbol(name));
        known->number = json_array_size(page->names);
    }
    return json_count(known->number - 1);
}

json_t *page_count_unless_zero(uint64_t count)
{
    return count ? json_count(count) : json_null();
}

json_t *page_share(double part, uint64_t whole)
{
    return whole ? json_real(part / (double)whole) : json_null();
}

static json_t *add_item(const struct page *page, const char *list, enum tone tone,
                        const char *label, const char *text)
{
    json_t *const item = json_pack("{s:s, s:o, s:o}", "tone", tone_names[tone], "label",
                                   page_text(label), "text", page_text(text));
    json_array_append_new(json_object_get(page->data, list), item);
    return item;
}

void page_add_fact(struct page *page, const char *label, const char *text)
{
    if (*text)
        add_item(page, "facts", TONE_PLAIN, label, text);
}

void page_add_counter(struct page *page, bool exact, bool complete)
{
    const enum tone tone = exact ? TONE_GOOD : TONE_WARNING;
    add_item(page, "facts", complete ? tone : TONE_BAD, "Counter",
             text_counter(page->run, exact, complete));
}

void page_add_card(struct page *page, enum tone tone, const char *label, const char *value,
                   const char *note_format, ...)
{
    va_list values;
    va_start(values, note_format);
    char *const note = string_format_list(note_format, values);
    va_end(values);
    json_object_set_new(add_item(page, "cards", tone, label, value), "note", page_text(note));
    free(note);
}

json_t *page_add_notice(struct page *page, enum tone tone, const char *label, const char *text)
{
    return add_item(page, "notices", tone, label, text);
}

void page_set_stack(json_t *notice, const struct stack *stack)
{
    json_t *const lines = json_add_array(notice, "stack");
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        struct frame *const frame = stack->frames[depth];
        const struct locations locations = frame_locations(frame);
        for (const struct location *location = locations.items;
             location < locations.items + locations.count; location++)
            PAGE_ADD_ROW(lines, page_symbol(location->named ? location->function : "?"),
                         page_text(location_text(frame, location)));
    }
}

json_t *page_add_table(struct page *page, const char *title, const struct page_column *columns,
                       size_t rows_in_all)
{
    static const char *const types[] = {
        [CELL_NAME] = "name",     [CELL_TEXT] = "text",
        [CELL_NOTE] = "note",     [CELL_NUMBER] = "number",
        [CELL_SHARE] = "share",   [CELL_NOISE] = "noise",
        [CELL_CHANGE] = "change", [CELL_CHANGE_SHARE] = "changeShare"};
    json_t *const table = json_append_object(json_object_get(page->data, "tables"));
    json_set_text(table, "title", title);
    json_set_count(table, "rowsInAll", rows_in_all);
    json_t *const items = json_add_array(table, "columns");
    for (const struct page_column *column = columns; column->heading; column++)
        json_array_append_new(items, json_pack("{s:o, s:s}", "heading", page_text(column->heading),
                                               "type", types[column->type]));
    return json_add_array(table, "rows");
}

void page_add_cells(json_t *rows, json_t *const *cells)
{
    json_t *const row = json_array();
    for (; *cells; cells++)
        json_array_append_new(row, *cells);
    json_array_append_new(rows, row);
}

static void add_filter(struct page *page, const struct filter *filter)
{
    const char *const labels[] = {"Only process", "Only thread", "Only region", "Only module"};
    const char *const globs[] = {filter->process, filter->thread, filter->region, filter->module};
    for (size_t index = 0; index < ARRAY_LENGTH(globs); index++)
        if (globs[index])
            add_item(page, "facts", TONE_WARNING, labels[index], globs[index]);
}

struct page page_start(const char *command, const struct run *run, const struct filter *filter)
{
    struct page page = {.data = json_pack("{s:s, s:[], s:[], s:[], s:[]}", "command", command,
                                          "facts", "cards", "notices", "tables"),
                        .run = run};
    json_object_set_new(page.data, "program", page_text(image_program(run->images[0])));
    json_object_set_new(page.data, "commandLine", page_text(image_command(run->images[0])));
    json_object_set_new(page.data, "unit", page_text(run_unit(run)));
    page.names = json_add_array(page.data, "names");
    add_filter(&page, filter);
    return page;
}

void page_finish(struct page *page, const struct warnings *warnings, FILE *stream)
{
    struct catalog *const catalog = page->run->catalog;
    struct warnings all = {0};
    warnings_add_all(&all, "", warnings);
    warnings_add_all(&all, "", &catalog->warnings);
    for (size_t index = 0; index < all.count; index++)
        page_add_notice(page, TONE_WARNING, "Warning", all.texts[index]);
    warnings_free(&all);
    html_print_start(stream,
                     catalog_format(catalog, "%s: detshim %s", image_program(page->run->images[0]),
                                    json_string_value(json_object_get(page->data, "command"))));
    html_print_scripted_body(stream, page->data);
    number_map_free(&page->known);
}
