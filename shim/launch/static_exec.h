/* Following the exec of a static or musl program: libdetshim.so is executed in its place. */
#ifndef SHIM_LAUNCH_STATIC_EXEC_H
#define SHIM_LAUNCH_STATIC_EXEC_H

#include "shim/core/thread.h"

enum exec_lookup { EXEC_BY_PATH, EXEC_BY_SEARCH };

/* Returns the path to execute. `environment` is what children.h has returned for this exec, and may
 * get one more entry. `folder` is as for execveat. */
const char *static_exec_choose(struct thread *thread, int32_t folder, const char *path,
                               enum exec_lookup lookup, char *const *environment);

#endif
