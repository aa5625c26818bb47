/* A run's whole count, divided among paths: process, thread, open regions, stack, hooked function.
 * What runs between two calls has no stack, so its path ends at the innermost region.
 *
 * Nothing is sampled in the statistical sense. The word is that of the profile formats. */
#ifndef TOOLS_ANALYSIS_SAMPLES_H
#define TOOLS_ANALYSIS_SAMPLES_H

#include "tools/analysis/filter.h"
#include "tools/base/number_map.h"
#include "tools/reader/trace/run.h"

enum weight {
    WEIGHT_COUNT,     /* adds up to the run's total */
    WEIGHT_ALLOCATOR, /* the part of it that is inside allocator calls */
    WEIGHT_CALLS,     /* of the allocator, releases included */
    WEIGHT_BYTES,
    WEIGHT_UNFREED,
    WEIGHTS,
};

/* "count", "allocator", "calls", "bytes", "unfreed". */
extern const char *const weight_names[WEIGHTS];

enum label_kind { LABEL_PROCESS, LABEL_THREAD, LABEL_REGION, LABEL_FUNCTION, LABEL_HOOK };

/* One element of a path. */
struct label {
    enum label_kind kind;
    const char *name;                /* the catalog's */
    struct frame *frame;             /* for LABEL_FUNCTION, else NULL */
    const struct location *location; /* likewise */
};

/* A process, a thread or a region, within those around it. Those with equal names are one. */
struct scope {
    struct label label;
    bool is_first_process;
    struct number_map children;      /* by name */
    struct number_map threads;       /* likewise, since a thread may be named like a region */
    struct number_map samples;       /* by stack */
    struct sample *between_calls;    /* NULL until it has a count */
    uint32_t depth;                  /* 1 for a process */
    const struct scope *enclosing[]; /* from the process to this one */
};

struct sample {
    const struct scope *scope;
    const struct stack *stack;
    const struct name *function; /* NULL for what runs between calls */
    uint64_t weights[WEIGHTS];
    struct sample *next; /* with the same scope and stack */
};

/* Starts zeroed. */
struct samples {
    struct sample **items; /* in order of first appearance */
    size_t count;
    struct scope **scopes;
    size_t scope_count;
    struct number_map processes; /* by name */
};

/* Memory grows with the number of distinct paths, up to a limit. Beyond it paths are shortened,
 * which keeps every total, and the catalog gets a warning. */
void samples_add_run(struct samples *samples, const struct run *run, struct filter filter);
void samples_free(struct samples *samples);

enum path_direction { PATH_FROM_OUTERMOST, PATH_FROM_INNERMOST };

/* A place in a sample's path. Starts zeroed but for the sample. */
struct path {
    const struct sample *sample;
    uint32_t level;
    uint32_t location; /* among the functions inlined at one frame */
};

/* False at the end. */
bool path_next(struct path *path, enum path_direction direction, struct label *label);

/* Printable, and with a prefix such as "region:" for all but functions. Free it. */
char *label_text(const struct label *label);

#endif
