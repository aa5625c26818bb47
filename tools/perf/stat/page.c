/* A page without scripts that plots each event and ratio on one time axis, to show phases. */
#include "tools/perf/stat/output.h"

#include "tools/base/memory.h"
#include "tools/page/html.h"
#include "tools/perf/measure/ratios.h"

#include <math.h>

/* With more intervals than MAX_BARS, neighbours are merged. */
enum { MAX_BARS = 400, LEFT = 64, WIDTH = 900, TOP = 8, HEIGHT = 90, BELOW = 22, RIGHT = 24 };

struct bar {
    double start; /* seconds */
    double end;
    struct reading *readings;
};

struct series {
    const struct count_plan *plan;
    struct bar *bars;
    size_t bar_count;
};

/* NAN where nothing is known. `index` is an event's, or a category. */
typedef double bar_value(const struct count_plan *plan, const struct bar *bar, size_t index);

static double rate_of(const struct count_plan *plan, const struct bar *bar, size_t index)
{
    if (!measurement_has_count(plan, bar->readings, index))
        return NAN;
    const double rate = (double)reading_scaled(bar->readings[index]) / (bar->end - bar->start);
    return event_is_time(&plan->events[index].event) ? rate / 1e9 : rate;
}

static double ratio_of(const struct count_plan *plan, const struct bar *bar, size_t index)
{
    struct ratio ratio;
    return ratios_own(plan, bar->readings, index, &ratio) ? ratio.value : NAN;
}

static double share_of(const struct count_plan *plan, const struct bar *bar, size_t index)
{
    struct topdown_shares shares;
    return measurement_topdown(plan, bar->readings, &shares) ? NAN : 100 * shares.share[index];
}

static void print_short_number(FILE *stream, double value)
{
    const char *const *suffix = (const char *const[]){"", " k", " M", " G", " T", NULL};
    for (; value >= 999.5 && suffix[1]; suffix++)
        value /= 1000;
    fprintf(stream, "%.3g%s", value, *suffix);
}

/* The least of 1, 2 or 5 times a power of ten that is not below the value. */
static double round_up(double value)
{
    if (value <= 0)
        return 1;
    const double power = pow(10, floor(log10(value)));
    const double *factor = (const double[]){1, 2, 5, 10};
    while (*factor < 10 && *factor * power < value)
        factor++;
    return *factor * power;
}

static void print_axes(FILE *stream, double ceiling, double duration)
{
    for (int32_t half = 0; half <= 2; half++) {
        const int32_t y = TOP + HEIGHT - half * HEIGHT / 2;
        fprintf(stream, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>", LEFT, LEFT + WIDTH, y,
                y);
        fprintf(stream, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">", LEFT - 6, y + 4);
        print_short_number(stream, ceiling * half / 2);
        fputs("</text>\n", stream);
    }
    const double step = round_up(duration / 10);
    for (int32_t tick = 0; tick * step <= duration; tick++)
        fprintf(stream, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g s</text>\n",
                LEFT + WIDTH * tick * step / duration, TOP + HEIGHT + 16, tick * step);
}

static void print_bar(FILE *stream, const struct bar *bar, double value, double ceiling,
                      double duration)
{
    const double height = isnan(value) ? HEIGHT : HEIGHT * fmin(value / ceiling, 1);
    fprintf(stream, "<rect%s x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\">",
            isnan(value) ? " class=\"unknown\"" : "", LEFT + WIDTH * bar->start / duration,
            TOP + HEIGHT - height, WIDTH * (bar->end - bar->start) / duration, height);
    fprintf(stream, "<title>%.3f to %.3f s: ", bar->start, bar->end);
    if (isnan(value))
        fputs("not counted", stream);
    else
        print_short_number(stream, value);
    fputs("</title></rect>\n", stream);
}

