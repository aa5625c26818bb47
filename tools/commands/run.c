#include "tools/analysis/preloading.h"
#include "tools/commands/recording.h"
#include "tools/commands/recording_options.h"
#include "tools/commands/shared.h"

static const struct command_option own_options[] = {
    {"runs", 'n', "N", "record N runs, into DIR/0001 and on, and aggregate them"},
    {"seeds", 0, "N", "like --runs, with the seeds 0 to N - 1"},
    OUTPUT_OPTION,
    OVERWRITE_OPTION,
    {"warmup", 0, "N", "first make N runs that are not kept"},
    {"prepare", 0, "COMMAND", "run this shell command, unrecorded, before each run"},
    {"no-report", 0, NULL, "only record"},
    JSON_OPTION,
    TOP_OPTION,
    REQUIRE_EXACT_OPTION,
};

static int32_t show_runs(const struct recording *recording, const struct arguments *arguments)
{
    struct run *const *const runs = recording->runs;
    const size_t count = recording->run_count;
    if (count == 0)
        return STATUS_BAD_INPUT;
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    const char *const obstacle = preloading_obstacle(recording->program);
    if (obstacle && strcmp(run_fact(runs[0], TRACE_FACT_PROGRAM), recording->program) != 0)
        message_warning("only the programs that %s started were recorded, each as a run of its "
                        "own: it, or its interpreter, %s",
                        arguments->operands[0], obstacle);
    if (arguments_has(arguments, "no-report"))
        return STATUS_OK;
    if (!arguments_has(arguments, "json"))
        fputc('\n', stderr);
    if (recording->plan.run_count > 0)
        return show_aggregate(runs, count, arguments, stderr);
    if (count > 1)
        warnings_add(
            &runs[0]->catalog->warnings,
            "%zu runs were recorded, and this is only the first; see `detshim report --run N`",
            count);
    return show_report(runs[0], arguments, stderr);
}

static int32_t run_run(const struct arguments *arguments)
{
    const bool vary_seed = arguments_has(arguments, "seeds");
    if (vary_seed && (arguments_has(arguments, "runs") || arguments_has(arguments, "seed")))
        usage_error(
            arguments,
            "--seeds chooses the number of runs and their seeds, so it excludes -n and --seed");
    const uint64_t run_count =
        arguments_number(arguments, vary_seed ? "seeds" : "runs", 0, 1, MOST_RUNS);
    const bool gated = arguments_has(arguments, "require-exact");
    shared_top(arguments); /* a usage error comes before the program runs */
    if (gated && (run_count < 2 || arguments_has(arguments, "no-report")))
        usage_error(arguments,
                    "--require-exact needs -n 2 or more, and cannot be used with --no-report");
    struct environment environment = environment_copy();
    recording_options_apply(arguments, &environment);
    struct recording recording = recording_make((struct recording_plan){
        .words = arguments->operands,
        .environment = &environment,
        .folder = recording_options_folder(arguments),
        .run_count = run_count,
        .vary_seed = vary_seed,
        .warmup_count = arguments_number(arguments, "warmup", 0, 0, MOST_RUNS),
        .prepare = arguments_text(arguments, "prepare"),
        .overwrite = arguments_has(arguments, "overwrite")});
    const int32_t verdict = show_runs(&recording, arguments);
    const int32_t status = recording.status == 0 && gated ? verdict : recording.status;
    recording_free(&recording);
    environment_free(&environment);
    return status;
}

static struct command run_command = {
    .name = "run",
    .position = 10,
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Record a program and report on it",
    .description =
        "The program keeps its stdout, so the report goes to stderr, and the exit status is the\n"
        "program's. --dir and the options after it set the DETSHIM_ variable of the same name.\n"
        "By default the program's randomness is predictable, so never keep a key that it makes.\n",
    .examples = "detshim run -- sqlite3 :memory: 'select 1'\n"
                "detshim run -n 5 --warmup 1 --overwrite -o base -- python3 script.py\n"
                "detshim run --markers 'parse*,main' --defuse +clock -- ./program input\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .run = run_run,
};

__attribute__((constructor)) static void register_run(void)
{
    run_command.options = recording_options_after(own_options, ARRAY_LENGTH(own_options));
    command_register(&run_command);
}
