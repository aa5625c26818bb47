#include "tools/analysis/schedule.h"

#include "tools/analysis/lists.h"

#include <inttypes.h>

enum { MOST_NAMED_EVENTS = 3 };

const struct thread *schedule_note_thread(const struct image *image,
                                          const struct schedule_note *note)
{
    for (size_t index = 0; index < image->thread_count; index++)
        if (image->threads[index].identity.key == note->thread_key)
            return &image->threads[index];
    return NULL;
}

const char *schedule_note_text(const struct image *image, const struct schedule_note *note)
{
    const struct thread *const thread = schedule_note_thread(image, note);
    return catalog_format(image->catalog, "%s, in thread %s (%s) after %" PRIu64 " instructions",
                          note->text, thread ? thread->id : image->id, image_program(image),
                          note->count);
}

struct schedule_totals schedule_totals_of(const struct run *run)
{
    struct schedule_totals totals = {.asked_for =
                                         list_has(run_fact(run, TRACE_FACT_DEFUSE), "schedule")};
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        totals.turns += image->schedule.turns;
        totals.spinning += image->schedule.spinning;
        totals.outside_events += image->schedule.outside_events;
        for (size_t note = 0; note < image->schedule.note_count && !totals.given_up; note++)
            if (image->schedule.notes[note].kind == TRACE_SCHEDULE_GIVEN_UP)
                totals.given_up = schedule_note_text(image, &image->schedule.notes[note]);
    }
    return totals;
}

static void name_outside_events(struct warnings *hints, const struct run *run)
{
    size_t named = 0;
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        for (size_t note = 0; note < image->schedule.note_count; note++)
            if (image->schedule.notes[note].kind == TRACE_SCHEDULE_OUTSIDE &&
                named++ < MOST_NAMED_EVENTS)
                warnings_add(hints,
                             "something outside the run can move its schedule: %s; take input from "
                             "files, and start whatever the program talks to within the run",
                             schedule_note_text(image, &image->schedule.notes[note]));
    }
}

void schedule_add_hints(struct warnings *hints, struct run *const *runs, size_t run_count)
{
    const struct run *most_disturbed = NULL;
    uint64_t most_events = 0;
    const char *given_up = NULL;
    for (size_t index = 0; index < run_count; index++) {
        const struct schedule_totals totals = schedule_totals_of(runs[index]);
        given_up = given_up ? given_up : totals.given_up;
        if (totals.outside_events > most_events) {
            most_events = totals.outside_events;
            most_disturbed = runs[index];
        }
    }
    if (given_up)
        warnings_add(hints, "the schedule was given up: %s", given_up);
    if (most_disturbed)
        name_outside_events(hints, most_disturbed);
}
