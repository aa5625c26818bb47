/* Whether a diff's growth is within limits. */
#ifndef TOOLS_ANALYSIS_GATE_H
#define TOOLS_ANALYSIS_GATE_H

#include "tools/analysis/diff.h"

/* A number in the counter's unit, or the fraction amount / divisor of the base. */
struct limit {
    char *name; /* of a region, a glob or "total"; NULL for all that have no limit of their own */
    /* Set by gate_judge. A name that matches a region is the region's. */
    enum { LIMIT_OF_REGIONS, LIMIT_OF_HEAP, LIMIT_OF_FUNCTIONS } subject;
    const char *text; /* as it was given, without the name */
    uint64_t amount;
    uint64_t divisor; /* 0 for a plain number */
};

enum { MOST_CULPRITS = 3 };

/* A function whose self count grew. */
struct culprit {
    const char *name;
    struct code_place code; /* with its line that grew most, or line 0 */
    uint64_t base;
    uint64_t new;
};

struct breach {
    const struct change *change;
    const struct limit *limit;
    struct culprit culprits[MOST_CULPRITS]; /* see blame.h */
    size_t culprit_count;
};

enum verdict { VERDICT_PASSED, VERDICT_FAILED, VERDICT_REFUSED };

/* Starts zeroed. */
struct gate {
    struct limit *limits;
    size_t limit_count;
    enum verdict verdict;
    const char *refusal; /* why, for VERDICT_REFUSED */
    struct breach *breaches;
    size_t breach_count;
};

/* "500", "0.1%" or either after "NAME=". False if it is none of these. The text must last. */
bool gate_add_limit(struct gate *gate, const char *text);
void gate_judge(struct gate *gate, const struct diff *diff);
/* "the total", "region 'parse'" or "function 'main'". The text is the catalog's. */
const char *gate_subject_text(const struct diff *diff, const struct change *change);
void gate_free(struct gate *gate);

#endif
