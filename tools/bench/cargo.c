#include "tools/bench/cargo.h"

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/bench/discovery.h"
#include "tools/bench/harness.h"
#include "tools/launch/program.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The notes are terminated strings, each with one of these in front. A folder ends a program. */
enum note_kind { NOTE_WORD = 'w', NOTE_VARIABLE = 'v', NOTE_FOLDER = 'f' };

#if defined(__x86_64__)
#define RUNNER_VARIABLE(libc) "CARGO_TARGET_X86_64_UNKNOWN_LINUX_" libc "_RUNNER"
#else
#define RUNNER_VARIABLE(libc) "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_" libc "_RUNNER"
#endif

bool cargo_note_program(const char *path, char *const *words)
{
    FILE *const notes = fopen(path, "ae");
    char *const folder = getcwd(NULL, 0);
    for (; notes && *words; words++)
        fprintf(notes, "%c%s%c", NOTE_WORD, *words, '\0');
    for (char **entry = environ; notes && *entry; entry++)
        fprintf(notes, "%c%s%c", NOTE_VARIABLE, *entry, '\0');
    if (notes && folder)
        fprintf(notes, "%c%s%c", NOTE_FOLDER, folder, '\0');
    const bool noted = notes && fclose(notes) == 0 && folder;
    if (!noted)
        message_error("cannot write to %s: %m", path);
    free(folder);
    return noted;
}

static bool recognises(const struct program *program)
{
    const struct words *const words = &program->words;
    return strcmp(path_last_part(words->items[0]), "cargo") == 0 &&
           (words_have(words, "bench") || words_have(words, "test") || words_have(words, "t"));
}

/* Cargo has added it, and it says nothing of this one suite. */
static bool is_from_cargo(const char *entry)
{
    for (char **own = environ; *own; own++)
        if (strcmp(*own, entry) == 0)
            return false;
    return !string_after(entry, RUNNER_VARIABLE("GNU")) &&
           !string_after(entry, RUNNER_VARIABLE("MUSL"));
}

/* Takes over the program. A doctest's is deleted by now. Others are named TARGET-HASH. */
static bool add_built(struct suite *suite, struct program program)
{
    const char *const file = path_last_part(program.words.items[0]);
    if (strcmp(file, "rust_out") == 0) {
        words_free(&program.words);
        words_free(&program.variables);
        free(program.folder);
        return true;
    }
    const char *const hash = strrchr(file, '-');
    program.path = xstrdup(program.words.items[0]);
    program.title = xstrndup(file, hash ? (size_t)(hash - file) : strlen(file));
    return discovery_add_program(suite, program);
}

static bool add_noted(struct suite *suite, const char *notes, size_t size)
{
    struct program program = {0};
    for (const char *note = notes; note < notes + size; note += strlen(note) + 1) {
        if (*note == NOTE_WORD)
            words_add(&program.words, note + 1);
        if (*note == NOTE_VARIABLE && is_from_cargo(note + 1))
            words_add(&program.variables, note + 1);
        if (*note != NOTE_FOLDER || program.words.count == 0)
            continue;
        program.folder = xstrdup(note + 1);
        if (!add_built(suite, program))
            return false;
        program = (struct program){0};
    }
    return true;
}

/* Cargo splits the runner at spaces, which paths through /proc do not have. */
static bool list(struct suite *suite, struct program *program)
{
    const int32_t file = suite_open_capture(suite);
    char *const runner = string_format("/proc/%d/exe " CARGO_RUNNER_COMMAND " /proc/%d/fd/%d",
                                       getpid(), getpid(), file);
    struct environment environment = environment_copy();
    environment_set(&environment, RUNNER_VARIABLE("GNU"), runner);
    environment_set(&environment, RUNNER_VARIABLE("MUSL"), runner);
    const struct child_request request = {.path = program->path,
                                          .words = program->words.items,
                                          .environment = environment.variables,
                                          .output = suite_open_capture(suite)};
    const struct outcome outcome = program_run(&request);
    char *const output = suite_take_capture(request.output, NULL);
    if (outcome.started && outcome.status != 0 && !outcome.interrupted) {
        message_error("%s ended with status %d, so nothing was measured", program->title,
                      outcome.status);
        suite_show_output(output);
    }
    size_t size = 0;
    char *const notes = suite_take_capture(file, &size);
    const bool listed =
        outcome.status == 0 && !outcome.interrupted && add_noted(suite, notes, size);
    environment_free(&environment);
    free(notes);
    free(output);
    free(runner);
    return listed;
}

static const struct harness cargo = {
    .name = "cargo", .position = 10, .builds = true, .recognises = recognises, .list = list};
REGISTER_HARNESS(cargo)
