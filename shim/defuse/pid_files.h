/* Defused ids under /proc: in paths, in the lists of processes and threads, in the links `self` and
 * `thread-self`, and in the files `stat`, `status` and `children`. */
#ifndef SHIM_DEFUSE_PID_FILES_H
#define SHIM_DEFUSE_PID_FILES_H

#include <stdbool.h>

/* Without `in_results`, only paths are changed. */
void pid_files_start(bool in_results);

#endif
