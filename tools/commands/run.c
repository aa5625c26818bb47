#include "shim/common/settings.h"
#include "tools/analysis/preloading.h"
#include "tools/commands/recording.h"
#include "tools/commands/shared.h"

enum { MOST_RUNS = 1000000 };

static const struct command_option own_options[] = {
    {"runs", 'n', "N", "record N runs, into DIR/0001 and on, and aggregate them"},
    {"seeds", 0, "N", "like --runs, with the seeds 0 to N - 1"},
    {"output", 'o', "DIR", "where to record (default: a new " DEFAULT_RUN_FOLDER "/PROGRAM.NNNN)"},
    {"overwrite", 0, NULL, "replace the runs in DIR, and delete nothing else"},
    {"warmup", 0, "N", "first make N runs that are not kept"},
    {"prepare", 0, "COMMAND", "run this shell command, unrecorded, before each run"},
    {"no-report", 0, NULL, "only record"},
    JSON_OPTION,
    TOP_OPTION,
    REQUIRE_EXACT_OPTION,
};

/* A list that is given several times adds up. Of any other setting, the last value holds. */
static void apply_settings(const struct arguments *arguments, struct environment *environment)
{
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const bool adds_up = setting->type == SETTING_LIST || setting->type == SETTING_SET;
        const char *const value = adds_up ? arguments_list(arguments, setting->flag)
                                          : arguments_text(arguments, setting->flag);
        if (value)
            environment_set(environment, setting->variable, setting->value ? value : "1");
    }
}

/* NULL if none is named. */
static const char *folder_wanted(const struct arguments *arguments)
{
    const char *folder = arguments_text(arguments, "output");
    folder = folder ? folder : arguments_text(arguments, "dir");
    if (folder && *folder == '\0')
        usage_error(arguments, "the folder's name is empty");
    folder = folder ? folder : getenv("DETSHIM_DIR");
    return folder && *folder ? folder : NULL;
}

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
        usage_error(arguments, "--require-exact needs -n 2 or more, and the report");
    struct environment environment = environment_copy();
    apply_settings(arguments, &environment);
    struct recording recording = recording_make((struct recording_plan){
        .words = arguments->operands,
        .environment = &environment,
        .folder = folder_wanted(arguments),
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
        "program's. Each option from --dir on sets the DETSHIM_ variable of its name.\n"
        "Randomness is predictable by default, keys included.\n",
    .examples = "detshim run -- sqlite3 :memory: 'select 1'\n"
                "detshim run -n 5 --warmup 1 --overwrite -o base -- python3 script.py\n"
                "detshim run --markers 'parse*,main' --defuse +clock -- ./program input\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .run = run_run,
};

/* Its options are its own, and then one for each setting. */
__attribute__((constructor)) static void register_run(void)
{
    struct command_option *options = NULL;
    size_t count = 0;
    while (count < ARRAY_LENGTH(own_options))
        APPEND(options, count, own_options[count]);
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        APPEND(
            options, count,
            (struct command_option){setting->flag, setting->letter, setting->value, setting->help});
    APPEND(options, count, (struct command_option){0});
    run_command.options = options;
    command_register(&run_command);
}
