#include "tools/bench/suite.h"

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/launch/folders.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINES_SHOWN = 40 };

int32_t suite_open_capture(const struct suite *suite)
{
    char *const path = string_format("%s/output", suite->scratch);
    const int32_t file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    unlink(path);
    free(path);
    return file;
}

char *suite_take_capture(int32_t file, size_t *size)
{
    const off_t written = lseek(file, 0, SEEK_END);
    char *const text = xcalloc((size_t)MAX(written, 0) + 1, 1);
    const ssize_t result = pread(file, text, (size_t)MAX(written, 0), 0);
    const size_t length = (size_t)MAX(result, 0);
    close(file);
    if (size)
        *size = length;
    for (size_t index = 0; !size && index < length; index++)
        text[index] = (char)(text[index] ? text[index] : ' ');
    return text;
}

void suite_show_output(const char *output)
{
    struct words lines = words_of_lines(output);
    progress_clear();
    for (size_t index = lines.count - MIN(lines.count, MOST_LINES_SHOWN); index < lines.count;
         index++)
        fprintf(stderr, "  | %s\n", lines.items[index]);
    words_free(&lines);
}

void suite_set_variables(struct environment *environment, const struct words *variables)
{
    for (size_t index = 0; variables && index < variables->count; index++) {
        const char *const entry = variables->items[index];
        char *const name = xstrndup(entry, strcspn(entry, "="));
        environment_set(environment, name, entry + MIN(strlen(name) + 1, strlen(entry)));
        free(name);
    }
}

void suite_add_benchmark(struct suite *suite, const struct program *program, const char *name,
                         const char *selector)
{
    APPEND(suite->benchmarks, suite->benchmark_count,
           (struct benchmark){program, xstrdup(name), NULL, selector ? xstrdup(selector) : NULL});
}

void suite_free(struct suite *suite)
{
    for (size_t index = 0; index < suite->benchmark_count; index++) {
        free(suite->benchmarks[index].name);
        free(suite->benchmarks[index].row_name);
        free(suite->benchmarks[index].selector);
    }
    for (size_t index = 0; index < suite->program_count; index++) {
        struct program *const program = suite->programs[index];
        free(program->path);
        free(program->folder);
        free(program->title);
        words_free(&program->words);
        words_free(&program->variables);
        free(program);
    }
    words_free(&suite->command);
    free(suite->benchmarks);
    free(suite->programs);
    folder_remove_scratch(suite->scratch);
}
