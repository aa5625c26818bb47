/* Warnings, which go both to stderr and into the trace. */
#ifndef SHIM_TRACE_WARNING_H
#define SHIM_TRACE_WARNING_H

#include "shim/base/message.h"

/* Takes definitions_lock. */
void trace_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
