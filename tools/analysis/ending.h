/* How processes ended. */
#ifndef TOOLS_ANALYSIS_ENDING_H
#define TOOLS_ANALYSIS_ENDING_H

#include "tools/reader/trace/run.h"

/* The last image of the run's first process: the one whose status the user saw. */
const struct image *ending_of_first_process(const struct run *run);

/* By exit or _exit, and so with a status. */
bool ending_has_status(const struct image *image);
/* For people: "exit(0)", "_exit(1), abrupt", "exec cc1", "abrupt". */
const char *ending_text(const struct image *image);
/* What two runs must agree on: "exit status 0", "exec cc1" and so on. */
const char *ending_outcome(const struct image *image);
/* For programs: "exit", "_exit", "exec", "exec-unfollowed", "abrupt". */
const char *ending_name(const struct image *image);

#endif
