/* The reasons why a run's numbers may not be the whole truth. `complete` and `exact` follow from
 * this list alone, and so does whether a gate may judge. */
#ifndef TOOLS_ANALYSIS_CAUSES_H
#define TOOLS_ANALYSIS_CAUSES_H

#include "tools/reader/trace/run.h"

enum cause_kind {
    CAUSE_UNREADABLE_FILE,
    CAUSE_DAMAGED_FILE,
    CAUSE_RECORDS_LOST,
    CAUSE_TRACE_LOST,
    CAUSE_NOT_FOLLOWED,
    CAUSE_NOT_TRACED,
    CAUSE_STILL_RUNNING,
    CAUSE_END_UNSEEN,
    CAUSE_CUT_OFF,
    CAUSE_UNTRANSLATED,
    CAUSE_COUNTER_OFF,
    CAUSE_SPANS_LOSS,
    CAUSE_LATE_START,
    CAUSE_UNKNOWN_FLAG,
    CAUSE_OTHER_COUNTER,
    CAUSE_NOISY_COUNTER,
    CAUSE_KINDS,
};

enum run_claim {
    CLAIM_COMPLETE = 1 << 0, /* every process, and every record of each, is there */
    CLAIM_EXACT = 1 << 1,    /* every count that is there is right */
};

struct cause {
    enum cause_kind kind;
    const struct image *image; /* where it shows; NULL if it concerns the whole run */
    const char *subject;       /* the process, thread or file, for people; the catalog's */
    bool left_out;             /* by the filter, so that it clears no claim */
};

struct causes {
    struct cause *items;
    size_t count;
};

/* For programs: "not-followed" and the like. */
const char *cause_name(enum cause_kind kind);
/* The claims (enum run_claim) that such a cause clears. */
uint32_t cause_clears(enum cause_kind kind);

bool causes_allow(const struct causes *causes, enum run_claim claim);

/* One warning for each kind. */
void causes_warn(const struct causes *causes, struct warnings *warnings);

/* The first reason why work may have gone uncounted, with its remedy; or NULL. A counter's own
 * noise is no such reason. The text is the catalog's. */
const char *causes_first_obstacle(const struct causes *causes, struct catalog *catalog);

#endif
