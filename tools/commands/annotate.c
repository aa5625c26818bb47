#include "tools/views/annotate.h"
#include "tools/analysis/diff.h"
#include "tools/commands/shared.h"

enum { DEFAULT_CONTEXT = 3 };

static struct annotation_choice choice_wanted(const struct arguments *arguments)
{
    return (struct annotation_choice){arguments_text(arguments, "function"),
                                      arguments_text(arguments, "file"), shared_top(arguments)};
}

static uint32_t context_wanted(const struct arguments *arguments)
{
    return (uint32_t)arguments_number(arguments, "context", DEFAULT_CONTEXT, 0, UINT32_MAX);
}

static bool check_profiles(const struct run *const *runs, size_t run_count)
{
    for (size_t index = 0; index < run_count; index++) {
        if (profile_kind_of(runs[index]) == PROFILE_KIND_NONE) {
            message_error("%s has no profile; record it with `detshim run --profile lines`",
                          runs[index]->path);
            return false;
        }
    }
    return true;
}

/* Frees the annotation. */
static bool show(struct annotate_view view, struct annotation annotation,
                 const struct arguments *arguments)
{
    const struct annotation_choice choice = choice_wanted(arguments);
    view.annotation = &annotation;
    view.context = context_wanted(arguments);
    view.changes_only = view.runs[SIDE_BASE] && !choice.function;
    view.source_folder = arguments_text(arguments, "source");
    bool shown = false;
    if (choice.function && annotation.function_count == 0)
        message_error("no function that ran matches '%s'; it may be inlined into another, and then "
                      "--file finds its lines. `detshim report --top 0` lists the functions",
                      choice.function);
    else if (choice.file && annotation.file_count == 0)
        message_error("no line that ran%s is in a file that matches '%s'; `detshim report --top 0` "
                      "lists the lines",
                      choice.function ? " in that function" : "", choice.file);
    else
        shown = annotate_show(&view, shared_view_request(arguments, stdout));
    annotation_free(&annotation);
    return shown;
}

static bool annotate_run(const struct run *run, const struct arguments *arguments)
{
    if (!run || !check_profiles(&run, 1))
        return false;
    struct totals *const totals = totals_build(run, shared_filter(arguments), TOTALS_WITH_PROFILE);
    const bool shown =
        shared_check_filter(&totals->filter, totals->matched) &&
        show((struct annotate_view){.runs[SIDE_NEW] = run,
                                    .filter = &totals->filter,
                                    .warnings = &totals->warnings,
                                    .exact = totals->exact,
                                    .complete = totals->complete,
                                    .total = totals->profile.total},
             annotation_of_run(&totals->profile, choice_wanted(arguments)), arguments);
    totals_free(totals);
    return shown;
}

static bool annotate_change(struct run_list *list, const struct arguments *arguments)
{
    const size_t base_count = run_list_add(list, arguments->operands[0]) ? list->count : 0;
    if (base_count == 0 || !run_list_add(list, arguments->operands[1]) ||
        !check_profiles((const struct run *const *)list->items, list->count))
        return false;
    const struct filter filter = shared_filter(arguments);
    struct diff diff = diff_build(list->items, base_count, list->count, filter);
    const struct summary *const base = &diff.sides[SIDE_BASE];
    const struct summary *const new = &diff.sides[SIDE_NEW];
    const bool shown = shared_check_filter(&filter, base->matched || new->matched) &&
                       show((struct annotate_view){.runs = {base->runs[0], new->runs[0]},
                                                   .filter = &filter,
                                                   .warnings = &diff.warnings,
                                                   .exact = base->exact && new->exact,
                                                   .complete = base->complete &&new->complete},
                            annotation_of_diff(&diff.profile, choice_wanted(arguments)), arguments);
    diff_free(&diff);
    return shown;
}

static int32_t run_annotate(const struct arguments *arguments)
{
    shared_top(arguments); /* a usage error comes before any work */
    context_wanted(arguments);
    if (arguments->operand_count == 2 && arguments_has(arguments, "run"))
        usage_error(arguments, "--run works only with a single RUN; when comparing, each side is "
                               "the median of its runs");
    struct run_list list = run_list_new();
    const bool shown = arguments->operand_count == 2
                           ? annotate_change(&list, arguments)
                           : shared_add_runs(&list, arguments) &&
                                 annotate_run(shared_choose_run(&list, arguments), arguments);
    run_list_free(&list);
    return shown ? STATUS_OK : STATUS_BAD_INPUT;
}

static const struct command annotate_command = {
    .name = "annotate",
    .position = 45,
    .operands = "[RUN | BASE NEW]",
    .summary = "Show source with each line's count, or with its change",
    .description =
        "The runs must be recorded with --profile. Without --function or --file, it shows the\n"
        "functions that cost the most, or that changed the most.\n",
    .examples = "detshim run --profile lines -o base -- ./lua script.lua\n"
                "detshim annotate base --file lvm.c\n"
                "detshim annotate base new --function luaV_finishset\n",
    .options =
        (const struct command_option[]){
            {"function", 0, "GLOB", "show the matching functions, with the code inlined in them"},
            {"file", 0, "GLOB", "show the files whose paths end like this"},
            {"context", 0, "N", "lines of source around each count (default 3)"},
            {"source", 0, "DIR", "where the source is, if it has moved since the build"},
            {"top", 0, "N", "show N functions and N files (default 8; 0 for all)"},
            JSON_OPTION,
            FILTER_OPTIONS,
            WHICH_RUN_OPTION,
            {0},
        },
    .max_operands = 2,
    .run = run_annotate,
};
REGISTER_COMMAND(annotate_command)
