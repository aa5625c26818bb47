#include "tools/analysis/hints.h"

#include "shim/common/settings.h"
#include "tools/analysis/callers.h"
#include "tools/analysis/lists.h"

const char *hint_setting(const struct run *run, const char *flag, const char *value)
{
    const struct setting *setting = setting_table;
    while (strcmp(setting->flag, flag) != 0)
        setting++;
    return *run_fact(run, TRACE_FACT_STARTED_BY)
               ? catalog_format(run->catalog, "`--%s %s`", flag, value)
               : catalog_format(run->catalog, "%s=%s", setting->variable, value);
}

static bool is_defused(const struct run *run, const char *source)
{
    return list_has(run_fact(run, TRACE_FACT_DEFUSE), source);
}

static const char *defusal_of(const struct run *run, const char *source)
{
    return hint_setting(run, "defuse", catalog_format(run->catalog, "+%s", source));
}

/* What the CPU says of itself explains nothing unless the runs had different CPUs to ask. */
static const struct recorded_input *first_suspicious_input(const struct evidence *evidence,
                                                           const struct image *image,
                                                           const char *source)
{
    const bool machines_differ = conditions_find(evidence->changes, TRACE_FACT_CPU) ||
                                 conditions_find(evidence->changes, TRACE_FACT_AFFINITY);
    for (size_t index = 0; index < image->input_count; index++) {
        const struct recorded_input *const input = &image->inputs[index];
        if (!input->defused && (input->differs_every_run || machines_differ) &&
            strcmp(input->source, source) == 0)
            return input;
    }
    return NULL;
}

static const char *remedy_for(const struct run *run, const char *source)
{
    if (strcmp(source, "kernel") == 0)
        return "no defusal fixes its figures, so mark a region that leaves them out";
    return catalog_format(run->catalog, "try %s",
                          is_defused(run, source) ? hint_setting(run, "random-from", "all")
                                                  : defusal_of(run, source));
}

static void add_input(struct warnings *hints, const struct run *run, const struct image *image,
                      const struct recorded_input *input)
{
    struct catalog *const catalog = run->catalog;
    const struct caller reader = caller_of(input->stack);
    warnings_add(hints, "`%s` was read%s%s; %s", input->function,
                 reader.frame ? catalog_format(catalog, " in `%s`", caller_function(&reader)) : "",
                 run->image_count > 1 ? catalog_format(catalog, " by process %s (%s)", image->id,
                                                       image_program(image))
                                      : "",
                 remedy_for(run, input->source));
}

static void add_source(struct warnings *hints, const struct evidence *evidence, const char *source)
{
    const struct run *const run = evidence->run;
    const struct image *image = evidence->suspect;
    const struct recorded_input *input =
        image ? first_suspicious_input(evidence, image, source) : NULL;
    for (size_t index = 0; !input && index < run->image_count; index++) {
        image = run->images[index];
        if (filter_takes_image(evidence->filter, image))
            input = first_suspicious_input(evidence, image, source);
    }
    if (input)
        add_input(hints, run, image, input);
}

void hints_add_inputs(struct warnings *hints, const struct evidence *evidence)
{
    static const char *const sources[] = {"random", "clock", "pid", "cpu", "kernel"};
    for (size_t index = 0; index < ARRAY_LENGTH(sources); index++)
        add_source(hints, evidence, sources[index]);
}

static const struct image *process_with_threads(const struct run *run)
{
    for (size_t index = 0; index < run->image_count; index++)
        for (size_t thread = 0; thread < run->images[index]->thread_count; thread++)
            if (run->images[index]->threads[thread].identity.origin == TRACE_ORIGIN_THREAD)
                return run->images[index];
    return NULL;
}

static const char *purging_allocator(const struct run *run)
{
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        for (size_t module = 1; module < image->module_count; module++) {
            const char *const name = image->modules[module].module->name;
            if (strstr(name, "jemalloc") || strstr(name, "mimalloc"))
                return name;
        }
    }
    return NULL;
}

void hints_add_defusals(struct warnings *hints, const struct evidence *evidence)
{
    const struct run *const run = evidence->run;
    const char *const aslr = run_fact(run, TRACE_FACT_ASLR);
    const char *const allocator = purging_allocator(run);
    const struct image *const threaded = process_with_threads(run);
    if (!is_defused(run, "random") && !list_has(run_fact(run, TRACE_FACT_HOOKS), "random"))
        warnings_add(hints, "randomness was neither defused nor recorded; try %s",
                     defusal_of(run, "random"));
    if (strcmp(aslr, "on") == 0)
        warnings_add(hints, "ASLR was on and moves addresses; try %s", defusal_of(run, "aslr"));
    if (strcmp(aslr, "forbidden") == 0)
        warnings_add(hints,
                     "ASLR moves addresses, and this system forbids switching it off; allow the "
                     "personality system call (in Docker, --security-opt seccomp=unconfined)");
    if (allocator && !is_defused(run, "purge"))
        warnings_add(hints, "%s returns memory on a timer; try %s", allocator,
                     defusal_of(run, "purge"));
    if (threaded && !is_defused(run, "thread-start") && !is_defused(run, "schedule"))
        warnings_add(hints, "new threads race their creators; try %s",
                     defusal_of(run, "thread-start"));
    if (threaded && !is_defused(run, "schedule"))
        warnings_add(
            hints,
            "process %s (%s) has threads, whose paths change with their timing; try %s, or look "
            "at one with --thread",
            threaded->id, image_program(threaded), defusal_of(run, "schedule"));
}
