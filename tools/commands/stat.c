/* detshim stat: a whole program's events, counted from outside. */
#include "tools/base/memory.h"
#include "tools/cli/command.h"
#include "tools/launch/program.h"
#include "tools/perf/measure/ratios.h"
#include "tools/perf/measure/translated.h"
#include "tools/perf/names/libpfm.h"
#include "tools/perf/stat/output.h"
#include "tools/render/file.h"

#include <sys/stat.h>

enum { PAGE_INTERVAL = 50, LONGEST_INTERVAL = 24 * 60 * 60 * 1000, MILLISECOND = 1000000 };

static const struct command_option options[] = {
    {"events", 'e', "EVENTS", "count these instead of the default sets; may be repeated"},
    {"topdown", 0, NULL, "show where the pipeline's slots go"},
    {"interval", 'I', "MS", "write a time series: CSV, or `intervals` in the JSON"},
    {"output", 'o', "FILE", "write to FILE instead of stderr; - means stdout"},
    JSON_OPTION,
    {"csv", 0, NULL, "print CSV alone, without the table"},
    {"html", 0, "FILE", "also write a page that plots the time series"},
    {0},
};

static struct count_plan plan_from(const struct arguments *arguments)
{
    struct count_plan plan = {.wants_topdown = arguments_has(arguments, "topdown")};
    const struct event_context context = {.libpfm = libpfm_find};
    char buffer[512];
    struct text message = text_in(buffer, sizeof buffer);
    size_t cursor = 0;
    for (const char *list; (list = arguments_next(arguments, "events", &cursor));) {
        if (!plan_add_list(&plan, &context, list, &message)) {
            message_error("%s", message.data);
            plan_free(&plan);
            exit(STATUS_USAGE);
        }
    }
    if (!plan.event_count && !plan.wants_topdown && arguments_has(arguments, "events"))
        usage_error(arguments, "--events names no event");
    translated_claim_instructions(&plan);
    ratios_group(&plan);
    if (!plan.event_count && plan.wants_topdown)
        plan_add_list(&plan, &context, "task-clock", &message);
    else if (!plan.event_count)
        plan_add_defaults(&plan);
    if (plan.wants_topdown) {
        struct cpu_identity cpu;
        cpu_identify(&cpu);
        plan_add_topdown(&plan, &context, &cpu);
    }
    return plan;
}

static void print_results(const struct arguments *arguments, const struct measurement *measurement,
                          FILE *stream)
{
    if (arguments_has(arguments, "json")) {
        stat_print_json(measurement, stream);
    } else if (arguments_has(arguments, "csv")) {
        if (!measurement->on_interval)
            stat_print_csv(measurement, NULL, &measurement->total, stream);
        for (size_t index = 0; index < measurement->warnings.count; index++)
            message_warning("%s", measurement->warnings.texts[index]);
    } else {
        stat_print_text(measurement, measurement->on_interval ? stderr : stream);
    }
}

/* The files are opened first, so that a bad path costs no run. Returns whether all went well. */
static bool measure_and_print(const struct arguments *arguments, struct measurement *measurement)
{
    const char *const results_path = arguments_text(arguments, "output");
    const char *const page_path = arguments_text(arguments, "html");
    struct output_file results = {0};
    struct output_file page = {0};
    if (results_path && !output_file_open(&results, results_path, FILE_OF_RESULTS))
        return false;
    FILE *const stream = results_path ? results.stream : stderr;
    measurement->context = stream;
    if (page_path && !output_file_open(&page, page_path, FILE_OF_RESULTS)) {
        output_file_abandon(&results);
        return false;
    }
    if (!translated_run(measurement)) {
        output_file_abandon(&results);
        output_file_abandon(&page);
        return false;
    }
    print_results(arguments, measurement, stream);
    if (page_path)
        stat_print_page(measurement, page.stream);
    const bool results_written = !results_path || output_file_close(&results);
    return (!page_path || output_file_close(&page)) && results_written;
}

static int32_t run_stat(const struct arguments *arguments)
{
    const bool json = arguments_has(arguments, "json");
    const bool page = arguments_has(arguments, "html");
    if (json && arguments_has(arguments, "csv"))
        usage_error(arguments, "choose one of --json and --csv");
    const uint64_t interval =
        arguments_number(arguments, "interval", page ? PAGE_INTERVAL : 0, 1, LONGEST_INTERVAL);
    struct measurement measurement = {
        .plan = plan_from(arguments),
        .request = {.words = arguments->operands},
        .interval = interval * MILLISECOND,
        .keeps_snapshots = json || page,
        .on_interval = !json && arguments_has(arguments, "interval") ? stat_print_csv : NULL,
    };
    char *const path = program_find(arguments->operands[0], &measurement.child.outcome.status);
    measurement.request.path = path;
    const bool done = path && measure_and_print(arguments, &measurement);
    const int32_t status = measurement.child.outcome.status;
    free(path);
    measurement_free(&measurement);
    return status || done ? status : STATUS_BAD_INPUT;
}

static const struct command stat_command = {
    .name = "stat",
    .position = 80,
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Count a whole program's hardware and software events",
    .description =
        "Any program can be counted, static ones too, with its threads and children. Events that\n"
        "do not all fit the CPU take turns, and are scaled. Without hardware counters,\n"
        "`-e instructions` comes from the translator. The exit status is the program's.\n",
    .examples =
        "detshim stat -- xz -k big.tar\n"
        "detshim stat -e 'instructions, page-faults, r01cb:u' --json -o counts.json -- ./a\n"
        "detshim stat -I 100 -o series.csv --html phases.html -- ./a\n"
        "detshim stat --topdown -- ./a\n",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .run = run_stat,
};
REGISTER_COMMAND(stat_command)
