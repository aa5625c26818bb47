/* Intel's slots counter and metrics register. Every instruction takes 100 slots, and those of an
 * instruction with a lock prefix fall into other categories than those of the rest. */
#include "tests/pmu/model.h"

enum {
    SLOTS_CONFIG = 0x0400,
    FIRST_METRIC_CONFIG = 0x8000,
    SLOTS_REGISTER = FIXED_REGISTER + 3,
    METRICS_REGISTER = 0x20000000,
    SLOTS_EACH = 100,
    CATEGORIES = 8,
};

/* Retiring, bad speculation, frontend and backend; then heavy operations, branch mispredicts, fetch
 * latency and memory bound, which are parts of those four. */
static const uint64_t plain_slots[CATEGORIES] = {60, 4, 20, 16, 10, 3, 15, 6};
static const uint64_t locked_slots[CATEGORIES] = {10, 0, 0, 90, 10, 0, 0, 80};

static uint64_t slots_in(uint64_t category, uint64_t instructions, uint64_t locked)
{
    return (instructions - locked) * plain_slots[category] + locked * locked_slots[category];
}

static bool claims_slots(const struct perf_event_attr *attributes)
{
    return is_raw_event(attributes) && attributes->config == SLOTS_CONFIG;
}

static uint64_t count_slots(const struct model_event *event)
{
    return SLOTS_EACH * event->activity.instructions;
}

/* The kernel zeroes both registers whenever it loads them, but a leader that was opened alone keeps
 * the start value of an ordinary counter until its first reset. */
static uint64_t slots_register(const struct model_event *event)
{
    return (event->was_reset ? 0 : UINT64_C(1) << (options.width - 1)) +
           SLOTS_EACH * (event->activity.instructions - event->at_load.instructions);
}

static uint64_t category_of(const struct perf_event_attr *attributes)
{
    return (attributes->config - FIRST_METRIC_CONFIG) >> 8;
}

static bool claims_metric(const struct perf_event_attr *attributes)
{
    return is_raw_event(attributes) && category_of(attributes) < CATEGORIES &&
           (attributes->config & 0xff) == 0;
}

static uint64_t count_metric(const struct model_event *event)
{
    return slots_in(category_of(&event->attributes), event->activity.instructions,
                    event->activity.locked);
}

static uint64_t metrics_register(const struct model_event *event)
{
    const struct model_event *const leader = event->leader;
    const uint64_t instructions = leader->activity.instructions - leader->at_load.instructions;
    const uint64_t locked = leader->activity.locked - leader->at_load.locked;
    const uint64_t slots = slots_register(leader);
    uint64_t bytes = 0;
    for (uint64_t category = 0; slots != 0 && category < CATEGORIES; category++)
        bytes |= (255 * slots_in(category, instructions, locked) + slots / 2) / slots
                 << 8 * category;
    return bytes;
}

static const struct event_source slots = {claims_slots, count_slots, SLOTS_REGISTER,
                                          slots_register};
static const struct event_source metric = {claims_metric, count_metric, METRICS_REGISTER,
                                           metrics_register};
REGISTER_SOURCE(slots)
REGISTER_SOURCE(metric)
