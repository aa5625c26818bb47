/* Finds and opens the runs that the user named. */
#ifndef TOOLS_READER_TRACE_RUN_LIST_H
#define TOOLS_READER_TRACE_RUN_LIST_H

#include "tools/reader/trace/run.h"

#define DEFAULT_RUN_FOLDER "detshim.out"
/* A file, empty or with a reason, in a folder that `detshim run` is recording into or failed to
 * record into. */
#define UNFINISHED_MARK ".unfinished"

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

#endif
