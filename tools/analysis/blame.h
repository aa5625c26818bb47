/* The functions behind a failed gate. */
#ifndef TOOLS_ANALYSIS_BLAME_H
#define TOOLS_ANALYSIS_BLAME_H

#include "tools/analysis/gate.h"

/* Fills in the culprits of the first few breaches, each from the part of the runs that it is about.
 * Without a profile there are none. */
void blame_breaches(struct gate *gate, const struct diff *diff);

#endif
