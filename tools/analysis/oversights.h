/* Warnings of markers that do not balance, and of what was asked for and never happened. */
#ifndef TOOLS_ANALYSIS_OVERSIGHTS_H
#define TOOLS_ANALYSIS_OVERSIGHTS_H

#include "tools/analysis/regions.h"
#include "tools/reader/trace/run.h"

void oversights_check_balance(const struct region_table *regions, struct warnings *warnings);

/* Only a whole run, complete and unfiltered, can tell that something never happened. */
void oversights_check_silence(const struct run *run, struct region_table *regions,
                              bool allocator_used, struct warnings *warnings);

#endif
