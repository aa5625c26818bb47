/* What changed between the profiles of two sides, by function and by line. */
#ifndef TOOLS_ANALYSIS_PROFILE_DIFF_H
#define TOOLS_ANALYSIS_PROFILE_DIFF_H

#include "tools/analysis/changes.h"

/* In each change, MEASURE_COUNT is the self count. */
struct profile_diff {
    enum profile_kind kind; /* the lesser of the sides'; with none, the rest is empty */
    struct change total;    /* differs from the diff's only under --module */
    struct changes functions;
    struct changes lines;
};

struct profile_diff profile_diff_build(const struct summary sides[SIDES]);
void profile_diff_free(struct profile_diff *diff);

/* The pointers of a map from the key of each function on the side to its change's name. */
struct number_map profile_diff_names(const struct profile_diff *diff, enum side side);

#endif
