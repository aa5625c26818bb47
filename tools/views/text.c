#include "tools/views/text.h"

#include "tools/base/unicode.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/render/shorten.h"

#include <ctype.h>

const char *text_unit_heading(const struct run *run)
{
    char *const unit = unicode_printable(run_unit(run));
    const char *const heading =
        catalog_format(run->catalog, "%c%.20s", toupper((uint8_t)unit[0]), unit + 1);
    free(unit);
    return heading;
}

const char *text_counter(const struct run *run, bool exact, bool complete)
{
    const char *const counter = run_fact(run, TRACE_FACT_COUNTER);
    return catalog_format(run->catalog, "%s, %s%s", *counter ? counter : "unknown",
                          exact ? "exact" : "not exact",
                          complete ? "" : ", INCOMPLETE: records are missing");
}

const char *text_thread(const struct thread *thread)
{
    const char *const name = *thread->name ? thread->name : image_program(thread->image);
    return *name ? catalog_format(thread->image->catalog, "%s (%s)", thread->id, name) : thread->id;
}

struct number_text text_noise(struct range range)
{
    struct number_text noise;
    struct text text = text_in(noise.text, sizeof noise.text);
    text_format(&text, "±%s", number_halved(0, range_spread(range)).text);
    return noise;
}

void text_print_command(FILE *stream, const char *prefix, const struct run *run)
{
    char *const whole = unicode_printable(image_command(run->images[0]));
    char *const fitted = shorten_text(whole, terminal_width(stream) - strlen(prefix));
    terminal_print(stream, STYLE_BOLD, "%s%s", prefix, fitted);
    fputc('\n', stream);
    free(fitted);
    free(whole);
}

void text_print_filter(FILE *stream, const struct filter *filter)
{
    const char *const parts[][2] = {{"process", filter->process},
                                    {"thread", filter->thread},
                                    {"region", filter->region},
                                    {"module", filter->module}};
    for (size_t index = 0; index < ARRAY_LENGTH(parts); index++)
        if (parts[index][1])
            terminal_paragraph(stream, STYLE_DIM, "Only       ", "%s %s", parts[index][0],
                               parts[index][1]);
}

void text_print_table(FILE *stream, struct table *table, size_t rows_in_all)
{
    const size_t shown = table->cell_count / table->column_count;
    if (shown == 0)
        return;
    fputc('\n', stream);
    table_print(table, stream);
    if (shown < rows_in_all) {
        terminal_print(stream, STYLE_DIM, "and %s more; see --top",
                       number_grouped(rows_in_all - shown).text);
        fputc('\n', stream);
    }
}

static void print_stack_line(FILE *stream, const struct frame *frame,
                             const struct location *location)
{
    const size_t room = terminal_width(stream) - strlen("      ");
    char *const whole_place = unicode_printable(location_text(frame, location));
    char *const whole_function = unicode_printable(location->named ? location->function : "?");
    char *const place = shorten_text(whole_place, room / 2);
    char *const function = shorten_symbol(whole_function, room - unicode_width(place));
    terminal_print(stream, STYLE_PLAIN, "    %s  ", function);
    terminal_print(stream, STYLE_DIM, "%s", place);
    fputc('\n', stream);
    free(function);
    free(place);
    free(whole_function);
    free(whole_place);
}

void text_print_stack(FILE *stream, const struct stack *stack, size_t most)
{
    for (uint32_t depth = 0; depth < stack->depth && most > 0; depth++) {
        const struct locations locations = frame_locations(stack->frames[depth]);
        for (size_t index = 0; index < locations.count && most > 0; index++, most--)
            print_stack_line(stream, stack->frames[depth], &locations.items[index]);
    }
}

void text_print_warnings(FILE *stream, const struct warnings *warnings,
                         const struct catalog *catalog)
{
    struct warnings all = {0};
    warnings_add_all(&all, "", warnings);
    warnings_add_all(&all, "", &catalog->warnings);
    if (all.count > 0)
        fputc('\n', stream);
    for (size_t index = 0; index < all.count; index++)
        terminal_paragraph(stream, STYLE_WARNING, "warning: ", "%s", all.texts[index]);
    warnings_free(&all);
}
