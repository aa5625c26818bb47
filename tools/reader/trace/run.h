/* Runs, and finding them from what the user typed. */
#ifndef TOOLS_READER_TRACE_RUN_H
#define TOOLS_READER_TRACE_RUN_H

#include "tools/reader/trace/image.h"

#define DEFAULT_RUN_FOLDER "detshim.out"

/* One process and all that descended from it. */
struct run {
    uint64_t id;
    const char *path; /* the folder or file that it was found in */
    uint64_t start_time;
    struct catalog *catalog;
    struct image **images; /* at least one; in order of creation, each before its descendants */
    size_t image_count;
    uint64_t *unstarted; /* the keys of images that have only a notice; see notices.h */
    size_t unstarted_count;
    bool single_file;           /* one trace file was asked for, so the others are not missing */
    struct warnings unreadable; /* files beside its own that may belong to it */
};

/* Starts as run_list_new gives it. */
struct run_list {
    struct catalog *catalog;
    struct run **items; /* in the order of the paths; within a folder or file, oldest first */
    size_t count;
    struct pack **packs;
    size_t pack_count;
};

struct run_list run_list_new(void);
void run_list_free(struct run_list *list);

/* Adds every run that a RUN stands for; NULL is the newest under DEFAULT_RUN_FOLDER. If there is
 * none, or a file cannot be understood, prints one line and returns false. */
bool run_list_add(struct run_list *list, const char *path);

/* How many trace files the folder itself holds. */
size_t run_folder_count_traces(const char *path);

/* From the oldest. */
void runs_sort_by_age(struct run **runs, size_t count);

/* The size of its trace files. */
uint64_t run_size(const struct run *run);

/* "instructions:soft, exact" and the like. */
const char *run_counter_text(const struct run *run, bool exact, bool complete);

/* A fact of the run's first process. */
static inline const char *run_fact(const struct run *run, const char *key)
{
    return image_fact(run->images[0], key);
}

/* What to call the counter's unit. */
static inline const char *run_unit(const struct run *run)
{
    const char *const unit = run_fact(run, TRACE_FACT_UNIT);
    return *unit ? unit : "counts";
}

#endif
