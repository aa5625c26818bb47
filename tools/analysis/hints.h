/* Why runs may differ, and what to try. Each hint rests on something that the runs recorded. */
#ifndef TOOLS_ANALYSIS_HINTS_H
#define TOOLS_ANALYSIS_HINTS_H

#include "tools/analysis/conditions.h"
#include "tools/analysis/filter.h"

struct evidence {
    const struct run *run; /* one of those that differ */
    const struct filter *filter;
    const struct image *suspect; /* the process in which they differ, if that is known */
    const struct condition_changes *changes; /* between them */
};

/* "`--defuse +clock`" for a run that `detshim run` made, and otherwise "DETSHIM_DEFUSE=+clock". The
 * text is the catalog's. */
const char *hint_setting(const struct run *run, const char *flag, const char *value);

/* One for each source that the program read and that was not defused, with its first reader. */
void hints_add_inputs(struct warnings *hints, const struct evidence *evidence);

/* For the defusals that were off although the run shows that they had something to remove. */
void hints_add_defusals(struct warnings *hints, const struct evidence *evidence);

#endif
