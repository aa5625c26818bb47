/* Callgrind's format, for callgrind_annotate and KCachegrind. */
#ifndef TOOLS_EXPORT_CALLGRIND_PROFILE_H
#define TOOLS_EXPORT_CALLGRIND_PROFILE_H

#include "tools/analysis/totals.h"
#include "tools/base/ids.h"

#include <stdio.h>

/* The whole file for a run with a profile. */
void callgrind_print_profile(FILE *stream, const struct totals *totals);

/* Up to "summary:", which the caller ends. The events are the first so many weights. */
void callgrind_print_heading(FILE *stream, const struct totals *totals, size_t event_count);
/* "cfi=(7) name" the first time, and "cfi=(7)" after. The name must stay at its address. */
void callgrind_print_name(FILE *stream, const char *prefix, const char *key, struct ids *ids,
                          const char *name);

#endif
