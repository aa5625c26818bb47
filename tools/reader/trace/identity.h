/* Readable ids for threads and process images, which repeat from run to run.
 *
 * The run's first thread is `main`. Anything else has its creator's id and one more step: a letter
 * for how it began, and its place among all that the creator started. So `t2.p1.x1` is the program
 * that was exec'd (x) by the first child process (p) of main's second creation, a thread (t). */
#ifndef TOOLS_READER_TRACE_IDENTITY_H
#define TOOLS_READER_TRACE_IDENTITY_H

#include "tools/reader/trace/run.h"

/* Gives every thread and image its id and position, and sorts them by position. */
void identity_assign(struct run *run);

/* "fork", "exec" and so on. */
const char *identity_origin_name(uint32_t origin);

#endif
