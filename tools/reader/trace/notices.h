/* The notices in a folder or a pack. Each names a process image that was being started and has not
 * made its trace whole: it was killed first, or never loaded the shim, or is starting right now. */
#ifndef TOOLS_READER_TRACE_NOTICES_H
#define TOOLS_READER_TRACE_NOTICES_H

#include "tools/reader/trace/run.h"

struct notice {
    uint64_t run_id;
    uint64_t key;
};

struct notices {
    struct notice *items;
    size_t count;
};

/* Does nothing if the path is not that of a notice. */
void notices_add(struct notices *notices, const char *path);

/* Whether a notice lies beside the trace file. */
bool notices_excuse(const char *trace_path);

/* Fills in the run's `unstarted`. Its images must be sorted by key. */
void notices_assign(const struct notices *notices, struct run *run);

/* Free it. */
char *notice_name(uint64_t run_id, uint64_t key);

#endif
