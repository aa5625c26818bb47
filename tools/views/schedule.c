#include "tools/views/schedule.h"

#include "tools/analysis/schedule.h"
#include "tools/base/numbers.h"
#include "tools/render/json.h"

enum figure { FIGURE_TURNS, FIGURE_SPINNING, FIGURE_OUTSIDE, FIGURES };

static const char *const keys[FIGURES] = {"turns", "spinning", "outside_events"};

struct figures {
    struct range ranges[FIGURES];
    const char *given_up;
};

static struct figures figures_of(const struct run *const *runs, size_t run_count)
{
    struct figures figures = {0};
    for (size_t index = 0; index < run_count; index++) {
        const struct schedule_totals totals = schedule_totals_of(runs[index]);
        const uint64_t values[FIGURES] = {totals.turns, totals.spinning, totals.outside_events};
        for (size_t figure = 0; figure < FIGURES; figure++)
            range_include(&figures.ranges[figure], values[figure], index == 0);
        figures.given_up = figures.given_up ? figures.given_up : totals.given_up;
    }
    return figures;
}

static void add_fact(const struct document *document, struct catalog *catalog, const char *label,
                     const struct figures *figures)
{
    const char *texts[FIGURES];
    for (size_t figure = 0; figure < FIGURES; figure++) {
        const struct range range = figures->ranges[figure];
        texts[figure] = catalog_format(catalog, "%s%s%s", number_grouped(range.min).text,
                                       range_spread(range) ? " to " : "",
                                       range_spread(range) ? number_grouped(range.max).text : "");
    }
    document_fact(document, STYLE_PLAIN, label,
                  "%s (instructions in spin loops: %s, events from outside: %s)%s%s",
                  texts[FIGURE_TURNS], texts[FIGURE_SPINNING], texts[FIGURE_OUTSIDE],
                  figures->given_up ? "; given up: " : "",
                  figures->given_up ? figures->given_up : "");
}

static void add_outside(json_t *list, const struct image *image)
{
    for (size_t index = 0; index < image->schedule.note_count; index++) {
        const struct schedule_note *const note = &image->schedule.notes[index];
        const struct thread *const thread = schedule_note_thread(image, note);
        if (note->kind != TRACE_SCHEDULE_OUTSIDE)
            continue;
        json_t *const item = json_append_object(list);
        json_set_text(item, "source", note->text);
        json_set_text(item, "thread", thread ? thread->id : image->id);
        json_set_count(item, "count", note->count);
    }
}

void schedule_view_add(const struct document *document, const struct run *run)
{
    if (!schedule_totals_of(run).asked_for)
        return;
    const struct figures figures = figures_of(&run, 1);
    if (document->format != OUTPUT_JSON) {
        add_fact(document, run->catalog, "Turns", &figures);
        return;
    }
    json_t *const object = json_add_object(document->data, "schedule");
    for (size_t figure = 0; figure < FIGURES; figure++)
        json_set_count(object, keys[figure], figures.ranges[figure].min);
    json_set_text(object, "given_up", figures.given_up);
    json_t *const outside = json_add_array(object, "outside");
    for (size_t index = 0; index < run->image_count; index++)
        add_outside(outside, run->images[index]);
}

void schedule_view_add_ranges(const struct document *document, const struct summary *summary,
                              const char *key, const char *label)
{
    if (!schedule_totals_of(summary->runs[0]).asked_for)
        return;
    const struct figures figures =
        figures_of((const struct run *const *)summary->runs, summary->run_count);
    if (document->format != OUTPUT_JSON) {
        add_fact(document, summary->runs[0]->catalog, label, &figures);
        return;
    }
    json_t *const object = json_add_object(document->data, key);
    for (size_t figure = 0; figure < FIGURES; figure++)
        json_object_set_new(
            object, keys[figure],
            json_count_pair("min", figures.ranges[figure].min, "max", figures.ranges[figure].max));
    json_set_text(object, "given_up", figures.given_up);
}
