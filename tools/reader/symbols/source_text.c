#include "tools/reader/symbols/source_text.h"

#include "tools/base/fields.h"
#include "tools/base/memory.h"
#include "tools/reader/pack/source.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { TAB_WIDTH = 8 };

uint64_t file_modification_time(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return UINT64_MAX;
    return (uint64_t)MAX(status.st_mtim.tv_sec, 0) * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

static char *expanded(const char *line)
{
    struct buffer text = {0};
    for (; *line && *line != '\n' && strcmp(line, "\r\n") != 0; line++) {
        if (*line == '\t')
            buffer_put(&text, "        ", TAB_WIDTH - text.size % TAB_WIDTH);
        else
            buffer_put(&text, line, 1);
    }
    buffer_put(&text, "", 1);
    return (char *)text.data;
}

/* Takes over the path. */
static bool try_path(struct source_text *text, char *path)
{
    const int32_t descriptor = source_open_regular(path);
    FILE *const stream = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!stream) {
        free(path);
        return false;
    }
    *text = (struct source_text){path, file_modification_time(path)};
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stream) >= 0;)
        APPEND(text->lines, text->line_count, expanded(line));
    free(line);
    fclose(stream);
    return true;
}

struct source_text source_text_read(const char *path, const char *folder, const char *base)
{
    struct source_text text = {0};
    const bool is_absolute = *path == '/';
    for (const char *rest = path; folder && rest; rest = strchr(rest, '/')) {
        rest += *rest == '/';
        if (try_path(&text, string_format("%s/%s", folder, rest)))
            return text;
    }
    try_path(&text, is_absolute ? xstrdup(path) : string_format("%s/%s", base, path));
    return text;
}

void source_text_free(struct source_text *text)
{
    for (size_t index = 0; index < text->line_count; index++)
        free(text->lines[index]);
    free(text->lines);
    free(text->path);
}
