#include "shim/common/settings.h"
#include "tools/bench/discovery.h"
#include "tools/bench/harness.h"
#include "tools/bench/measure.h"
#include "tools/commands/recording.h"
#include "tools/commands/recording_options.h"
#include "tools/commands/shared.h"
#include "tools/views/benchmarks.h"

enum { DEFAULT_ITERATIONS = 10, MOST_ITERATIONS = 1000000000 };

static struct command_option own_options[] = {
    {"harness", 0, NULL, "the harness, if it is not recognised"},
    {"iterations", 0, "N", "iterations of each benchmark (default 10); a test runs once"},
    {"warmup", 0, "N", "unmeasured passes before the measured one (default 1)"},
    {"runs", 'n', "N", "record N runs, into DIR/0001 and on, and show their noise"},
    OUTPUT_OPTION,
    OVERWRITE_OPTION,
    JSON_OPTION,
};

/* Where `run` has its own default, `bench` defuses all. */
static void apply_defaults(struct environment *environment)
{
    const char *const given = environment_find(environment->variables, "DETSHIM_DEFUSE");
    const struct span list = span_trim(span_of(given ? given : ""));
    if (list.length == 0 || list.data[0] == '+' || list.data[0] == '-') {
        char *const edited = string_format("all,%.*s", (int32_t)list.length, list.data);
        environment_set(environment, "DETSHIM_DEFUSE", edited);
        free(edited);
    }
    environment_set(environment, "DETSHIM_QUIET", "1");
    environment_set(environment, "LD_BIND_NOW", "1");
}

static bool find_benchmarks(const struct recording *recording)
{
    return discovery_fill_suite(recording->plan.context, recording->plan.words);
}

static int32_t make_run(struct recording *recording, const char *folder)
{
    return suite_measure(recording->plan.context, recording->plan.environment, folder,
                         &recording->shortfall);
}

static void show_runs(const struct recording *recording, const struct arguments *arguments)
{
    if (arguments_has(arguments, "json") && recording->plan.run_count > 0) {
        show_aggregate(recording->runs, recording->run_count, arguments, stdout);
    } else if (arguments_has(arguments, "json")) {
        show_report(recording->runs[0], arguments, stdout);
    } else {
        struct summary series = summary_build(recording->runs, recording->run_count,
                                              (struct filter){0}, SUMMARY_WITHOUT_CALLERS);
        benchmarks_show(&series, stdout);
        summary_free(&series);
    }
}

static int32_t run_bench(const struct arguments *arguments)
{
    struct suite suite = {.named_harness = arguments_has(arguments, "harness")
                                               ? harnesses[arguments_choice(arguments, "harness")]
                                               : NULL,
                          .iterations = arguments_number(arguments, "iterations",
                                                         DEFAULT_ITERATIONS, 1, MOST_ITERATIONS),
                          .warm_passes = arguments_number(arguments, "warmup", 1, 0, MOST_RUNS)};
    struct environment environment = environment_copy();
    recording_options_apply(arguments, &environment);
    apply_defaults(&environment);
    struct recording recording = recording_make(
        (struct recording_plan){.words = arguments->operands,
                                .environment = &environment,
                                .folder = recording_options_folder(arguments),
                                .run_count = arguments_number(arguments, "runs", 0, 1, MOST_RUNS),
                                .overwrite = arguments_has(arguments, "overwrite"),
                                .get_ready = find_benchmarks,
                                .make_run = make_run,
                                .context = &suite});
    if (recording.run_count > 0)
        show_runs(&recording, arguments);
    const int32_t status = recording.status;
    recording_free(&recording);
    environment_free(&environment);
    suite_free(&suite);
    return status;
}

static struct command bench_command = {
    .name = "bench",
    .position = 15,
    .operands = "[--] COMMAND [ARGUMENT...]",
    .summary = "Count each benchmark or test of cargo, Google's harnesses or pytest",
    .description =
        "Each benchmark runs in a process of its own, and becomes a region of one run. The build\n"
        "is not counted. Each option from --dir on sets the DETSHIM_ variable of its name, but\n"
        "here the default of --defuse is all. The exit status is 1 if a benchmark fails.\n",
    .examples = "detshim bench -o base -- cargo bench\n"
                "detshim bench -o new --profile lines -- ./gbench --benchmark_filter=Sort\n"
                "detshim bench -n 5 --keep LANG -- pytest tests/test_parser.py\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .run = run_bench,
};

/* The harnesses have registered themselves before. */
__attribute__((constructor)) static void register_bench(void)
{
    own_options[0].value = harness_names("|");
    bench_command.options = recording_options_after(own_options, ARRAY_LENGTH(own_options));
    command_register(&bench_command);
}
