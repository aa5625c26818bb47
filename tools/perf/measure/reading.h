#ifndef TOOLS_PERF_MEASURE_READING_H
#define TOOLS_PERF_MEASURE_READING_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

/* One event, summed over threads and processes. The times are nanoseconds of CPU time. */
struct reading {
    uint64_t count;
    uint64_t enabled;
    uint64_t running; /* how much of `enabled` it had a counter */
};

/* False if the program ran and the event never had a counter: nothing is known of it. */
static inline bool reading_is_known(struct reading reading)
{
    return reading.running || !reading.enabled;
}

static inline bool reading_is_scaled(struct reading reading)
{
    return reading.running && reading.running < reading.enabled;
}

/* The estimate for the whole time, rounded down. */
static inline uint64_t reading_scaled(struct reading reading)
{
    if (!reading_is_scaled(reading))
        return reading.count;
    const __uint128_t scaled = (__uint128_t)reading.count * reading.enabled / reading.running;
    return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

/* From 0 to 1. */
static inline double reading_share(struct reading reading)
{
    return reading.running < reading.enabled ? (double)reading.running / (double)reading.enabled
                                             : 1;
}

static inline struct reading reading_between(struct reading earlier, struct reading later)
{
    return (struct reading){later.count - MIN(earlier.count, later.count),
                            later.enabled - MIN(earlier.enabled, later.enabled),
                            later.running - MIN(earlier.running, later.running)};
}

#endif
