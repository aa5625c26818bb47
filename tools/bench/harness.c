#include "tools/bench/harness.h"

#include "tools/base/fields.h"
#include "tools/base/memory.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const struct harness **harnesses;
size_t harness_count;

static int compare_positions(const void *left, const void *right)
{
    return COMPARE((*(const struct harness *const *)left)->position,
                   (*(const struct harness *const *)right)->position);
}

void harness_register(const struct harness *harness)
{
    APPEND(harnesses, harness_count, harness);
    SORT(harnesses, harness_count, compare_positions);
}

char *harness_names(const char *separator)
{
    struct words names = {0};
    for (size_t index = 0; index < harness_count; index++)
        words_add(&names, harnesses[index]->name);
    char *const list = words_join(&names, separator);
    words_free(&names);
    return list;
}

bool harness_finds_in(const struct program *program, const char *text)
{
    const int32_t file = open(program->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const size_t size = (size_t)lseek(file, 0, SEEK_END);
    void *const bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return false;
    const bool found =
        memcmp(bytes, ELFMAG, SELFMAG) == 0 && memmem(bytes, size, text, strlen(text));
    munmap(bytes, size);
    return found;
}

struct words harness_bare_command(const struct program *program)
{
    struct words words = {0};
    for (size_t index = 0; index < (program->is_wrapper ? program->words.count : 1); index++)
        words_add(&words, program->words.items[index]);
    return words;
}

char *harness_quote_pattern(struct span text)
{
    struct buffer pattern = {0};
    for (size_t index = 0; index < text.length; index++) {
        buffer_put(&pattern, "\\", strchr("\\^$.|?*+()[{", text.data[index]) != NULL);
        buffer_put(&pattern, text.data + index, 1);
    }
    buffer_put(&pattern, "", 1);
    return (char *)pattern.data;
}
