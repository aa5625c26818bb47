/* A growing list of strings, such as a command line. */
#ifndef TOOLS_BENCH_WORDS_H
#define TOOLS_BENCH_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed, and owns its strings. */
struct words {
    char **items; /* ends with NULL, unless it is empty */
    size_t count;
};

void words_add(struct words *words, const char *word);
void words_add_format(struct words *words, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* All that do not start with `unwanted`, which may be NULL. */
void words_add_all(struct words *words, char *const *more, const char *unwanted);
void words_drop_last(struct words *words);
bool words_have(const struct words *words, const char *word);
/* Free the text. */
char *words_join(const struct words *words, const char *separator);
void words_free(struct words *words);

/* The text's lines that are not empty. */
struct words words_of_lines(const char *text);

#endif
