#ifndef TOOLS_VIEWS_DUMP_H
#define TOOLS_VIEWS_DUMP_H

#include "tools/analysis/filter.h"
#include "tools/reader/trace/run.h"

#include <stdio.h>

/* Every record of the run that the filter takes, one to a line, as `type key=value...` or as JSON.
 */
void dump_print(const struct run *run, struct filter filter, bool as_json, FILE *stream);

#endif
