/* Warnings, which go both to stderr and into the trace. */
#ifndef SHIM_TRACE_WARNING_H
#define SHIM_TRACE_WARNING_H

#include "shim/base/message.h"

/* The trace gets every warning, and stderr the first of each kind in the whole run. The format is
 * the kind, unless it starts with a conversion. Takes definitions_lock. */
void trace_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
