/* Diverting a function by writing a jump over its start. */
#ifndef SHIM_BACKEND_NATIVE_PATCH_H
#define SHIM_BACKEND_NATIVE_PATCH_H

#include "shim/divert/divert.h"

/* See `divert` in struct backend. */
const char *patch_function(const struct function *function, struct hook *hook);

#endif
