#include "shim/common/settings.h"
#include "tools/analysis/preloading.h"
#include "tools/commands/shared.h"
#include "tools/launch/environment.h"
#include "tools/launch/folders.h"
#include "tools/launch/program.h"
#include "tools/reader/trace/kept_symbols.h"
#include "tools/render/file.h"

#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_RUNS = 1000000, FOLDER_DIGITS = 4 };

static const struct command_option own_options[] = {
    {"runs", 'n', "N", "record N runs, into DIR/0001 and on, and aggregate them"},
    {"output", 'o', "DIR", "where to record (default: a new " DEFAULT_RUN_FOLDER "/PROGRAM.NNNN)"},
    {"no-report", 0, NULL, "only record"},
    JSON_OPTION,
    TOP_OPTION,
    REQUIRE_EXACT_OPTION,
};

struct recording {
    const struct arguments *arguments;
    char *program;
    struct environment environment;
    uint64_t start_time;
    char **folders; /* those that got a trace */
    size_t folder_count;
    int32_t status; /* the first that is not 0 */
};

/* A list that is given several times adds up. Of any other setting, the last value holds. */
static void apply_settings(struct recording *recording)
{
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const bool adds_up = setting->type == SETTING_LIST || setting->type == SETTING_SET;
        char *value = NULL;
        size_t cursor = 0;
        for (const char *item;
             (item = arguments_next(recording->arguments, setting->flag, &cursor));)
            value = value && adds_up ? reconcat(value, value, ",", item, NULL)
                                     : reconcat(value, setting->value ? item : "1", NULL);
        if (value)
            environment_set(&recording->environment, setting->variable, value);
        free(value);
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

/* NULL on failure. */
static char *create_top_folder(const struct recording *recording)
{
    const char *const wanted = folder_wanted(recording->arguments);
    if (wanted)
        return folder_create(wanted) ? xstrdup(wanted) : NULL;
    const char *const name = path_last_part(recording->program);
    char *const prefix = string_format("%.200s.", name + strspn(name, "."));
    char *const folder = folder_create_numbered(DEFAULT_RUN_FOLDER, prefix, FOLDER_DIGITS);
    free(prefix);
    return folder;
}

static void explain_outcome(const struct recording *recording, struct outcome outcome, bool traced)
{
    const char *const name = recording->arguments->operands[0];
    const char *const obstacle = preloading_obstacle(recording->program);
    if (outcome.signal)
        message_error("%s was killed by signal %d (%s)", name, outcome.signal,
                      strsignal(outcome.signal));
    if (obstacle && !traced)
        message_error("%s left no trace: it, or its interpreter, %s", name, obstacle);
    else if (!traced && outcome.status != STATUS_CANNOT_START) /* then the shim has said why */
        message_error("%s left no trace; `detshim doctor` checks this machine", name);
}

/* Takes over the folder's name. Returns whether to go on. */
static bool record_once(struct recording *recording, char *folder)
{
    const size_t earlier_traces = run_folder_count_traces(folder);
    environment_set(&recording->environment, "DETSHIM_DIR", folder);
    const struct outcome outcome = program_run(recording->program, recording->arguments->operands,
                                               recording->environment.variables);
    const bool traced = run_folder_count_traces(folder) > earlier_traces;
    if (outcome.started)
        explain_outcome(recording, outcome, traced);
    if (recording->status == 0)
        recording->status = outcome.status;
    if (traced)
        APPEND(recording->folders, recording->folder_count, folder);
    else
        free(folder);
    return traced && !outcome.interrupted;
}

/* Every run gets the same input if it comes from a file, and a folder with a name of one length. */
static void record_series(struct recording *recording, const char *parent, uint64_t count)
{
    const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    const int32_t digits = MAX(FOLDER_DIGITS, snprintf(NULL, 0, "%zu", (size_t)count));
    for (uint64_t index = 0; index < count; index++) {
        char *const folder = folder_create_numbered(parent, "", digits);
        if (!folder) {
            recording->status = recording->status ? recording->status : STATUS_CANNOT_START;
            return;
        }
        if (index == 0 && strtoul(path_last_part(folder), NULL, 10) > 1)
            message_warning("%s holds earlier runs, which stay; the new ones start at %s", parent,
                            folder);
        if (input_start >= 0)
            lseek(STDIN_FILENO, input_start, SEEK_SET);
        if (!record_once(recording, folder))
            return;
    }
}

static void record(struct recording *recording, uint64_t run_count)
{
    char *const folder = create_top_folder(recording);
    if (!folder) {
        recording->status =
            program_run(recording->program, recording->arguments->operands, environ).status;
        return;
    }
    if (run_count > 0)
        record_series(recording, folder, run_count);
    else
        record_once(recording, xstrdup(folder));
    if (recording->folder_count == 0 && !folder_wanted(recording->arguments))
        rmdir(folder);
    free(folder);
}

/* The binaries may be rebuilt before anyone looks at the run. */
static void keep_symbols(struct run *run)
{
    char *const path = kept_symbols_path(span_of(run->path), run->id);
    const struct buffer symbols = kept_symbols_encode(&run, 1);
    struct output_file file;
    if (output_file_open(&file, path, S_IRUSR | S_IWUSR)) {
        fwrite(symbols.data, 1, symbols.size, file.stream);
        output_file_close(&file);
    }
    free(symbols.data);
    free(path);
}

static int32_t show_runs(const struct recording *recording, struct run *const *runs, size_t count)
{
    const struct arguments *const arguments = recording->arguments;
    const char *const obstacle = preloading_obstacle(recording->program);
    if (obstacle && strcmp(run_fact(runs[0], TRACE_FACT_PROGRAM), recording->program) != 0)
        message_warning("only the programs that %s started were recorded, each as a run of its "
                        "own: it, or its interpreter, %s",
                        arguments->operands[0], obstacle);
    if (arguments_has(arguments, "no-report"))
        return STATUS_OK;
    if (!arguments_has(arguments, "json"))
        fputc('\n', stderr);
    if (arguments_has(arguments, "runs"))
        return show_aggregate(runs, count, arguments, stderr);
    if (count > 1)
        warnings_add(
            &runs[0]->catalog->warnings,
            "%zu runs were recorded, and this is only the first; see `detshim report --run N`",
            count);
    return show_report(runs[0], arguments, stderr);
}

/* The folder may also hold runs from before, which are no part of this one's report. */
static int32_t finish(const struct recording *recording)
{
    signal(SIGXFSZ, SIG_IGN); /* a limit on files must not cost the program's status */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    struct run_list list = run_list_new();
    struct run **runs = NULL;
    size_t count = 0;
    for (size_t index = 0; index < recording->folder_count; index++)
        run_list_add(&list, recording->folders[index]);
    for (size_t index = 0; index < list.count; index++)
        if (list.items[index]->start_time >= recording->start_time)
            APPEND(runs, count, list.items[index]);
    if (count < list.count)
        warnings_add(&list.catalog->warnings,
                     "%s holds earlier runs too; `aggregate` and `diff` take them all",
                     recording->folders[0]);
    for (size_t index = 0; index < count; index++)
        keep_symbols(runs[index]);
    const int32_t status = count > 0 ? show_runs(recording, runs, count) : STATUS_BAD_INPUT;
    free(runs);
    run_list_free(&list);
    return status;
}

/* Reading an option checks it, and a usage error must come before the program runs. */
static void check_usage(const struct arguments *arguments, uint64_t run_count)
{
    shared_top(arguments);
    folder_wanted(arguments);
    if (arguments_has(arguments, "require-exact") &&
        (run_count < 2 || arguments_has(arguments, "no-report")))
        usage_error(arguments, "--require-exact needs -n 2 or more, and the report");
}

static int32_t run_run(const struct arguments *arguments)
{
    const uint64_t run_count = arguments_number(arguments, "runs", 0, 1, MOST_RUNS);
    check_usage(arguments, run_count);
    struct recording recording = {.arguments = arguments,
                                  .environment = environment_copy(),
                                  .start_time = (uint64_t)system_clock(CLOCK_REALTIME)};
    apply_settings(&recording);
    recording.program = program_find(arguments->operands[0], &recording.status);
    if (recording.program && environment_preload_shim(&recording.environment))
        record(&recording, run_count);
    else if (recording.program)
        recording.status = STATUS_CANNOT_START;
    const int32_t verdict = recording.program ? finish(&recording) : STATUS_BAD_INPUT;
    for (size_t index = 0; index < recording.folder_count; index++)
        free(recording.folders[index]);
    free(recording.folders);
    free(recording.program);
    environment_free(&recording.environment);
    return recording.status == 0 && arguments_has(arguments, "require-exact") ? verdict
                                                                              : recording.status;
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
                "detshim run -n 5 -o base -- python3 script.py\n"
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
