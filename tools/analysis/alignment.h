/* Lines repeated runs up, thread by thread and interval by interval. */
#ifndef TOOLS_ANALYSIS_ALIGNMENT_H
#define TOOLS_ANALYSIS_ALIGNMENT_H

#include "tools/analysis/summary.h"

/* From the gravest. Only the first two keep runs from lining up. */
enum difference_kind {
    DIFFERENCE_THREADS, /* one run has a thread that another lacks */
    DIFFERENCE_CALLS,
    DIFFERENCE_SIZES,
    DIFFERENCE_COUNT,
    DIFFERENCE_ADDRESSES,
    DIFFERENCE_KINDS,
};

/* The call, marker or thread's end at one end of an interval. */
struct edge {
    enum event_kind kind;
    const struct name *name; /* NULL for the thread's start */
    const struct stack *stack;
};

struct interval_place {
    const struct thread *thread;
    uint64_t interval;         /* from 1, within the thread */
    const struct name *region; /* the innermost, or NULL */
    bool inside;               /* it lies within `next`, not between the two edges */
    struct edge previous;
    struct edge next;
    const struct stack *stack; /* of `next`, or failing that the thread's last before it */
};

/* Between two runs, given by their indexes. */
struct difference {
    bool found;
    enum difference_kind kind;
    struct interval_place place;
    size_t runs[2];
    struct edge edges[2]; /* for DIFFERENCE_CALLS */
    uint64_t values[2];   /* sizes, counts or addresses */
};

struct aligned_thread {
    const struct thread *thread; /* in the first run that has it */
    bool aligned;
    uint64_t intervals;       /* the most that any run has */
    uint64_t lined_up;        /* those before the first call that differs */
    uint64_t exact_intervals; /* lined up, the same in every run, and flagged in none */
    struct range total;
    struct difference first[DIFFERENCE_KINDS];
};

struct noisy_interval {
    struct interval_place place;
    struct range count;
};

struct noise_bin {
    uint64_t spread; /* max - min */
    uint64_t intervals;
};

struct alignment {
    struct aligned_thread *threads; /* in order of creation */
    size_t thread_count;
    bool aligned;
    uint64_t intervals;
    uint64_t lined_up;
    uint64_t exact_intervals;
    struct noise_bin *histogram; /* of the lined-up intervals, from the least spread */
    size_t bin_count;
    struct noisy_interval *noisiest; /* from the noisiest */
    size_t noisy_count;
};

/* The filter's module is not used. */
struct alignment alignment_build(struct run *const *runs, size_t run_count, struct filter filter,
                                 size_t noisiest_wanted);
void alignment_free(struct alignment *alignment);

/* The thread with the gravest kind of difference, or NULL if the runs are identical. */
const struct aligned_thread *alignment_worst_thread(const struct alignment *alignment);
/* Lists the thread's differences from the earliest, and returns how many there are. */
size_t alignment_differences(const struct aligned_thread *thread,
                             const struct difference *ordered[DIFFERENCE_KINDS]);

#endif
