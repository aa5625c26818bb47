/* The soft back end, which is the translator's client; see shim/core/backend.h. */
#ifndef SHIM_BACKEND_SOFT_SOFT_H
#define SHIM_BACKEND_SOFT_SOFT_H

#include "shim/core/backend.h"

extern const struct backend soft_backend;

/* Returns NULL, or why the translator cannot run. */
const char *soft_prepare(void);

#endif
