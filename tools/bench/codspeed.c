/* Benchmarks that were written for CodSpeed. Its libraries find its runner by some variables, and
 * then frame each benchmark with Callgrind's client requests and name it in a dump. So this stands
 * in for the runner, and the program runs once. */
#include "include/detshim_trace.h"
#include "shim/common/settings.h"
#include "tools/base/memory.h"
#include "tools/bench/harness.h"
#include "tools/launch/program.h"
#include "tools/render/file.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

/* The Rust and C++ libraries print this when they find no runner. */
#define LIBRARY_NOTICE "codspeed is enabled, but no performance measurement"
#define REAL_NODE "CODSPEED_REAL_NODE"

/* The runner starts Node.js with these. The library needs the first two, which NODE_OPTIONS
 * refuses, and the others keep the compiler and the collector out of a benchmark's count. */
static const char *const node_flags[] = {"--allow-natives-syntax",
                                         "--expose-gc",
                                         "--no-opt",
                                         "--predictable",
                                         "--predictable-gc-schedule",
                                         "--no-concurrent-sweeping",
                                         "--hash-seed=1",
                                         "--random-seed=1",
                                         NULL};

static bool is_named(const struct program *program, const char *name)
{
    return strcmp(path_last_part(program->words.items[0]), name) == 0;
}

static bool starts_node(const struct program *program)
{
    return is_named(program, "npm") || is_named(program, "npx") || is_named(program, "pnpm") ||
           is_named(program, "yarn");
}

static bool lists_library(json_t *packages)
{
    for (void *at = json_object_iter(packages); at; at = json_object_iter_next(packages, at))
        if (string_after(json_object_iter_key(at), "@codspeed/"))
            return true;
    return false;
}

static bool is_in_node_project(void)
{
    json_t *const project = json_load_file("package.json", 0, NULL);
    const bool uses_library = lists_library(json_object_get(project, "dependencies")) ||
                              lists_library(json_object_get(project, "devDependencies"));
    json_decref(project);
    return uses_library;
}

static bool recognises(const struct program *program)
{
    if (is_named(program, "node") || starts_node(program))
        return is_in_node_project();
    if (is_named(program, "cargo"))
        return words_have(&program->words, "codspeed") && words_have(&program->words, "run");
    return words_have(&program->words, "--codspeed") || harness_finds_in(program, LIBRARY_NOTICE);
}

/* Puts a script that adds the flags first on PATH. A failure is told here, and the library then
 * fails for want of them. */
static void wrap_node(const struct suite *suite, struct words *variables)
{
    int32_t status = 0;
    char *const node = program_find("node", &status);
    char *const folder = string_format("%s/bin", suite->scratch);
    char *const script = string_format("%s/node", folder);
    struct output_file file;
    mkdir(folder, S_IRWXU);
    if (node && output_file_open(&file, script, FILE_OF_RESULTS)) {
        fputs("#!/bin/sh\nexec \"$" REAL_NODE "\"", file.stream);
        for (const char *const *flag = node_flags; *flag; flag++)
            fprintf(file.stream, " %s", *flag);
        fputs(" \"$@\"\n", file.stream);
        output_file_close(&file);
        chmod(script, S_IRWXU);
        const char *const path = getenv("PATH");
        words_add_format(variables, REAL_NODE "=%s", node);
        words_add_format(variables, "PATH=%s:%s", folder, path ? path : "/bin:/usr/bin");
    }
    free(script);
    free(folder);
    free(node);
}

static void add_hooks(struct words *variables)
{
    char hooks[TRACE_MAX_TEXT];
    struct text text = text_in(hooks, sizeof hooks);
    setting_describe_set(setting_of_entry("DETSHIM_HOOKS="), settings.hooks | HOOKS_VALGRIND,
                         &text);
    words_add_format(variables, "DETSHIM_HOOKS=%s", hooks);
    words_add(variables, "DETSHIM_CALLGRIND=instr-atstart=no,collect-atstart=yes");
}

static void prepare(const struct suite *suite, const struct benchmark *benchmark,
                    struct attempt *attempt)
{
    const struct program *const program = benchmark->program;
    const char *const python_allocator = getenv("PYTHONMALLOC");
    words_add(&attempt->words, program->words.items[0]);
    for (const char *const *flag = node_flags; *flag && is_named(program, "node"); flag++)
        words_add(&attempt->words, *flag);
    words_add_all(&attempt->words, program->words.items + 1, NULL);

    struct words *const variables = &attempt->variables;
    add_hooks(variables);
    words_add(variables, "CODSPEED_ENV=runner");
    words_add(variables, "CODSPEED_RUNNER_MODE=instrumentation");
    words_add_format(variables, "CODSPEED_PROFILE_FOLDER=%s/tmp", suite->scratch);
    words_add(variables, "PYTHONHASHSEED=0");
    words_add(variables, "PYTHONDONTWRITEBYTECODE=1");
    words_add_format(variables, "PYTHONMALLOC=%s", python_allocator ? python_allocator : "malloc");
    if (starts_node(program))
        wrap_node(suite, variables);
}

/* First, since its libraries are made from other harnesses' and would pass for them. */
static const struct harness codspeed = {
    .name = "codspeed", .position = 5, .recognises = recognises, .prepare = prepare};
REGISTER_HARNESS(codspeed)
