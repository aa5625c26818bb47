/* Keeping the shim's memory out of mlockall. The kernel would count all of it against the program's
 * limit, even what is only reserved, and it is larger than the usual limit. */
#ifndef SHIM_SANDBOX_MEMORY_LOCKS_H
#define SHIM_SANDBOX_MEMORY_LOCKS_H

#include "shim/core/lifecycle.h"

void memory_locks_start(void);

extern const struct lifecycle memory_locks_lifecycle;

#endif
