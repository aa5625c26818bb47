/* What one run cost, from a single pass over its records. */
#ifndef TOOLS_ANALYSIS_TOTALS_H
#define TOOLS_ANALYSIS_TOTALS_H

#include "tools/analysis/causes.h"
#include "tools/analysis/filter.h"
#include "tools/analysis/heap.h"
#include "tools/analysis/profile.h"
#include "tools/analysis/regions.h"
#include "tools/reader/trace/run.h"

struct allocator_row {
    const struct name *function;
    struct cost cost; /* a call that failed has no bytes */
    uint64_t failed_calls;
};

/* Of a process, or of a run: then the peak is the highest among its processes. */
struct heap_totals {
    struct heap_use use;
    struct moment peak;
    bool peak_exact;         /* the order of all the allocator calls is known */
    bool misses_allocations; /* most releases are of blocks that were not seen to be allocated */
};

/* The calls of one allocating function from one stack. Releases have no stack. */
struct site {
    const struct stack *stack;
    const struct name *function;
    struct cost cost;
    struct heap_owner blocks;
    struct site *next; /* with the same stack */
};

struct random_row {
    const struct name *source;
    const struct module *module;
    bool defused;
    struct cost cost;
    const struct stack *first_stack;
    struct random_row *next; /* with the same source */
};

struct thread_row {
    const struct thread *thread;
    struct tally tally;
    uint64_t intervals;
    uint64_t interrupts;
    bool cut_off;
};

struct process_row {
    const struct image *image;
    struct tally tally;
    struct heap_totals heap;
};

struct totals {
    const struct run *run;
    struct filter filter;
    bool matched; /* the filter took something */
    struct causes causes;
    bool exact; /* these two follow from the causes */
    bool complete;
    struct warnings warnings; /* for those about symbols, see the catalog */

    struct tally total;
    uint64_t intervals;
    uint64_t interrupts;
    struct heap_totals heap;
    struct profile profile;

    /* Each from the costliest. */
    struct allocator_row *allocator;
    size_t allocator_count;
    struct site **sites;
    size_t site_count;
    struct region **regions; /* those that were begun */
    size_t region_count;
    struct region **marks; /* those that were marked */
    size_t mark_count;
    struct random_row **random;
    size_t random_count;

    struct region **benchmarks; /* in the order of their suite */
    size_t benchmark_count;

    /* In order of creation. */
    struct process_row *processes;
    size_t process_count;
    struct thread_row *threads;
    size_t thread_count;

    struct region_table region_table;
    struct pool pool;
};

/* Parts that take time, and so are left out unless they are asked for. */
enum totals_parts {
    TOTALS_PLAIN = 0,
    TOTALS_WITH_HEAP = 1, /* without it, every struct heap_use is empty */
    TOTALS_WITH_PROFILE = 2,
};

/* The run's catalog must have all its runs already. */
struct totals *totals_build(const struct run *run, struct filter filter, uint32_t parts);
void totals_free(struct totals *totals);

/* A copy of the threads' rows, from the costliest. Free it. */
struct thread_row *totals_threads_by_count(const struct totals *totals);

#endif
