/* Settings that are lists, as a trace's facts hold them. */
#ifndef TOOLS_ANALYSIS_LISTS_H
#define TOOLS_ANALYSIS_LISTS_H

#include "shim/common/text.h"

/* Takes the next item off a list. Commas within <> or () do not separate. */
bool list_next(struct span *list, struct span *item);
bool list_has(const char *list, const char *wanted);

#endif
