/* pytest. The work is done by the two modules beside this file, which are written to the scratch
 * folder. */
#include "tools/base/embed.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/bench/discovery.h"
#include "tools/bench/harness.h"
#include "tools/render/file.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

#define PLUGIN "pytest_detshim"

EMBED(pytest_plugin, TEXT_OF_FILE("tools/bench/pytest_plugin.py"));
EMBED(pytest_startup, TEXT_OF_FILE("tools/bench/pytest_startup.py"));

static bool recognises(const struct program *program)
{
    for (char **word = program->words.items; *word; word++)
        if (span_glob_matches(span_of("pytest"), path_last_part(*word)) ||
            span_glob_matches(span_of("pytest-3*"), path_last_part(*word)) ||
            span_glob_matches(span_of("py.test*"), path_last_part(*word)) ||
            !strcmp(*word, "-mpytest"))
            return true;
    return false;
}

static bool write_module(const struct suite *suite, const char *name, const char *source)
{
    char *const folder = string_format("%s/plugin", suite->scratch);
    char *const path = string_format("%s/%s.py", folder, name);
    mkdir(folder, S_IRWXU);
    struct output_file file;
    const bool opened = output_file_open(&file, path, FILE_OF_RESULTS);
    if (opened)
        fputs(source, file.stream);
    const bool written = opened && output_file_close(&file);
    free(folder);
    free(path);
    return written;
}

/* Bytecode goes to the scratch folder too: what lies in the project would change the heap. */
static bool install_plugin(const struct suite *suite, struct words *variables)
{
    const char *const own_path = getenv("PYTHONPATH");
    const char *const own_plugins = getenv("PYTEST_PLUGINS");
    words_add_format(variables, "PYTHONPATH=%s%s%s/plugin", own_path ? own_path : "",
                     own_path && *own_path ? ":" : "", suite->scratch);
    words_add_format(variables, "PYTEST_PLUGINS=%s%s" PLUGIN, own_plugins ? own_plugins : "",
                     own_plugins && *own_plugins ? "," : "");
    words_add_format(variables, "PYTHONPYCACHEPREFIX=%s/bytecode", suite->scratch);
    return write_module(suite, PLUGIN, pytest_plugin) &&
           write_module(suite, "sitecustomize", pytest_startup);
}

/* Takes the selection out of the command line, so that a filter changes nothing that a test sees.
 * Arguments that a script has added cannot be taken out. */
static void keep_only_options(struct words *words, const json_t *listing)
{
    const json_t *const given = json_object_get(listing, "given");
    const size_t count = json_array_size(given);
    bool are_ours = count < words->count;
    for (size_t index = 0; are_ours && index < count; index++)
        are_ours = strcmp(words->items[words->count - count + index],
                          json_string_value(json_array_get(given, index))) == 0;
    if (!are_ours)
        return;
    for (size_t index = 0; index < count; index++)
        words_drop_last(words);
    const json_t *const options = json_object_get(listing, "options");
    for (size_t index = 0; index < json_array_size(options); index++)
        words_add(words, json_string_value(json_array_get(options, index)));
}

static bool list(struct suite *suite, struct program *program)
{
    if (!install_plugin(suite, &program->variables))
        return false;
    char *const path = string_format("%s/tests.json", suite->scratch);
    struct words variables = {0};
    words_add_format(&variables, "PYTEST_DETSHIM_LIST=%s", path);
    words_add(&variables, "PYTHONDONTWRITEBYTECODE=");
    words_add(&program->words, "--collect-only");
    words_add_format(&program->words, "--override-ini=cache_dir=%s/tmp/cache", suite->scratch);
    const bool answered = discovery_ask(suite, program, &program->words, &variables, NULL);
    json_t *const listing = answered ? json_load_file(path, 0, NULL) : NULL;
    if (answered && !listing)
        message_error("%s did not load detshim's plugin; let PYTHONPATH and PYTEST_PLUGINS reach "
                      "pytest",
                      program->title);
    keep_only_options(&program->words, listing);
    const json_t *const tests = json_object_get(listing, "tests");
    for (size_t index = 0; index < json_array_size(tests); index++) {
        const json_t *const test = json_array_get(tests, index);
        suite_add_benchmark(suite, program, json_string_value(json_array_get(test, 0)),
                            json_string_value(json_array_get(test, 1)));
    }
    const bool listed = listing != NULL;
    json_decref(listing);
    words_free(&variables);
    free(path);
    return listed;
}

/* Python's own allocator would hide the allocations, and its state cannot be settled. */
static void prepare(const struct suite *suite, const struct benchmark *benchmark,
                    struct attempt *attempt)
{
    const char *const allocator = getenv("PYTHONMALLOC");
    words_add_all(&attempt->words, benchmark->program->words.items, "--collect-only");
    words_add(&attempt->words, benchmark->selector);
    words_add_format(&attempt->variables, "PYTHONMALLOC=%s", allocator ? allocator : "malloc");
    words_add(&attempt->variables, "PYTHONDONTWRITEBYTECODE=1");
    words_add(&attempt->variables, "PYTHONHASHSEED=0");
    words_add_format(&attempt->variables, "PYTEST_DETSHIM_WARMUP=%" PRIu64, suite->warm_passes);
    words_add_format(&attempt->variables, "PYTEST_DETSHIM_ITERATIONS=%" PRIu64, suite->iterations);
    attempt->advice = suite->warm_passes ? ADVICE_ON_REPEATS : NULL;
    attempt->plan.measured_passes = UINT64_MAX;
}

static enum review review(struct attempt *attempt)
{
    return strstr(attempt->output, "\ndetshim: skipped\n") ? REVIEW_SKIPPED : REVIEW_AS_IT_SEEMS;
}

static const struct harness pytest = {.name = "pytest",
                                      .position = 60,
                                      .recognises = recognises,
                                      .list = list,
                                      .prepare = prepare,
                                      .review = review};
REGISTER_HARNESS(pytest)
