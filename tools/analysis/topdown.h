/* TopDown's shares of the pipeline's slots, from the counts of a method's events. */
#ifndef TOOLS_ANALYSIS_TOPDOWN_H
#define TOOLS_ANALYSIS_TOPDOWN_H

#include "shim/event/topdown.h"

/* Level 2 splits each category of level 1 in two, in the same order. */
enum topdown_category {
    CATEGORY_RETIRING,
    CATEGORY_BAD_SPECULATION,
    CATEGORY_FRONTEND,
    CATEGORY_BACKEND,
    CATEGORY_SIBLING, /* AMD only: given to the core's other thread */
    CATEGORY_HEAVY_OPERATIONS,
    CATEGORY_LIGHT_OPERATIONS,
    CATEGORY_BRANCH_MISPREDICTS,
    CATEGORY_MACHINE_CLEARS,
    CATEGORY_FETCH_LATENCY,
    CATEGORY_FETCH_BANDWIDTH,
    CATEGORY_MEMORY_BOUND,
    CATEGORY_CORE_BOUND,
    CATEGORY_COUNT,
};

struct topdown_shares {
    double slots;
    double share[CATEGORY_COUNT]; /* from 0 to 1 */
};

struct category_names {
    const char *key; /* in JSON and CSV */
    const char *label;
};

extern const struct category_names category_names[CATEGORY_COUNT];

bool shares_has_category(enum topdown_method method, enum topdown_category category);

/* `counts` is in the order of the method's events. False if no slot passed. */
bool shares_compute(enum topdown_method method, const double *counts,
                    struct topdown_shares *shares);

#endif
