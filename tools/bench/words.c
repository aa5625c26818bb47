#include "tools/bench/words.h"

#include "shim/common/text.h"
#include "tools/base/fields.h"
#include "tools/base/memory.h"

#include <string.h>

static void take(struct words *words, char *word)
{
    words->items = xrealloc(words->items, (words->count + 2) * sizeof *words->items);
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

void words_add(struct words *words, const char *word)
{
    take(words, xstrdup(word));
}

void words_add_format(struct words *words, const char *format, ...)
{
    char *word;
    FORMAT_ARGUMENTS(word, format);
    take(words, word);
}

void words_add_all(struct words *words, char *const *more, const char *unwanted)
{
    for (; more && *more; more++)
        if (!unwanted || !string_after(*more, unwanted))
            words_add(words, *more);
}

void words_drop_last(struct words *words)
{
    free(words->items[--words->count]);
    words->items[words->count] = NULL;
}

bool words_have(const struct words *words, const char *word)
{
    for (size_t index = 0; index < words->count; index++)
        if (strcmp(words->items[index], word) == 0)
            return true;
    return false;
}

char *words_join(const struct words *words, const char *separator)
{
    struct buffer text = {0};
    for (size_t index = 0; index < words->count; index++) {
        buffer_put(&text, separator, index ? strlen(separator) : 0);
        buffer_put(&text, words->items[index], strlen(words->items[index]));
    }
    buffer_put(&text, "", 1);
    return (char *)text.data;
}

void words_free(struct words *words)
{
    for (size_t index = 0; index < words->count; index++)
        free(words->items[index]);
    free(words->items);
    *words = (struct words){0};
}

struct words words_of_lines(const char *text)
{
    struct words lines = {0};
    for (size_t length; *(text += strspn(text, "\n")); text += length) {
        length = strcspn(text, "\n");
        take(&lines, xstrndup(text, length));
    }
    return lines;
}
