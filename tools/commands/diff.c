#include "tools/views/diff.h"
#include "tools/analysis/benchmarks.h"
#include "tools/analysis/blame.h"
#include "tools/commands/shared.h"

static struct gate gate_wanted(const struct arguments *arguments)
{
    struct gate gate = {0};
    size_t cursor = 0;
    for (const char *limit; (limit = arguments_next(arguments, "fail-above", &cursor));)
        if (!gate_add_limit(&gate, limit))
            usage_error(
                arguments,
                "--fail-above takes a limit such as 500, 0.1%% or REGION=2%%, not '%s'%s", limit,
                strchr(limit, ',') && strchr(limit, '%') ? ": a comma in a percentage is ambiguous"
                                                         : "");
    return gate;
}

/* The verdict goes to stderr too, for when the result is sent to a file. */
static int32_t status_of_gate(const struct gate *gate, const struct diff *diff)
{
    if (gate->verdict == VERDICT_REFUSED)
        message_error("the gate cannot judge: %s", gate->refusal);
    if (gate->verdict == VERDICT_FAILED)
        message_error("the gate failed: %s%s", diff_breach_text(diff, &gate->breaches[0]),
                      gate->breach_count > 1 ? "; the diff lists more" : "");
    return gate->verdict == VERDICT_PASSED   ? STATUS_OK
           : gate->verdict == VERDICT_FAILED ? STATUS_GATE_FAILED
                                             : STATUS_BAD_INPUT;
}

static int32_t show_diff(const struct diff *diff, struct gate *gate,
                         const struct arguments *arguments)
{
    const struct summary *const sides = diff->sides;
    if (!shared_check_filter(&sides[SIDE_BASE].first->filter,
                             sides[SIDE_BASE].matched || sides[SIDE_NEW].matched))
        return STATUS_BAD_INPUT;
    if (gate->limit_count > 0)
        gate_judge(gate, diff);
    blame_breaches(gate, diff);
    if (!diff_show(diff, gate, shared_view_request(arguments, stdout)))
        return STATUS_BAD_INPUT;
    return status_of_gate(gate, diff);
}

/* Outside the regions of a suite there is only the harness's own work. */
static struct filter filter_wanted(const struct run_list *list, const struct arguments *arguments)
{
    struct filter filter = shared_filter(arguments);
    if (!filter.region && run_is_suite(list->items[0]) &&
        run_is_suite(list->items[list->count - 1]))
        filter.region = "*";
    return filter;
}

static int32_t run_diff(const struct arguments *arguments)
{
    shared_top(arguments); /* a usage error comes before any work */
    if (arguments_has(arguments, "json") && arguments_has(arguments, "markdown"))
        usage_error(arguments, "--json and --markdown exclude each other");
    struct gate gate = gate_wanted(arguments);
    struct run_list list = run_list_new();
    int32_t status = STATUS_BAD_INPUT;
    const size_t base_count = run_list_add(&list, arguments->operands[0]) ? list.count : 0;
    if (base_count > 0 && run_list_add(&list, arguments->operands[1]) &&
        shared_check_one_counter(list.items, list.count)) {
        struct diff diff =
            diff_build(list.items, base_count, list.count, filter_wanted(&list, arguments));
        status = show_diff(&diff, &gate, arguments);
        diff_free(&diff);
    }
    run_list_free(&list);
    gate_free(&gate);
    return status;
}

static const struct command diff_command = {
    .name = "diff",
    .position = 40,
    .operands = "BASE NEW",
    .summary = "Show what changed between two runs, and fail above a limit",
    .description =
        "BASE and NEW may each hold several runs, in which case their medians are compared.\n"
        "A LIMIT is a count or a percentage, and applies to the total and to every region.\n"
        "NAME=LIMIT applies to one region, a glob of regions, a profiled function, `total`,\n"
        "heap.peak, heap.leaked, heap.calls or heap.bytes. The exit status is 3 if a limit is\n"
        "exceeded. It is 1 if the runs cannot be judged, because they are incomplete, inexact\n"
        "or too noisy for the limit, or because the program ended differently.\n",
    .examples = "detshim diff base new\n"
                "detshim diff base.pack new --fail-above 0.1% --markdown\n"
                "detshim diff base new --fail-above 1% --fail-above parse=500\n"
                "detshim diff base new --fail-above heap.peak=5% --fail-above heap.leaked=0\n",
    .options =
        (const struct command_option[]){
            {"fail-above", 0, "LIMIT", "fail if a count grew by more than this; may be repeated"},
            {"markdown", 0, NULL, "print Markdown, for a pull request's comment"},
            JSON_OPTION,
            HTML_OPTION,
            TOP_OPTION,
            FILTER_OPTIONS,
            {0},
        },
    .min_operands = 2,
    .max_operands = 2,
    .run = run_diff,
};
REGISTER_COMMAND(diff_command)
