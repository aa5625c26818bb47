#include "tools/bench/discovery.h"

#include "include/detshim_trace.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/bench/harness.h"
#include "tools/launch/program.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_SCRATCH_FOLDERS = 1000 };

/* Benchmarks see its path. So it is the same for all suites that start in one folder, unless they
 * run at once. */
static char *create_scratch(void)
{
    const char *const given = getenv("TMPDIR");
    char *const parent = realpath(given && *given ? given : "/tmp", NULL);
    char *const here = getcwd(NULL, 0);
    const uint32_t digest = here ? trace_checksum(here, strlen(here)) : 0;
    free(here);
    char *path = NULL;
    for (uint32_t number = 0; parent && !path && number < MOST_SCRATCH_FOLDERS; number++) {
        path = string_format("%s/detshim-bench-%08x-%03u", parent, digest, number);
        if (mkdir(path, S_IRWXU) == 0)
            break;
        free(path);
        path = NULL;
    }
    if (!path)
        message_error("cannot make a scratch folder in %s: %s; name another place in TMPDIR",
                      given && *given ? given : "/tmp", strerror(errno));
    free(parent);
    return path;
}

bool discovery_ask(const struct suite *suite, const struct program *program,
                   const struct words *words, const struct words *more, struct words *lines)
{
    struct environment environment = environment_copy();
    suite_set_variables(&environment, &program->variables);
    suite_set_variables(&environment, more);
    const struct child_request request = {.path = program->path,
                                          .words = words->items,
                                          .environment = environment.variables,
                                          .silenced = true,
                                          .output = suite_open_capture(suite),
                                          .errors = suite_open_capture(suite),
                                          .folder = program->folder};
    const struct outcome outcome = program_run(&request);
    char *const output = suite_take_capture(request.output, NULL);
    char *const errors = suite_take_capture(request.errors, NULL);
    if (outcome.started && outcome.status != 0 && !outcome.interrupted) {
        char *const command = words_join(words, " ");
        message_error("cannot list the benchmarks as %s's: `%s` ended with status %d",
                      program->harness->name, command, outcome.status);
        suite_show_output(output);
        suite_show_output(errors);
        free(command);
    }
    const bool answered = outcome.status == 0 && !outcome.interrupted;
    if (answered && lines)
        *lines = words_of_lines(output);
    environment_free(&environment);
    free(errors);
    free(output);
    return answered;
}

/* A build tool comes before the named harness, which is then that of the programs it builds. */
static const struct harness *choose_harness(const struct suite *suite,
                                            const struct program *program)
{
    const struct harness *const named = suite->named_harness;
    const bool is_named = named && (!named->builds || suite->program_count == 1);
    for (size_t index = 0; index < harness_count; index++)
        if ((!is_named || harnesses[index]->builds) && harnesses[index]->recognises(program))
            return harnesses[index];
    return is_named ? named : NULL;
}

static void explain_unknown(const struct suite *suite, const struct program *program)
{
    char *const list = harness_names(", ");
    message_error("%s has no harness that detshim knows. %s name one with --harness (%s), or "
                  "measure its functions with `detshim run --markers`",
                  program->words.items[0],
                  suite->program_count > 1 ? "Build only the other targets, or"
                                           : "If it only starts one,",
                  list);
    free(list);
}

bool discovery_add_program(struct suite *suite, struct program program)
{
    struct program *const kept = xmemdup(&program, sizeof program, sizeof program);
    APPEND(suite->programs, suite->program_count, kept);
    if (!(kept->harness = choose_harness(suite, kept))) {
        explain_unknown(suite, kept);
        return false;
    }
    kept->is_wrapper = !kept->harness->recognises(kept);
    if (kept->harness->list)
        return kept->harness->list(suite, kept);
    suite_add_benchmark(suite, kept, "", NULL);
    return true;
}

static int compare_names(const void *left, const void *right)
{
    const struct benchmark *const first = *(struct benchmark *const *)left;
    const struct benchmark *const second = *(struct benchmark *const *)right;
    const int order = strcmp(first->name, second->name);
    return order ? order : strcmp(first->program->title, second->program->title);
}

static bool name_rows(struct suite *suite)
{
    const size_t count = suite->benchmark_count;
    struct benchmark **const sorted = NEW_ARRAY(sorted, count);
    for (size_t index = 0; index < count; index++)
        sorted[index] = &suite->benchmarks[index];
    SORT(sorted, count, compare_names);
    bool distinct = true;
    for (size_t index = 0; distinct && index < count; index++) {
        struct benchmark *const own = sorted[index];
        const bool shared = (index > 0 && strcmp(sorted[index - 1]->name, own->name) == 0) ||
                            (index + 1 < count && strcmp(sorted[index + 1]->name, own->name) == 0);
        own->row_name =
            shared ? string_format("%s: %s", own->program->title, own->name) : xstrdup(own->name);
        distinct = index == 0 || compare_names(&sorted[index - 1], &sorted[index]) != 0;
        if (!distinct)
            message_error("two benchmarks of %s are named %s; rename one, or leave them out with "
                          "the harness's filter",
                          own->program->title, own->name);
    }
    free(sorted);
    return distinct;
}

bool discovery_fill_suite(struct suite *suite, char *const *command)
{
    int32_t status = 0;
    struct program program = {.path = program_find(command[0], &status)};
    if (!program.path || !(suite->scratch = create_scratch())) {
        free(program.path);
        return false;
    }
    words_add_all(&suite->command, command, NULL);
    words_add_all(&program.words, command, NULL);
    program.title = xstrdup(command[0]);
    if (!discovery_add_program(suite, program))
        return false;
    if (suite->benchmark_count == 0)
        message_error("`%s` has no benchmark to run; check its filter, and that it runs some "
                      "without detshim",
                      command[0]);
    return suite->benchmark_count > 0 && name_rows(suite);
}
