#include "tools/perf/stat/output.h"

#include "tools/base/memory.h"
#include "tools/base/numbers.h"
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

static void add_name(struct table *table, const struct planned_event *planned)
{
    const char *suffix = event_is_time(&planned->event) ? " (ns)" : "";
    if (planned->source == SOURCE_TRANSLATOR)
        suffix = " (translator)";
    table_add_format(table, "%s%s", planned->event.name, suffix);
}

static void add_counts(struct table *table, const struct measurement *measurement, size_t index)
{
    const struct planned_event *const planned = &measurement->plan.events[index];
    const struct reading total = measurement->total.readings[index];
    if (measurement_has_count(&measurement->plan, measurement->total.readings, index)) {
        table_add_format(
            table, "%s%s",
            measurement->includes_translator && planned->source != SOURCE_TRANSLATOR ? "*" : "",
            number_grouped(total.count).text);
    } else {
        table_add(table, planned->source == SOURCE_NONE ? "not supported" : "not counted");
        table_style_last(table, STYLE_DIM);
    }
    const bool scaled = reading_is_scaled(total);
    table_add(table, scaled ? number_grouped(reading_scaled(total)).text : "");
    table_add(table, scaled ? number_share(total.running, total.enabled).text : "");
}

static void add_ratios(struct table *table, const struct measurement *measurement, size_t index)
{
    const struct count_plan *const plan = &measurement->plan;
    const struct reading *const totals = measurement->total.readings;
    struct ratio ratio;
    if (ratios_per_thousand_instructions(plan, totals, index, &ratio))
        table_add_format(table, "%s%.3f", ratio.together ? "" : "~", ratio.value);
    else
        table_add(table, "");
    if (ratios_own(plan, totals, index, &ratio))
        table_add_format(table, "%s%.3f%s", ratio.together ? "" : "~", ratio.value, ratio.label);
    else if (event_is_time(&plan->events[index].event) && !plan->events[index].timer &&
             totals[index].count)
        table_add_format(table, "%.3f CPUs busy",
                         (double)totals[index].count / (double)measurement->total.time);
    else
        table_add(table, "");
}

static void print_events(const struct measurement *measurement, FILE *stream)
{
    static const struct column columns[] = {
        {"Event", COLUMN_TEXT},     {"Count", COLUMN_NUMBER},         {"Scaled", COLUMN_NUMBER},
        {"Counted", COLUMN_NUMBER}, {"Per 1k instr.", COLUMN_NUMBER}, {"Ratio", COLUMN_LABEL},
    };
    struct table table = TABLE_OF(columns);
    for (size_t index = 0; index < measurement->plan.event_count; index++) {
        if (measurement->plan.events[index].is_companion)
            continue;
        add_name(&table, &measurement->plan.events[index]);
        add_counts(&table, measurement, index);
        add_ratios(&table, measurement, index);
    }
    table_print(&table, stream);
    if (measurement->includes_translator)
        terminal_paragraph(stream, STYLE_DIM, "* ", "includes the translator's own work");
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

static bool is_refused_for(const struct planned_event *planned, const char *reason)
{
    return is_refused(planned) && strcmp(planned->reason, reason) == 0;
}

/* With the events that it holds for, unless that is all of those that were refused. */
static void print_reason(const struct count_plan *plan, const char *reason, FILE *stream)
{
    char *names = xstrdup("");
    bool is_only = true;
    for (size_t index = 0; index < plan->event_count; index++) {
        const struct planned_event *const planned = &plan->events[index];
        if (is_refused_for(planned, reason))
            names = reconcat(names, names, *names ? ", " : "", planned->event.name, NULL);
        else
            is_only &= !is_refused(planned);
    }
    if (is_only)
        terminal_paragraph(stream, STYLE_DIM, "Not supported: ", "%s", reason);
    else
        terminal_paragraph(stream, STYLE_DIM, "Not supported: ", "%s: %s", names, reason);
    free(names);
}

static void print_reasons(const struct count_plan *plan, FILE *stream)
{
    for (size_t index = 0; index < plan->event_count; index++) {
        const char *const reason = plan->events[index].reason;
        size_t first = 0;
        while (first < index && !is_refused_for(&plan->events[first], reason))
            first++;
        if (first == index && is_refused(&plan->events[index]))
            print_reason(plan, reason, stream);
    }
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
    fputc('\n', stream);
    print_events(measurement, stream);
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
