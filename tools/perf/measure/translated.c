#include "tools/perf/measure/translated.h"

#include "shim/common/system.h"
#include "tools/analysis/preloading.h"
#include "tools/analysis/totals.h"
#include "tools/launch/environment.h"
#include "tools/launch/folders.h"
#include "tools/perf/measure/counting.h"
#include "tools/perf/measure/ratios.h"
#include "tools/reader/trace/run_list.h"

#include <stdio.h>

void translated_claim_instructions(struct count_plan *plan)
{
    for (size_t index = 0; translator_exists && index < plan->event_count; index++) {
        struct planned_event *const planned = &plan->events[index];
        struct text reason = text_in(planned->reason, sizeof planned->reason);
        planned->wants_translator |= ratios_is_instructions(&planned->event) &&
                                     !(planned->event.flags & PERF_EXCLUDE_USER) &&
                                     !counting_is_possible(&planned->event, &reason);
    }
}

static void refuse(struct count_plan *plan, const char *subject, const char *problem)
{
    for (size_t index = 0; index < plan->event_count; index++)
        if (plan->events[index].wants_translator)
            snprintf(plan->events[index].reason, sizeof plan->events[index].reason,
                     "the translator cannot count instructions: %s %s", subject, problem);
}

static void add_run(struct measurement *measurement, const struct run *run)
{
    struct totals *const totals = totals_build(run, (struct filter){0}, TOTALS_PLAIN);
    for (size_t index = 0; index < measurement->plan.event_count; index++) {
        struct planned_event *const planned = &measurement->plan.events[index];
        struct reading *const total = &measurement->total.readings[index];
        if (!planned->wants_translator)
            continue;
        planned->source = SOURCE_TRANSLATOR;
        planned->event.flags |= PERF_EXCLUDE_KERNEL;
        *total = (struct reading){total->count + totals->total.count, 1, 1};
    }
    measurement->includes_translator = true;
    warnings_add_all(&measurement->warnings, "instructions: ", &totals->warnings);
    totals_free(totals);
}

static void collect(struct measurement *measurement, const char *folder)
{
    struct run_list runs = run_list_new();
    if (!run_folder_count_traces(folder) || !run_list_add(&runs, folder))
        refuse(&measurement->plan, "the program", "left no trace");
    for (size_t index = 0; index < runs.count; index++)
        add_run(measurement, runs.items[index]);
    run_list_free(&runs);
    if (measurement->interval)
        warnings_add(&measurement->warnings,
                     "the translator gives only a total, so the time series has no instructions");
}

/* The program runs as it would alone: nothing is defused, and nothing recorded but totals. */
static void configure_shim(struct environment *environment, const char *folder)
{
    static const char *const settings[][2] = {
        {"DETSHIM_HOOKS", "none"}, {"DETSHIM_DEFUSE", "none"}, {"DETSHIM_MARKERS", ""},
        {"DETSHIM_EVENTS", ""},    {"DETSHIM_QUIET", "1"},
    };
    for (size_t index = 0; index < ARRAY_LENGTH(settings); index++)
        environment_set(environment, settings[index][0], settings[index][1]);
    environment_set(environment, "DETSHIM_DIR", folder);
}

/* Returns the run's folder, or gives the events their reason and returns NULL. */
static char *prepare(struct measurement *measurement, struct environment *environment,
                     bool launched)
{
    struct count_plan *const plan = &measurement->plan;
    const char *const obstacle = launched ? NULL : preloading_obstacle(measurement->request.path);
    char *folder = NULL;
    if (!translator_exists)
        refuse(plan, "it", "needs x86-64");
    else if (obstacle)
        refuse(plan, "the program", obstacle);
    else if (!environment_preload_shim(environment))
        refuse(plan, "libdetshim.so", "cannot be preloaded");
    else if (!(folder = folder_create_scratch()))
        refuse(plan, "TMPDIR", "is not writable");
    else
        configure_shim(environment, folder);
    return folder;
}

bool translated_run(struct measurement *measurement)
{
    bool wanted = false;
    for (size_t index = 0; index < measurement->plan.event_count; index++)
        wanted |= measurement->plan.events[index].wants_translator;
    struct environment environment = environment_copy();
    environment_set(&environment, "DETSHIM_COUNTER", "instructions:soft");
    const char *const path = measurement->request.path;
    char *const launcher = wanted ? environment_use_launcher(&environment, path) : NULL;
    char *const folder = wanted ? prepare(measurement, &environment, launcher != NULL) : NULL;
    measurement->request.path = folder && launcher ? launcher : path;
    measurement->request.environment = folder ? environment.variables : NULL;
    const bool started = measurement_run(measurement);
    measurement->request.environment = NULL;
    measurement->request.path = path;
    free(launcher);
    if (folder && started)
        collect(measurement, folder);
    folder_remove_scratch(folder);
    environment_free(&environment);
    return started;
}
