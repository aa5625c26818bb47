/* The run's folder. */
#ifndef SHIM_LAUNCH_FOLDER_H
#define SHIM_LAUNCH_FOLDER_H

#include "shim/common/text.h"

/* Appends the path, from the root and without a final slash. */
void folder_make_absolute(struct text *absolute, const char *path);

/* Creates it with its parents. If `folder` is empty, creates a new detshim.out/PROGRAM.NNNN and
 * names it there. Returns 0 or -errno. */
int64_t folder_create(struct text *folder, const char *program);

#endif
