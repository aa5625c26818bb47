/* Call paths by name, each stored once, so that threads, processes and runs share them. */
#ifndef TOOLS_ANALYSIS_CALL_PATHS_H
#define TOOLS_ANALYSIS_CALL_PATHS_H

#include "tools/base/ids.h"
#include "tools/reader/symbols/catalog.h"

/* A function, or one line of it. */
struct named_code {
    struct location location;
    const struct module *module; /* NULL for what stands for several functions */
};

/* Its caller's path, then one function. */
struct call_path {
    const struct named_code *code;
    const struct call_path *caller; /* NULL for the outermost */
    const struct call_path *skip;   /* a farther ancestor, or itself for the outermost */
    uint32_t depth;                 /* from 1 */
};

/* Starts zeroed. */
struct call_paths {
    struct ids code_ids;
    struct ids path_ids;
    struct pool codes; /* by id, less 1 */
    struct pool paths; /* likewise */
};

/* The texts must stay at their addresses. */
const struct call_path *call_paths_extend(struct call_paths *paths, const struct call_path *caller,
                                          struct named_code code);
void call_paths_free(struct call_paths *paths);

/* The start of the path that has that depth, in logarithmic time. */
const struct call_path *call_path_ancestor(const struct call_path *path, uint32_t depth);

#endif
