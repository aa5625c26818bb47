/* Saving the map in which a runtime names its generated code for perf. The next process with the
 * same id would replace it. */
#ifndef SHIM_LAUNCH_PERF_MAP_H
#define SHIM_LAUNCH_PERF_MAP_H

#include "shim/core/lifecycle.h"

extern const struct lifecycle perf_map_lifecycle;

#endif
