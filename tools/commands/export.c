#include "tools/commands/shared.h"
#include "tools/export/formats.h"
#include "tools/views/view.h"

#include <unistd.h>

enum format {
    FORMAT_PPROF,
    FORMAT_CALLGRIND,
    FORMAT_FOLDED,
    FORMAT_CHROME,
    FORMAT_CSV,
    FORMAT_BENCHER,
    FORMAT_GITHUB_BENCHMARK,
    FORMATS
};

/* In the order of enum format, enum weight and enum csv_table. */
#define FORMAT_CHOICES "pprof|callgrind|folded|chrome|csv|bencher|github-benchmark"
#define WEIGHT_CHOICES "count|allocator|calls|bytes|unfreed|leaked|peak|temporary|entries"
#define TABLE_CHOICES "records|regions|allocator|sites|functions|lines|modules"

static void (*const writers[FORMATS])(const struct export_request *) = {
    export_pprof, export_callgrind, export_folded,          export_chrome,
    export_csv,   export_bencher,   export_github_benchmark};

static const char *path_wanted(const struct arguments *arguments)
{
    const char *const path = arguments_text(arguments, "output");
    return path ? path : "-";
}

static enum format format_wanted(const struct arguments *arguments)
{
    if (!arguments_has(arguments, "format"))
        usage_error(arguments, "export needs --format " FORMAT_CHOICES);
    const enum format format = arguments_choice(arguments, "format");
    if (arguments_has(arguments, "weight") && format != FORMAT_FOLDED)
        usage_error(arguments, "--weight works only with --format folded");
    if (arguments_has(arguments, "table") && format != FORMAT_CSV)
        usage_error(arguments, "--table works only with --format csv");
    if (format == FORMAT_PPROF && strcmp(path_wanted(arguments), "-") == 0 && isatty(STDOUT_FILENO))
        usage_error(arguments, "pprof's format is binary; give -o FILE");
    return format;
}

static bool check_profile(const struct export_request *request)
{
    const enum profile_kind needed = request->weight == WEIGHT_ENTRIES ? PROFILE_KIND_PATHS
                                     : request->table >= CSV_FUNCTIONS ? PROFILE_KIND_LINES
                                                                       : PROFILE_KIND_NONE;
    if (request->totals->profile.kind < needed)
        message_error("%s does not have that data; record it with `detshim run --profile %s`",
                      request->totals->run->path, profile_kind_name(needed));
    return request->totals->profile.kind >= needed;
}

/* A dashboard keeps the number and not the warning, and would show lost work as an improvement. */
static bool check_whole(enum format format, const struct totals *totals)
{
    const char *const obstacle = format == FORMAT_BENCHER || format == FORMAT_GITHUB_BENCHMARK
                                     ? causes_first_obstacle(&totals->causes, totals->run->catalog)
                                     : NULL;
    if (obstacle)
        message_error(
            "%s cannot be exported to a dashboard, since work may have gone uncounted: %s",
            totals->run->path, obstacle);
    return !obstacle;
}

static bool write_export(enum format format, struct export_request request, const char *path)
{
    struct output_file file;
    if (!output_file_open(&file, path, FILE_OF_RESULTS))
        return false;
    request.stream = file.stream;
    writers[format](&request);
    progress_clear();
    shared_print_warnings(&request.totals->warnings);
    shared_print_warnings(&request.totals->run->catalog->warnings);
    return output_file_close(&file);
}

static int32_t run_export(const struct arguments *arguments)
{
    const enum format format = format_wanted(arguments);
    struct export_request request = {.weight = arguments_choice(arguments, "weight"),
                                     .table = arguments_choice(arguments, "table")};
    struct run_list list = run_list_new();
    const struct run *const run =
        shared_add_runs(&list, arguments) ? shared_choose_run(&list, arguments) : NULL;
    bool done = false;
    if (run) {
        const bool needs_profile = format <= FORMAT_FOLDED || request.table >= CSV_FUNCTIONS;
        const uint32_t parts = request.table == CSV_SITES ? TOTALS_WITH_HEAP
                               : needs_profile            ? TOTALS_WITH_PROFILE
                                                          : TOTALS_PLAIN;
        struct totals *const totals = totals_build(run, shared_filter(arguments), parts);
        request.totals = totals;
        done = check_profile(&request) && shared_check_filter(&totals->filter, totals->matched) &&
               check_whole(format, totals) && write_export(format, request, path_wanted(arguments));
        totals_free(totals);
    }
    run_list_free(&list);
    return done ? STATUS_OK : STATUS_BAD_INPUT;
}

static const struct command export_command = {
    .name = "export",
    .position = 60,
    .operands = "--format FORMAT [-o FILE] [RUN]",
    .summary = "Write a run for pprof, KCachegrind, flame graphs, SQL or dashboards",
    .description =
        "Without a profile, only allocator calls and draws of randomness have stacks, and all\n"
        "other work is charged to the innermost region. Warnings go to stderr.\n",
    .examples = "detshim export --format pprof -o run.pb.gz && pprof -top run.pb.gz\n"
                "detshim export --format callgrind -o callgrind.out base\n"
                "detshim export --format folded --weight bytes | flamegraph.pl > bytes.svg\n"
                "detshim export --format chrome -o regions.json --thread main\n"
                "detshim export --format csv --table regions\n"
                "detshim export --format bencher -o results.json\n",
    .options =
        (const struct command_option[]){
            {"format", 'f', FORMAT_CHOICES, "the format to write"},
            {"output", 'o', "FILE", "the file to write (default: stdout)"},
            {"weight", 0, WEIGHT_CHOICES,
             "what --format folded sums for each stack (default count)"},
            {"table", 0, TABLE_CHOICES, "the table that --format csv writes (default records)"},
            FILTER_OPTIONS,
            WHICH_RUN_OPTION,
            {0},
        },
    .max_operands = 1,
    .run = run_export,
};
REGISTER_COMMAND(export_command)
