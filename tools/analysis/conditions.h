/* The conditions that runs were made under: settings, surroundings and binaries. */
#ifndef TOOLS_ANALYSIS_CONDITIONS_H
#define TOOLS_ANALYSIS_CONDITIONS_H

#include "tools/analysis/filter.h"
#include "tools/reader/trace/run.h"

/* All strings last as long as the catalog. */
struct condition_change {
    const char *key;           /* a fact's key, or "command", "binary", "file" or "ending" */
    const char *label;         /* for people */
    const char *remedy;        /* for people */
    const struct image *image; /* the process in which it shows, in the first of the two runs */
    const char *values[2];
    size_t other_run; /* for the caller to set */
    bool minor;       /* it seldom moves a count, so it is worth telling only if one has moved */
};

struct condition_changes {
    struct condition_change *items;
    size_t count;
    const struct filter *filter; /* if set, only the children that it takes are compared */
};

/* Adds what differs between the runs' processes, unless something with its key is listed already.
 * Free the items. */
void conditions_compare(struct condition_changes *changes, const struct run *first,
                        const struct run *other, size_t other_index);

/* NULL if there is none with the key. */
const struct condition_change *conditions_find(const struct condition_changes *changes,
                                               const char *key);

/* A change of the binaries, the command line or the files that it names, or NULL. Runs that differ
 * so are runs of different things. */
const struct condition_change *conditions_find_mixed(const struct condition_changes *changes);

/* The first run whose counter is not that of `runs[0]`, or NULL. */
const struct run *conditions_other_counter(struct run *const *runs, size_t run_count);

/* Whether build ids show that the runs loaded the very same programs and libraries. */
bool conditions_one_build(const struct run *first, const struct run *other);

#endif
