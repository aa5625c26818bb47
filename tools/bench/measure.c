#include "tools/bench/measure.h"

#include "shim/common/settings.h"
#include "tools/analysis/benchmarks.h"
#include "tools/analysis/totals.h"
#include "tools/base/message.h"
#include "tools/base/numbers.h"
#include "tools/bench/harness.h"
#include "tools/launch/folders.h"
#include "tools/launch/program.h"
#include "tools/reader/trace/run_list.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_PLAN = 4 * TRACE_MAX_TEXT, MOST_OUTPUTS_SHOWN = 3 };

struct measuring {
    const struct suite *suite;
    const struct environment *environment;
    const char *folder;
    char *own_folder; /* of the benchmark that is running, until it has proved to be measured */
    char *temporary;  /* its TMPDIR */
    char *command;    /* for the plan */
    uint64_t run_id;
    size_t measured;
    struct words failed;
    struct words skipped;
    struct words withheld; /* from the first that failed */
};

static void empty_folder(const char *path)
{
    folder_remove_scratch(xstrdup(path));
    mkdir(path, S_IRWXU);
}

static void add_names(struct words *names, const struct words *variables)
{
    for (size_t index = 0; index < variables->count; index++)
        words_add_format(names, "%.*s", (int32_t)strcspn(variables->items[index], "="),
                         variables->items[index]);
}

/* For DETSHIM_KEEP. Free it. */
static char *kept_names(const struct program *program, const struct attempt *attempt)
{
    struct words names = {0};
    words_add(&names, settings.keep);
    add_names(&names, &program->variables);
    add_names(&names, &attempt->variables);
    char *const list = words_join(&names, ",");
    words_free(&names);
    return list;
}

static char *absolute_path(const char *path)
{
    char *const here = *path == '/' ? NULL : getcwd(NULL, 0);
    char *const absolute = string_format("%s%s%s", here ? here : "", here ? "/" : "", path);
    free(here);
    return absolute;
}

static struct environment environment_of(const struct measuring *measuring,
                                         const struct program *program,
                                         const struct attempt *attempt)
{
    struct environment environment = {0};
    for (size_t index = 0; index < measuring->environment->count; index++) {
        const char *const entry = measuring->environment->variables[index];
        APPEND(environment.variables, environment.count, entry ? xstrdup(entry) : NULL);
    }
    suite_set_variables(&environment, &program->variables);
    suite_set_variables(&environment, &attempt->variables);
    char plan[LONGEST_PLAN];
    struct text spelling = text_in(plan, sizeof plan);
    benchmark_plan_spell(&attempt->plan, &spelling);
    char *const kept = kept_names(program, attempt);
    environment_set(&environment, BENCHMARK_VARIABLE, plan);
    environment_set(&environment, "DETSHIM_KEEP", kept);
    environment_set(&environment, "DETSHIM_DIR", measuring->own_folder);
    environment_set(&environment, "TMPDIR", measuring->temporary);
    free(kept);
    /* The program may start in another folder. */
    const char *const translations =
        environment_find(environment.variables, "DETSHIM_TRANSLATIONS");
    if (translations && *translations && strcasecmp(translations, "none") != 0) {
        char *const absolute = absolute_path(translations);
        environment_set(&environment, "DETSHIM_TRANSLATIONS", absolute);
        free(absolute);
    }
    return environment;
}

static void read_evidence(const char *folder, struct attempt *attempt)
{
    struct run_list list = run_list_new();
    const struct run *const run =
        run_folder_count_traces(folder) > 0 && run_list_add(&list, folder) ? list.items[0] : NULL;
    attempt->iterations = 0;
    attempt->reached_pass = false;
    for (size_t index = 0; run && index < run->image_count; index++) {
        attempt->iterations += benchmarks_iterations_in(run->images[index]);
        attempt->reached_pass |= *image_fact(run->images[index], TRACE_FACT_ITERATIONS) != '\0';
    }
    if (run && !*attempt->plan.name) {
        struct totals *const totals = totals_build(run, (struct filter){0}, TOTALS_PLAIN);
        attempt->iterations = totals->benchmark_count;
        totals_free(totals);
    }
    run_list_free(&list);
}

