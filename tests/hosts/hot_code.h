/* For hosts whose generated code must be hot enough for the translator to write-protect it. */
#ifndef TESTS_HOSTS_HOT_CODE_H
#define TESTS_HOSTS_HOT_CODE_H

#include "tests/hosts/code.h"

#include <errno.h>

enum { CALLS_TO_HEAT = 50000, MOST_HEATINGS = 500 };

/* The translator lifts its protection for whoever opens the list of mappings by its usual name. */
static inline bool is_listed_as_writable(const char *list, const void *address)
{
    FILE *const file = fopen(list, "r");
    char *line = NULL;
    size_t capacity = 0;
    bool writable = false;
    CHECK(file);
    while (getline(&line, &capacity, file) > 0) {
        char *rest = NULL;
        const uintptr_t start = strtoul(line, &rest, 16);
        const uintptr_t end = strtoul(rest + 1, &rest, 16);
        writable |= start <= (uintptr_t)address && (uintptr_t)address < end && rest[2] == 'w';
    }
    free(line);
    fclose(file);
    return writable;
}

static inline bool is_protected(const void *code)
{
    CHECK(!access("view", F_OK) || !symlink("/proc/self/maps", "view") || errno == EEXIST);
    return !is_listed_as_writable("view", code);
}

static inline void call_often(const void *code, int32_t expected)
{
    for (int32_t call = 0; call < CALLS_TO_HEAT; call++)
        CHECK(run(code, 0) == expected);
}

/* Under the translator this fails unless the page ends up protected. */
static inline void heat(const void *code, int32_t expected)
{
    const char *const counter = getenv("DETSHIM_COUNTER");
    const bool translated = counter && !strcmp(counter, "instructions:soft");
    int32_t heatings = 0;
    do {
        CHECK(heatings++ < MOST_HEATINGS);
        call_often(code, expected);
    } while (translated && !is_protected(code));
}

/* A hot function that returns 1, at the start of a mapping of its own. */
static inline uint8_t *new_hot_function(size_t size)
{
    uint8_t *const code = map_anonymous(size, WRITABLE | RUNNABLE);
    emit(code, 1);
    heat(code, 1);
    return code;
}

#endif
