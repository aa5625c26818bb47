/* A run's whole count, divided among paths: process, thread, open regions, then functions. With a
 * profile, the count follows its call paths. Without one only hooked calls have stacks, and the
 * path of what runs between them ends at the innermost region.
 *
 * Nothing is sampled in the statistical sense. The word is that of the profile formats. */
#ifndef TOOLS_ANALYSIS_SAMPLES_H
#define TOOLS_ANALYSIS_SAMPLES_H

#include "tools/analysis/call_paths.h"
#include "tools/analysis/heap.h"
#include "tools/analysis/profile.h"
#include "tools/base/number_map.h"
#include "tools/reader/trace/run.h"

enum weight {
    WEIGHT_COUNT,     /* adds up to the run's total */
    WEIGHT_ALLOCATOR, /* the part of it that is inside allocator calls */
    WEIGHT_CALLS,     /* of the allocator, releases included */
    WEIGHT_BYTES,
    WEIGHT_UNFREED,
    WEIGHT_LEAKED,
    WEIGHT_PEAK,      /* bytes that are live at the peak */
    WEIGHT_TEMPORARY, /* the count that temporaries cost */
    WEIGHT_ENTRIES,   /* calls of the path's last function; with PROFILE_KIND_PATHS only */
    WEIGHTS,
};

extern const char *const weight_names[WEIGHTS];

enum label_kind { LABEL_PROCESS, LABEL_THREAD, LABEL_REGION, LABEL_FUNCTION, LABEL_HOOK };

/* One element of a path. */
struct label {
    enum label_kind kind;
    const char *name;                /* the catalog's */
    struct frame *frame;             /* for a LABEL_FUNCTION from a stack, else NULL */
    const struct location *location; /* for any LABEL_FUNCTION */
    const struct module *module;     /* likewise, if it has one */
};

/* A process, a thread or a region, within those around it. Those with equal names are one. */
struct scope {
    struct label label;
    bool is_first_process;
    struct number_map children;      /* by name */
    struct number_map threads;       /* likewise, since a thread may be named like a region */
    struct number_map samples;       /* by stack or call path */
    struct sample *between_calls;    /* NULL until it has a count */
    uint32_t depth;                  /* 1 for a process */
    const struct scope *enclosing[]; /* from the process to this one */
};

struct sample {
    const struct scope *scope;
    const struct stack *stack;
    const struct name *function; /* NULL for what runs between calls */
    uint64_t weights[WEIGHTS];
    struct sample *next;               /* with the same scope and stack */
    const struct call_path *call_path; /* from a profile; such a sample has an empty stack */
    struct heap_owner *blocks;         /* while its run is read, if it allocates */
};

/* Starts zeroed but for the first two fields. */
struct samples {
    enum profile_kind profile_kind;   /* how much of the runs' profiles to use */
    struct number_map function_names; /* see profile_distinct_names; it is freed with the rest */
    struct call_paths call_paths;
    struct sample **items; /* in order of first appearance */
    size_t count;
    struct scope **scopes;
    size_t scope_count;
    struct number_map processes; /* by name */
};

/* Memory grows with the number of distinct paths, up to a limit. Beyond it paths are shortened,
 * which keeps every total, and the catalog gets a warning. */
void samples_add_run(struct samples *samples, const struct run *run, struct filter filter);
/* The samples of the run and filter that the profile is of. */
struct samples samples_of(const struct run *run, struct filter filter,
                          const struct profile *profile);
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
