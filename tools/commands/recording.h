/* Recording a program once or as a series, and reading back the runs that this made. */
#ifndef TOOLS_COMMANDS_RECORDING_H
#define TOOLS_COMMANDS_RECORDING_H

#include "tools/launch/environment.h"
#include "tools/launch/input.h"
#include "tools/launch/operands.h"
#include "tools/reader/trace/run_list.h"

struct recording;

struct recording_plan {
    char *const *words;              /* the program and its arguments */
    struct environment *environment; /* with the settings; the shim and its folder are added */
    const char *folder;              /* NULL for a new one under DEFAULT_RUN_FOLDER */
    uint64_t run_count;              /* 0 for a single run, in the folder itself */
    bool vary_seed;                  /* the runs of the series have the seeds 0, 1 and so on */
    uint64_t warmup_count;
    const char *prepare; /* a shell command, or NULL */
    bool overwrite;

    /* For a command that makes each run itself, in the place of the program; else NULL. The first
     * comes once, before the folder is touched. The second returns a status. Both say what fails.
     */
    bool (*get_ready)(const struct recording *recording);
    int32_t (*make_run)(struct recording *recording, const char *folder);
    void *context; /* for those two */
};

struct recording {
    struct recording_plan plan;
    char *program; /* the file that was executed; NULL if there is none */
    /* The first status of the program that is not 0, or else why the plan was not completed. */
    int32_t status;
    char *shortfall;   /* what make_run left out, for the readers of the folder; or NULL */
    struct run **runs; /* the new ones; `list` may hold older ones too */
    size_t run_count;
    struct run_list list;

    struct input input;
    struct recorded_folder {
        char *path;
        struct operands inputs;
    } * folders; /* those that got a trace */
    size_t folder_count;
};

/* Says on stderr what went wrong, and saves the names of each run's frames beside its traces. */
struct recording recording_make(struct recording_plan plan);
void recording_free(struct recording *recording);

#endif
