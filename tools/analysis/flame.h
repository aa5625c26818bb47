/* The tree of a flame graph, of bounded size whatever the run. Its nodes are those with the largest
 * share of some weight, or of its change; their weights are exact, and so is the sum of the rest.
 */
#ifndef TOOLS_ANALYSIS_FLAME_H
#define TOOLS_ANALYSIS_FLAME_H

#include "tools/analysis/diff.h"
#include "tools/analysis/samples.h"

struct flame_side {
    struct samples samples; /* of all its runs together */
    size_t run_count;       /* 0 for a side that is not used */
};

struct flame_node {
    size_t parent;      /* an earlier node's index; 0 for the root too */
    struct label label; /* without a name if the node stands for siblings that were left out */
    uint64_t weights[SIDES][WEIGHTS]; /* with its descendants', and summed over a side's runs */
};

struct flame {
    struct flame_node *nodes; /* the first is the root, which is the run's first process too */
    size_t count;
};

/* Functions are matched by name, and neighbouring frames of one module that have none are one
 * node. There are at most twice `most_nodes` nodes; free them. */
struct flame flame_build(const struct flame_side sides[SIDES], enum path_direction direction,
                         size_t most_nodes);

struct flame_total {
    uint64_t weights[SIDES][WEIGHTS];
    const struct sample *last_added;
};

/* The weights of the paths that have each name, however often. `names` gives each a number from 1,
 * by its address, and item 0 is for the paths that have any other. Free them. */
struct flame_total *flame_sum_by_name(const struct flame_side sides[SIDES],
                                      const struct number_map *names);

#endif
