/* The table of counts, for the whole run or for one interval. What is not known is never 0. */
#include "tools/perf/stat/output.h"

#include "tools/perf/measure/ratios.h"
#include "tools/render/csv.h"

#include <string.h>

/* An interval has the first INTERVAL_COLUMNS alone. */
enum { INTERVAL_COLUMNS = 9 };
static const struct column columns[] = {
    {.key = "time", .formats = OUTPUT_CSV},
    {.key = "event", .formats = OUTPUT_CSV},
    {"Event", COLUMN_TEXT, "name", OUTPUT_TEXT | OUTPUT_JSON},
    {.key = "supported", .formats = OUTPUT_JSON},
    {"Count", COLUMN_NUMBER, "count"},
    {"Scaled", COLUMN_NUMBER, "scaled"},
    {.key = "share"},
    {"Counted", COLUMN_NUMBER},
    {"Per 1k instr.", COLUMN_NUMBER},
    {"Ratio", COLUMN_LABEL},
    {.key = "unit", .formats = OUTPUT_JSON},
    {.key = "source", .formats = OUTPUT_JSON},
    {.key = "user_mode_only", .formats = OUTPUT_JSON},
    {.key = "includes_translator", .formats = OUTPUT_JSON},
    {.key = "reason", .formats = OUTPUT_JSON},
};

static void add_real(struct table *table, bool known, double value, int32_t decimals)
{
    char text[32];
    snprintf(text, sizeof text, "%.*f", decimals, value);
    table_add_value(table, known ? json_real(value) : NULL, text);
}

static void add_name(struct table *table, const struct planned_event *planned)
{
    const char *const name = planned->event.name;
    char *const field = csv_field(name);
    const bool is_plain = strlen(field) == strlen(name) + 2 && !strchr(name, ',');
    table_add_value(table, json_true(), is_plain ? name : field);
    free(field);
    char *const label = string_format("%s%s", name,
                                      planned->source == SOURCE_TRANSLATOR ? " (translator)"
                                      : event_is_time(&planned->event)     ? " (ns)"
                                                                           : "");
    table_add_value(table, json_text(name), label);
    free(label);
}

static void add_counts(struct table *table, const struct planned_event *planned,
                       struct reading reading, bool includes_translator)
{
    const bool supported = planned->source != SOURCE_NONE;
    const bool scaled = reading_is_scaled(reading);
    table_add_pair(table, CELL_FLAG, supported, 0);
    if (supported && reading_is_known(reading)) {
        char text[sizeof(struct number_text) + 1];
        snprintf(text, sizeof text, "%s%s", includes_translator ? "*" : "",
                 number_grouped(reading.count).text);
        table_add_number(table, reading.count);
        table_reword_last(table, text);
        table_add_number(table, reading_scaled(reading));
        if (!scaled)
            table_reword_last(table, "");
    } else {
        table_add_value(table, NULL, supported ? "not counted" : "not supported");
        table_style_last(table, STYLE_DIM);
        table_add_value(table, NULL, "");
    }
    add_real(table, supported, reading_share(reading), 4);
    table_add(table, scaled ? number_share(reading.running, reading.enabled).text : "");
}

static void add_totals(struct table *table, const struct measurement *measurement, size_t index,
                       bool includes_translator)
{
    static const char *const sources[] = {NULL, "perf", "rusage", "translator", "timer"};
    const struct planned_event *const planned = &measurement->plan.events[index];
    const struct reading *const totals = measurement->total.readings;
    const bool is_time = event_is_time(&planned->event);
    struct ratio ratio;
    if (ratios_own(&measurement->plan, totals, index, &ratio))
        table_add_format(table, "%s%.3f%s", ratio.together ? "" : "~", ratio.value, ratio.label);
    else if (is_time && !planned->timer && totals[index].count)
        table_add_format(table, "%.3f CPUs busy",
                         (double)totals[index].count / (double)measurement->total.time);
    else
        table_add(table, "");
    table_add(table, is_time ? "nanoseconds" : "events");
    table_add_value(table, json_text(sources[planned->source]), "");
    table_add_pair(table, CELL_FLAG, planned->event.flags & PERF_EXCLUDE_KERNEL && !is_time, 0);
    table_add_pair(table, CELL_FLAG, includes_translator, 0);
    table_add_value(table, json_text(planned->source == SOURCE_NONE ? planned->reason : NULL), "");
}

void stat_add_counts(const struct document *document, const struct measurement *measurement,
                     const struct snapshot *earlier, const struct snapshot *later)
{
    const struct count_plan *const plan = &measurement->plan;
    struct reading *const readings = snapshots_difference(plan, earlier, later);
    struct table table = TABLE_IN(document, NULL, "events", columns, 0);
    table.column_count = earlier ? INTERVAL_COLUMNS : table.column_count;
    table.is_sequel = earlier && earlier->time;
    for (size_t index = 0; index < plan->event_count; index++) {
        const struct planned_event *const planned = &plan->events[index];
        const bool includes_translator =
            measurement->includes_translator && planned->source != SOURCE_TRANSLATOR;
        if (earlier ? !plan_is_in_series(plan, index) : planned->is_companion)
            continue;
        add_real(&table, true, (double)later->time / 1e9, 6);
        add_name(&table, planned);
        add_counts(&table, planned, readings[index], includes_translator);
        struct ratio ratio;
        if (ratios_per_thousand_instructions(plan, readings, index, &ratio))
            table_add_format(&table, "%s%.3f", ratio.together ? "" : "~", ratio.value);
        else
            table_add(&table, "");
        if (!earlier)
            add_totals(&table, measurement, index, includes_translator);
    }
    table_finish(&table);
    free(readings);
}

void stat_print_csv(const struct measurement *measurement, const struct snapshot *earlier,
                    const struct snapshot *later, void *stream)
{
    stat_add_counts(&(struct document){OUTPUT_CSV, stream}, measurement, earlier, later);
    fflush(stream);
}
