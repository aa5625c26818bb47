/* What runs that took turns recorded of their schedule. */
#ifndef TOOLS_ANALYSIS_SCHEDULE_H
#define TOOLS_ANALYSIS_SCHEDULE_H

#include "tools/reader/trace/run.h"

/* Of all the processes, whatever the filter: each of them can move the others' turns. */
struct schedule_totals {
    bool asked_for;
    uint64_t turns;
    uint64_t spinning; /* instructions */
    uint64_t outside_events;
    const char *given_up; /* where and why, or NULL; the catalog's */
};

struct schedule_totals schedule_totals_of(const struct run *run);

/* The note's thread, or NULL if the trace lacks it. */
const struct thread *schedule_note_thread(const struct image *image,
                                          const struct schedule_note *note);

/* "read, in thread 1.2 (cat) after 1000 instructions". The text is the catalog's. */
const char *schedule_note_text(const struct image *image, const struct schedule_note *note);

/* Names whatever kept the runs' schedules from repeating. */
void schedule_add_hints(struct warnings *hints, struct run *const *runs, size_t run_count);

#endif
