/* The list of what a CPU offers. */
#ifndef TOOLS_PERF_EVENTS_CATALOGUE_H
#define TOOLS_PERF_EVENTS_CATALOGUE_H

#include "tools/perf/events/describe.h"

/* For this machine: its counters, and the kernel's events, each tried. Then libpfm4's names for
 * the target's model. `pattern` is a glob that names must match, or NULL. Text leaves
 * libpfm4's many names out unless there is a pattern. */
void catalogue_print(const struct event_target *target, const char *pattern, bool json);

#endif