static void print_chart(FILE *stream, const struct series *series, const char *title,
                        const char *unit, bar_value *value_of, size_t index)
{
    double highest = 0;
    for (size_t bar = 0; bar < series->bar_count; bar++)
        highest = fmax(highest, value_of(series->plan, &series->bars[bar], index));
    /* One busy CPU, give or take the clocks' skew, should fill the chart. */
    const double ceiling = value_of == share_of ? 100 : round_up(highest * 0.98);
    const double duration = series->bars[series->bar_count - 1].end;
    fputs("<section>\n<h2>", stream);
    html_print_text(stream, title);
    fprintf(stream,
            " <span class=\"dim\">%s</span></h2>\n<svg viewBox=\"0 0 %d %d\" role=\"img\">\n", unit,
            LEFT + WIDTH + RIGHT, TOP + HEIGHT + BELOW);
    print_axes(stream, ceiling, duration);
    for (size_t bar = 0; bar < series->bar_count; bar++)
        print_bar(stream, &series->bars[bar], value_of(series->plan, &series->bars[bar], index),
                  ceiling, duration);
    fputs("</svg>\n</section>\n", stream);
}

/* The run's last interval may be a sliver, whose rates would be noise; it joins the one before. */
static struct series series_of(const struct measurement *measurement)
{
    struct series series = {.plan = &measurement->plan};
    const struct snapshot *const snapshots = measurement->snapshots;
    const size_t last = measurement->snapshot_count - 1;
    const size_t stride = (last + MAX_BARS - 1) / MAX_BARS;
    for (size_t from = 0, to; from < last; from = to) {
        to = MIN(from + stride, last);
        if (snapshots[last].time - snapshots[to].time < measurement->interval / 2)
            to = last;
        APPEND(series.bars, series.bar_count,
               (struct bar){(double)snapshots[from].time / 1e9, (double)snapshots[to].time / 1e9,
                            snapshots_difference(series.plan, &snapshots[from], &snapshots[to])});
    }
    return series;
}

static void print_charts(FILE *stream, const struct measurement *measurement,
                         const struct series *series)
{
    const struct count_plan *const plan = &measurement->plan;
    struct topdown_shares shares;
    if (!measurement_topdown(plan, measurement->total.readings, &shares))
        for (uint32_t category = 0; category < CATEGORY_COUNT; category++)
            if (shares_has_category(plan->topdown_method, category))
                print_chart(stream, series, category_names[category].label, "% of slots", share_of,
                            category);
    for (size_t index = 0; index < plan->event_count; index++) {
        const struct event_spec *const event = &plan->events[index].event;
        if (!plan_is_in_series(plan, index) || plan_is_topdown_event(plan, index))
            continue;
        print_chart(stream, series, event->name, event_is_time(event) ? "CPUs busy" : "per second",
                    rate_of, index);
        struct ratio ratio;
        if (ratios_own(plan, measurement->total.readings, index, &ratio))
            print_chart(stream, series, event->name, ratio.label, ratio_of, index);
    }
}

static void print_summary(FILE *stream, const struct measurement *measurement)
{
    char *text = NULL;
    size_t size = 0;
    FILE *const memory = open_memstream(&text, &size);
    if (!memory)
        return;
    stat_print_text(measurement, memory);
    fclose(memory);
    fputs("<section>\n<h2>Totals</h2>\n<pre>\n", stream);
    html_print_text(stream, text);
    fputs("</pre>\n</section>\n", stream);
    free(text);
}

void stat_print_page(const struct measurement *measurement, FILE *stream)
{
    char *const line = stat_command_line(measurement);
    char *const title = string_format("detshim stat: %s", line);
    html_print_start(stream, title);
    free(title);
    fputs("<body>\n<div class=\"product\">detshim stat</div>\n<h1>", stream);
    html_print_text(stream, line);
    fputs("</h1>\n", stream);
    free(line);

    struct series series = series_of(measurement);
    if (series.bar_count)
        print_charts(stream, measurement, &series);
    for (size_t bar = 0; bar < series.bar_count; bar++)
        free(series.bars[bar].readings);
    free(series.bars);
    print_summary(stream, measurement);
    fputs("</html>\n", stream);
}
