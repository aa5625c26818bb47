/* Marked functions under the translator, which stops where one starts and where its caller goes on.
 * So the program's stack stays as it is, which stack walkers such as Go's depend on. */
#ifndef SHIM_BACKEND_SOFT_MARKS_H
#define SHIM_BACKEND_SOFT_MARKS_H

#include "shim/core/thread.h"

/* See struct backend. */
bool marks_add(uintptr_t address, enum mark_kind kind, struct name *name);

/* For the addresses of a module that is being unloaded. */
void marks_remove(uintptr_t start, size_t size);

/* Before the translator starts. */
void marks_start(void);

#endif
