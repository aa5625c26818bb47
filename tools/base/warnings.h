/* Warnings that are collected now and shown with the results. */
#ifndef TOOLS_BASE_WARNINGS_H
#define TOOLS_BASE_WARNINGS_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_WARNINGS = 200 };

struct warnings {
    char **texts;
    size_t count;
};

/* A repeat is dropped, and the last of MAX_WARNINGS says that there are more. */
void warnings_add(struct warnings *warnings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void warnings_add_all(struct warnings *warnings, const char *prefix, const struct warnings *others);
void warnings_free(struct warnings *warnings);

/* The processes, regions or files that one warning is about, so that a thousand make one line. */
struct subjects {
    uint64_t count;
    char *first_few;
};

void subjects_add(struct subjects *subjects, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* "a, b, c and 5 more", or NULL if there are none. Free it, in place of the subjects. */
char *subjects_take(struct subjects *subjects);
/* If there are any, adds "PROBLEM: a, b, c and 5 more. ADVICE". Frees the subjects. */
void warnings_add_about(struct warnings *warnings, struct subjects *subjects, const char *problem,
                        const char *advice);

#endif
