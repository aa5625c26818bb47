/* A row for each event. What is not known is left empty, never 0. */
#include "tools/perf/stat/output.h"

#include "tools/base/memory.h"
#include "tools/base/unicode.h"

#include <inttypes.h>
#include <string.h>

static void print_heading(FILE *stream)
{
    fputs("time,event,count,scaled,share\n", stream);
}

/* The apostrophe keeps a spreadsheet from taking the name for a formula. */
static void print_name(FILE *stream, const char *name)
{
    char *const printable = unicode_printable(name);
    const char *const quote = strpbrk(printable, ",\"") ? "\"" : "";
    fprintf(stream, "%s%s", quote, strspn(printable, "=+-@") ? "'" : "");
    for (const char *letter = printable; *letter; letter++)
        fprintf(stream, "%c%s", *letter, *letter == '"' ? "\"" : "");
    fputs(quote, stream);
    free(printable);
}

static void print_row(FILE *stream, const struct count_plan *plan, uint64_t time,
                      const struct reading *readings, size_t index)
{
    const struct reading reading = readings[index];
    fprintf(stream, "%.6f,", (double)time / 1e9);
    print_name(stream, plan->events[index].event.name);
    if (measurement_has_count(plan, readings, index))
        fprintf(stream, ",%" PRIu64 ",%" PRIu64 ",%.4f\n", reading.count, reading_scaled(reading),
                reading_share(reading));
    else
        fputs(plan->events[index].source == SOURCE_NONE ? ",,,\n" : ",,,0.0000\n", stream);
}

void stat_print_csv_interval(const struct measurement *measurement, const struct snapshot *earlier,
                             const struct snapshot *later, void *stream)
{
    const struct count_plan *const plan = &measurement->plan;
    struct reading *const readings = snapshots_difference(plan, earlier, later);
    if (!earlier->time)
        print_heading(stream);
    for (size_t index = 0; index < plan->event_count; index++)
        if (plan_is_in_series(plan, index))
            print_row(stream, plan, later->time, readings, index);
    fflush(stream);
    free(readings);
}

void stat_print_csv_total(const struct measurement *measurement, FILE *stream)
{
    print_heading(stream);
    for (size_t index = 0; index < measurement->plan.event_count; index++)
        if (!measurement->plan.events[index].is_companion)
            print_row(stream, &measurement->plan, measurement->total.time,
                      measurement->total.readings, index);
}
