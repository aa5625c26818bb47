/* Matching symbols against the patterns of DETSHIM_MARKERS. */
#ifndef SHIM_RECORD_REGIONS_PATTERNS_H
#define SHIM_RECORD_REGIONS_PATTERNS_H

#include "shim/common/text.h"

enum { MOST_PATTERNS = 256, FUNCTION_NAME_SIZE = 1024 };

/* Returns how many the list has, which may be more than are kept. */
size_t patterns_add(const char *list);

struct span pattern_text(size_t index);

/* A quick test that most symbols fail. */
bool patterns_might_match(const char *symbol);

/* A function under each of its names. */
struct function_names {
    const char *symbol;
    bool of_go;                     /* then the symbol is the name, dots and all */
    char plain[FUNCTION_NAME_SIZE]; /* demangled, without parameters, hash or a clone's suffix */
    char full[FUNCTION_NAME_SIZE];  /* with parameters */
};

/* Fills in the other names from `symbol` and `of_go`. */
void function_names_derive(struct function_names *names);

bool pattern_matches(size_t index, const struct function_names *names);

#endif
