/* Events that come at a steady rate: generic ones for `stat`, those of TopDown on Zen 4, and
 * undocumented ones for a scan to find. */
#include "tests/pmu/model.h"

#include <stddef.h>

enum {
    MISS = PERF_COUNT_HW_CACHE_RESULT_MISS << 16,
    MASKED_SELECTOR = 0xe1,   /* bits 2 and 4 of its mask are two events */
    UNMASKED_SELECTOR = 0xe4, /* it ignores its mask */
};

static const struct {
    uint32_t type;
    uint64_t config;
    uint64_t per_thousand_instructions;
} rates[] = {
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 200},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 10},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 750},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1D, 400},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1D | MISS, 50},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_DTLB | MISS, 20},
    {PERF_TYPE_RAW, 0x0076, 1000},
    {PERF_TYPE_RAW, 0x1000001a0, 600},
    {PERF_TYPE_RAW, 0x100001ea0, 1800},
    {PERF_TYPE_RAW, 0x07aa, 3000},
    {PERF_TYPE_RAW, 0x00c1, 2400},
};

static bool has_selector(const struct perf_event_attr *attributes, uint8_t selector)
{
    return is_raw_event(attributes) && (uint8_t)attributes->config == selector;
}

static uint64_t rate_of(const struct perf_event_attr *attributes)
{
    const uint64_t mask = attributes->config >> 8;
    if (has_selector(attributes, MASKED_SELECTOR))
        return (mask & 0x04 ? 10U : 0) + (mask & 0x10 ? 500U : 0);
    if (has_selector(attributes, UNMASKED_SELECTOR))
        return 2000;
    const uint64_t config =
        is_raw_event(attributes) ? attributes->config : (uint32_t)attributes->config;
    for (size_t row = 0; row < sizeof rates / sizeof rates[0]; row++)
        if (attributes->type == rates[row].type && config == rates[row].config)
            return rates[row].per_thousand_instructions;
    return 0;
}

static bool claims(const struct perf_event_attr *attributes)
{
    return rate_of(attributes) != 0;
}

static uint64_t count(const struct model_event *event)
{
    return event->activity.instructions * rate_of(&event->attributes) / 1000;
}

static const struct event_source steady = {claims, count, ANY_REGISTER, NULL};
REGISTER_SOURCE(steady)
