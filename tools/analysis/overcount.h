/* What x86-64 hardware adds to a count of instructions, even under a counter that is exact. */
#ifndef TOOLS_ANALYSIS_OVERCOUNT_H
#define TOOLS_ANALYSIS_OVERCOUNT_H

#include "tools/reader/trace/run.h"

/* A sentence on what "exact" leaves out for the run's counter, or NULL if nothing. */
const char *overcount_caveat(const struct run *run);

/* Whether the counter takes off interrupts, but each page fault is still in its counts. */
bool overcount_includes_faults(const struct run *run);

#endif