static void run_attempt(const struct measuring *measuring, const struct program *program,
                        struct attempt *attempt)
{
    empty_folder(measuring->own_folder);
    empty_folder(measuring->temporary);
    struct environment environment = environment_of(measuring, program, attempt);
    char *const launcher = environment_use_launcher(&environment, program->path);
    const int32_t output = suite_open_capture(measuring->suite);
    attempt->status =
        program_run(&(struct child_request){.path = launcher ? launcher : program->path,
                                            .words = attempt->words.items,
                                            .environment = environment.variables,
                                            .silenced = true,
                                            .output = output,
                                            .errors = output,
                                            .folder = program->folder})
            .status;
    free(attempt->output);
    attempt->output = suite_take_capture(output, NULL);
    read_evidence(measuring->own_folder, attempt);
    environment_free(&environment);
    free(launcher);
}

/* The hidden files served only while the processes ran. */
static bool keep_traces(const struct measuring *measuring)
{
    DIR *const listing = opendir(measuring->own_folder);
    const int32_t folder = open(measuring->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool kept = listing != NULL;
    for (const struct dirent *entry; kept && (entry = readdir(listing));)
        kept = entry->d_name[0] == '.' ||
               renameat(dirfd(listing), entry->d_name, folder, entry->d_name) == 0;
    if (!kept)
        message_error("cannot move a benchmark's traces into %s: %m", measuring->folder);
    if (listing)
        closedir(listing);
    close(folder);
    return kept;
}

static void note_withheld(struct measuring *measuring, const struct program *program,
                          const struct attempt *attempt)
{
    char *const kept = kept_names(program, attempt);
    for (char **entry = environ; *entry; entry++)
        if (!settings_keep_variable(*entry, kept))
            words_add_format(&measuring->withheld, "%.*s", (int32_t)strcspn(*entry, "="), *entry);
    free(kept);
}

static void explain_failure(struct measuring *measuring, const struct benchmark *benchmark,
                            const struct attempt *attempt, bool failed_itself)
{
    const struct program *const program = benchmark->program;
    const char *const name = *benchmark->row_name ? benchmark->row_name : program->title;
    const char *const advice = attempt->advice ? attempt->advice : "";
    if (failed_itself && attempt->status != 0)
        message_error("%s failed with status %d%s%s", name, attempt->status, *advice ? "; " : "",
                      advice);
    else if (failed_itself)
        message_error("%s reported an error", name);
    else if (*benchmark->name)
        message_error("%s ran, but the functions of %s that frame a benchmark were not seen to be "
                      "called. Build %s with its symbols, and the harness without link-time "
                      "optimisation; or name another harness with --harness",
                      name, program->harness->name, program->title);
    else
        message_error("%s ran no benchmark that %s marks; check its filter and how it was built",
                      name, program->harness->name);
    if (measuring->failed.count < MOST_OUTPUTS_SHOWN)
        suite_show_output(attempt->output);
    if (failed_itself && measuring->withheld.count == 0 && settings.defuse & DEFUSE_ENVIRONMENT)
        note_withheld(measuring, program, attempt);
}

/* False if no other benchmark could do better. */
static bool measure(struct measuring *measuring, const struct benchmark *benchmark)
{
    const struct harness *const harness = benchmark->program->harness;
    struct attempt attempt = {.plan = {.harness = harness->name,
                                       .command = measuring->command,
                                       .name = benchmark->row_name,
                                       .run_id = measuring->run_id,
                                       .ordinal = measuring->measured + 1,
                                       .measured_passes = 1,
                                       .iterations = 1}};
    harness->prepare(measuring->suite, benchmark, &attempt);
    enum review review = REVIEW_AGAIN;
    while (review == REVIEW_AGAIN && !child_interruption()) {
        run_attempt(measuring, benchmark->program, &attempt);
        review =
            attempt.status == 0 && harness->review ? harness->review(&attempt) : REVIEW_AS_IT_SEEMS;
    }
    const bool failed_itself = attempt.status != 0 || review == REVIEW_FAILED;
    bool going = !child_interruption();
    if (going && attempt.status == STATUS_CANNOT_START &&
        run_folder_count_traces(measuring->own_folder) == 0) {
        fputs(attempt.output, stderr); /* the shim's refusal */
        going = false;
    } else if (going && review == REVIEW_SKIPPED) {
        words_add(&measuring->skipped, benchmark->row_name);
    } else if (going && (failed_itself || attempt.iterations == 0)) {
        explain_failure(measuring, benchmark, &attempt, failed_itself);
        words_add(&measuring->failed, benchmark->row_name);
    } else if (going) {
        going = keep_traces(measuring);
        measuring->measured++;
    }
    words_free(&attempt.words);
    words_free(&attempt.variables);
    free(attempt.output);
    return going;
}

static int32_t conclude(const struct measuring *measuring)
{
    char *const skipped = words_join(&measuring->skipped, ", ");
    char *const withheld = words_join(&measuring->withheld, ", ");
    if (*skipped)
        message_warning("the harness skipped these, so they have no row: %s", skipped);
    if (*withheld)
        message_error("these variables were withheld: %s. Let one through with --keep NAME, or all "
                      "with --defuse -environment",
                      withheld);
    if (measuring->failed.count > 0)
        message_error("%zu of %zu benchmark%s could not be measured", measuring->failed.count,
                      measuring->suite->benchmark_count, plural(measuring->suite->benchmark_count));
    else if (measuring->measured == 0)
        message_error("no benchmark was measured; choose some that the harness does not skip");
    free(skipped);
    free(withheld);
    return measuring->failed.count == 0 && measuring->measured > 0 ? STATUS_OK : STATUS_BAD_INPUT;
}

/* NULL unless the environment is defused. Otherwise the program sees the plan, and a filter among
 * these words would move its stack. */
static char *describe_command(const struct suite *suite)
{
    if (!(settings.defuse & DEFUSE_ENVIRONMENT))
        return NULL;
    char *const line = words_join(&suite->command, " ");
    line[MIN(strcspn(line, "\n"), TRACE_MAX_TEXT)] = '\0';
    return line;
}

/* A thread has one shared region, and that of a listed benchmark takes its place. */
static void warn_of_ignored_requests(const struct suite *suite)
{
    if (settings.hooks & HOOKS_VALGRIND && suite->benchmarks[0].program->harness->list)
        message_warning("Callgrind's client requests are ignored, because %s frames each "
                        "benchmark itself. To measure what they mark, use `detshim run`",
                        suite->benchmarks[0].program->harness->name);
}

int32_t suite_measure(const struct suite *suite, const struct environment *environment,
                      const char *folder, char **shortfall)
{
    char *const absolute = absolute_path(folder);
    struct measuring measuring = {.suite = suite,
                                  .environment = environment,
                                  .folder = folder,
                                  .own_folder =
                                      string_format("%s/.benchmark-%d", absolute, getpid()),
                                  .temporary = string_format("%s/tmp", suite->scratch)};
    warn_of_ignored_requests(suite);
    measuring.command = describe_command(suite);
    getentropy(&measuring.run_id, sizeof measuring.run_id);
    measuring.run_id |= 1;
    bool going = true;
    for (size_t index = 0; going && index < suite->benchmark_count; index++) {
        progress_show("Measuring", index, suite->benchmark_count);
        going = measure(&measuring, &suite->benchmarks[index]);
    }
    progress_clear();
    const int32_t status = going                  ? conclude(&measuring)
                           : child_interruption() ? STATUS_SIGNALLED + child_interruption()
                                                  : STATUS_CANNOT_START;
    char *const failed = words_join(&measuring.failed, ", ");
    if (going && *failed)
        *shortfall = string_format("some benchmarks could not be measured: %s", failed);
    free(failed);
    words_free(&measuring.failed);
    folder_remove_scratch(measuring.own_folder);
    free(measuring.temporary);
    free(measuring.command);
    free(absolute);
    words_free(&measuring.skipped);
    words_free(&measuring.withheld);
    return status;
}
