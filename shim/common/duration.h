/* Durations, in nanoseconds. */
#ifndef SHIM_COMMON_DURATION_H
#define SHIM_COMMON_DURATION_H

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

#endif
