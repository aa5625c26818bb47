#include "tools/views/aggregate.h"
#include "tools/base/numbers.h"
#include "tools/commands/shared.h"

enum { FEWEST_NOISIEST = 100, MOST_NOISIEST = 10000 };

static int32_t require_exact(const struct aggregate *aggregate)
{
    const struct alignment *const alignment = &aggregate->alignment;
    if (aggregate->summary.run_count < 2 || !aggregate->summary.complete) {
        message_error("--require-exact cannot judge %s", aggregate->summary.complete
                                                             ? "a single run; give it two or more"
                                                             : "incomplete runs; see the warnings");
        return STATUS_BAD_INPUT;
    }
    if (aggregate->noiseless)
        return STATUS_OK;
    if (!alignment->aligned)
        message_error("--require-exact failed: the runs do not line up");
    else if (alignment->exact_intervals == alignment->intervals)
        message_error("--require-exact failed: the runs ask for different sizes");
    else
        message_error("--require-exact failed: %s of %s intervals are not at ±0",
                      number_grouped(alignment->intervals - alignment->exact_intervals).text,
                      number_grouped(alignment->intervals).text);
    return STATUS_GATE_FAILED;
}

int32_t show_aggregate(struct run *const *runs, size_t run_count, const struct arguments *arguments,
                       FILE *stream)
{
    if (!shared_check_one_counter(runs, run_count))
        return STATUS_BAD_INPUT;
    const size_t top = shared_top(arguments);
    const struct filter filter = shared_filter(arguments);
    struct aggregate aggregate =
        aggregate_build(runs, run_count, filter, MIN(MAX(top, FEWEST_NOISIEST), MOST_NOISIEST));
    int32_t status = STATUS_BAD_INPUT;
    if (shared_check_filter(&filter, aggregate.summary.matched) &&
        aggregate_show(&aggregate, shared_view_request(arguments, stream)))
        status = arguments_has(arguments, "require-exact") ? require_exact(&aggregate) : STATUS_OK;
    aggregate_free(&aggregate);
    return status;
}

/* A run that is named twice agrees with itself, which proves nothing. */
static void warn_of_repeats(const struct run_list *list)
{
    struct number_map seen = {0};
    for (size_t index = 0; index < list->count; index++)
        if (number_map_insert(&seen, image_map_key(list->items[index]->id))->number++)
            warnings_add(&list->catalog->warnings, "the run %s was given twice",
                         list->items[index]->path);
    number_map_free(&seen);
}

static int32_t run_aggregate(const struct arguments *arguments)
{
    shared_top(arguments); /* a usage error comes before any work */
    struct run_list list = run_list_new();
    int32_t status = STATUS_BAD_INPUT;
    if (shared_add_runs(&list, arguments)) {
        warn_of_repeats(&list);
        status = show_aggregate(list.items, list.count, arguments, stdout);
    }
    run_list_free(&list);
    return status;
}

static const struct command aggregate_command = {
    .name = "aggregate",
    .position = 30,
    .operands = "[RUN...]",
    .summary = "Measure the noise of repeated runs, and say why they differ",
    .description =
        "Noise is written as ±(max - min)/2. Macro noise is that of each region, and micro\n"
        "noise is that of each interval, which is the count inside a recorded call or between\n"
        "two. A folder of runs stands for all of them.\n",
    .examples = "detshim run -n 10 -o runs -- python3 script.py\n"
                "detshim aggregate runs\n"
                "detshim aggregate runs/0001 runs/0002 --thread main --require-exact\n",
    .options =
        (const struct command_option[]){
            JSON_OPTION, HTML_OPTION, TOP_OPTION, REQUIRE_EXACT_OPTION, THREAD_FILTER_OPTIONS, {0}},
    .max_operands = SIZE_MAX,
    .run = run_aggregate,
};
REGISTER_COMMAND(aggregate_command)
