/* Where a run's instructions went: its recorded profile, summed by function, line and module. */
#ifndef TOOLS_ANALYSIS_PROFILE_H
#define TOOLS_ANALYSIS_PROFILE_H

#include "tools/analysis/filter.h"
#include "tools/base/number_map.h"
#include "tools/reader/symbols/functions.h"
#include "tools/reader/trace/run.h"

/* What stands for the paths that were removed to bound a call tree. */
#define PRUNED_CALLS "(smaller calls)"

/* Each has all that the one before has. */
enum profile_kind { PROFILE_KIND_NONE, PROFILE_KIND_LINES, PROFILE_KIND_PATHS };

struct function_row {
    const struct function *function;
    uint64_t self;
    uint64_t calls; /* this and the next with PROFILE_KIND_PATHS only */
    uint64_t total; /* with all that it calls; a recursive call adds nothing */
    /* The total may be too high: a clone was pruned, and it may have run within another clone. */
    bool total_is_bound;
};

struct code_place {
    const struct function *function;
    const char *file;
    uint32_t line;
};

/* An inlined line has a row for each function that holds it. Code without a line is on line 0. */
struct line_row {
    struct code_place code;
    uint64_t self;
    uint64_t size; /* how many different instructions ran, summed over threads and regions */
};

struct module_row {
    const char *name;
    uint64_t self;
};

/* All the calls from one function to another. */
struct arc {
    const struct function *caller; /* NULL at the start of a path, or where the path is not known */
    const struct function *callee;
    uint64_t calls;
    uint64_t total; /* its part of the callee's total */
};

struct profile {
    enum profile_kind kind;
    bool pruned;            /* some call tree reached its bound */
    bool callers_lost;      /* in some process, so that any total may be too low */
    bool module_is_partial; /* and lost a path on which the filter's module was entered */
    uint64_t total; /* what the functions' self counts add up to, as do the lines' and modules' */
    /* Each from the largest self count. */
    struct function_row *functions;
    size_t function_count;
    struct line_row *lines;
    size_t line_count;
    struct module_row *modules;
    size_t module_count;
    struct arc *arcs; /* in order of first appearance */
    size_t arc_count;
};

enum profile_kind profile_kind_of(const struct run *run);
/* "none", "lines" or "paths". */
const char *profile_kind_name(enum profile_kind kind);

/* The filter's module selects that module's code, and with paths all that it calls too. */
struct profile profile_build(const struct run *run, const struct filter *filter);
void profile_free(struct profile *profile);

/* Whether its self counts can be judged, given the total that the run's intervals add up to. */
bool profile_is_whole(const struct profile *profile, const struct filter *filter, uint64_t counted);
/* Adds what a reader must know about that. */
void profile_add_warnings(const struct profile *profile, const struct filter *filter,
                          uint64_t counted, struct warnings *warnings);

/* By its name, with or without parameters, or by that of any function that shares its code. */
bool function_matches(const char *pattern, const struct function *function);

/* Its name, or "(generated code)". */
const char *module_title(const struct module *module);

/* A different name for each function, for where there is no room for its file: its title, with the
 * file or module after it if it has namesakes. The texts are the catalog's; free the array. */
const char **functions_distinct_names(const struct function *const *functions, size_t count);
/* The same for a profile, as the pointers of a map from each function's key. */
struct number_map profile_distinct_names(const struct profile *profile);

#endif
