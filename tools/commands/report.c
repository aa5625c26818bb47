#include "tools/views/report.h"
#include "tools/commands/shared.h"

int32_t show_report(const struct run *run, const struct arguments *arguments, FILE *stream)
{
    const struct filter filter = shared_filter(arguments);
    struct totals *const totals = totals_build(run, filter, TOTALS_WITH_HEAP | TOTALS_WITH_PROFILE);
    const struct report report = {
        totals, arguments_choice(arguments, "sort"), arguments_has(arguments, "stacks"),
        arguments_has(arguments, "shared-frames"), arguments_has(arguments, "inclusive")};
    if (report.by_total && totals->profile.kind != PROFILE_KIND_PATHS)
        warnings_add(&totals->warnings,
                     "--inclusive needs a run that was recorded with --profile paths");
    const bool ready = shared_check_filter(&filter, totals->matched) &&
                       report_show(&report, shared_view_request(arguments, stream));
    totals_free(totals);
    return ready ? STATUS_OK : STATUS_BAD_INPUT;
}

static int32_t run_report(const struct arguments *arguments)
{
    shared_top(arguments); /* a usage error comes before any work */
    arguments_choice(arguments, "sort");
    if (arguments_has(arguments, "shared-frames") && !arguments_has(arguments, "json"))
        usage_error(arguments, "--shared-frames needs --json");
    struct run_list list = run_list_new();
    const struct run *const run =
        shared_add_runs(&list, arguments) ? shared_choose_run(&list, arguments) : NULL;
    const int32_t status = run ? show_report(run, arguments, stdout) : STATUS_BAD_INPUT;
    run_list_free(&list);
    return status;
}

static const struct command report_command = {
    .name = "report",
    .position = 20,
    .operands = "[RUN]",
    .summary = "Show a run's totals, functions, regions, allocator calls and threads",
    .description =
        "A call site is the innermost line of an allocation's stack that is outside the\n"
        "standard libraries and the allocator's wrappers. \"Through\" names what it called.\n",
    .examples = "detshim report\n"
                "detshim report base --sort bytes --top 20\n"
                "detshim report base --region parse --thread main --stacks\n"
                "detshim report base --html base.html\n"
                "detshim report base --json | jq .total\n",
    .options =
        (const struct command_option[]){
            JSON_OPTION,
            {"shared-frames", 0, NULL,
             "with --json, list each frame once, for runs with many stacks"},
            HTML_OPTION,
            TOP_OPTION,
            /* In the order of enum caller_order. */
            {"sort", 0, "count|calls|bytes|unfreed|leaked|peak|temporary",
             "the order of call sites (default count)"},
            {"inclusive", 0, NULL, "order functions by their totals, with all that they call"},
            {"stacks", 0, NULL, "show each call site's heaviest stack, according to --sort"},
            FILTER_OPTIONS,
            WHICH_RUN_OPTION,
            {0},
        },
    .max_operands = 1,
    .run = run_report,
};
REGISTER_COMMAND(report_command)
