#include "tools/perf/stat/output.h"

#include "tools/perf/measure/ratios.h"
#include "tools/perf/measure/translated.h"
#include "tools/render/text.h"

#include <string.h>

char *stat_command_line(const struct measurement *measurement)
{
    char *line = xstrdup(measurement->request.words[0]);
    for (char *const *word = measurement->request.words + 1; *word; word++)
        line = reconcat(line, line, " ", *word, NULL);
    return line;
}

static void add_share(struct table *table, const struct topdown_shares *shares, size_t category)
{
    table_add_format(table, "%s%s", category > CATEGORY_SIBLING ? "  " : "",
                     category_names[category].label);
    table_add_format(table, "%.1f%%", 100 * shares->share[category]);
}

static void print_topdown(const struct measurement *measurement, FILE *stream)
{
    static const struct column columns[] = {{"TopDown", COLUMN_LABEL}, {"Slots", COLUMN_NUMBER}};
    const enum topdown_method method = measurement->plan.topdown_method;
    struct topdown_shares shares;
    const char *const failure =
        measurement_topdown(&measurement->plan, measurement->total.readings, &shares);
    fputc('\n', stream);
    if (failure) {
        terminal_paragraph(stream, STYLE_WARNING, "TopDown is not supported: ", "%s", failure);
        return;
    }
    struct table table = TABLE_OF(columns);
    for (uint32_t parent = 0; parent <= CATEGORY_SIBLING; parent++) {
        if (!shares_has_category(method, parent))
            continue;
        add_share(&table, &shares, parent);
        for (size_t half = 0; half < 2 && method == TOPDOWN_METRICS_LEVEL_2; half++)
            add_share(&table, &shares, CATEGORY_HEAVY_OPERATIONS + 2 * parent + half);
    }
    table_print(&table, stream);
}

static bool is_refused(const struct planned_event *planned)
{
    return planned->source == SOURCE_NONE && !planned->is_companion;
}

/* Each reason once, with the events that it holds for unless it holds for all that were refused. */
static void print_reasons(const struct count_plan *plan, FILE *stream)
{
    struct warnings reasons = {0};
    for (size_t index = 0; index < plan->event_count; index++)
        if (is_refused(&plan->events[index]))
            warnings_add(&reasons, "%s", plan->events[index].reason);
    for (size_t at = 0; at < reasons.count; at++) {
        char *names = xstrdup("");
        for (size_t index = 0; reasons.count > 1 && index < plan->event_count; index++) {
            const struct planned_event *const planned = &plan->events[index];
            if (is_refused(planned) && strcmp(planned->reason, reasons.texts[at]) == 0)
                names = reconcat(names, names, *names ? ", " : "", planned->event.name, NULL);
        }
        terminal_paragraph(stream, STYLE_DIM, "Not supported: ", "%s%s%s", names,
                           *names ? ": " : "", reasons.texts[at]);
        free(names);
    }
    warnings_free(&reasons);
}

static void offer_translator(const struct count_plan *plan, FILE *stream)
{
    for (size_t index = 0; translator_exists && index < plan->event_count; index++) {
        const struct planned_event *const planned = &plan->events[index];
        if (is_refused(planned) && ratios_is_instructions(&planned->event) &&
            !planned->wants_translator && !(planned->event.flags & PERF_EXCLUDE_USER))
            terminal_paragraph(stream, STYLE_DIM, "Hint: ",
                               "`-e instructions` counts them without hardware, by translation");
    }
}

static double seconds_of(struct timeval time)
{
    return (double)event_nanoseconds(time) / 1e9;
}

void stat_print_text(const struct measurement *measurement, FILE *stream)
{
    char *const line = stat_command_line(measurement);
    fputc('\n', stream);
    terminal_paragraph(stream, STYLE_BOLD, "Events of ", "%s", line);
    free(line);
    stat_add_counts(&(struct document){OUTPUT_TEXT, stream}, measurement, NULL,
                    &measurement->total);
    if (measurement->includes_translator)
        terminal_paragraph(stream, STYLE_DIM, "* ", "includes the translator's own work");
    if (measurement->plan.wants_topdown)
        print_topdown(measurement, stream);
    fprintf(stream, "\n%.3f s elapsed, %.3f s in user mode, %.3f s in the kernel\n",
            (double)measurement->total.time / 1e9, seconds_of(measurement->child.usage.ru_utime),
            seconds_of(measurement->child.usage.ru_stime));
    print_reasons(&measurement->plan, stream);
    offer_translator(&measurement->plan, stream);
    for (size_t index = 0; index < measurement->warnings.count; index++)
        terminal_paragraph(stream, STYLE_WARNING, "Warning: ", "%s",
                           measurement->warnings.texts[index]);
}
