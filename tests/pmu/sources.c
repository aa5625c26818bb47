/* The events that the model knows from the start. */
#include "tests/pmu/model.h"

#include <err.h>
#include <string.h>

enum { MAX_SOURCES = 32, SPECULATED_LOCKS = 0x0825, INTERRUPTS_AND_EXCEPTIONS = 0x0420 };

static const struct event_source *sources[MAX_SOURCES];
static size_t source_count;

void source_register(const struct event_source *source)
{
    if (source_count == MAX_SOURCES)
        errx(MODEL_FAILURE, "too many event sources");
    sources[source_count++] = source;
}

/* The types above the fixed ones are those of a made-up machine's other cores. */
bool is_raw_event(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_RAW ||
           (options.devices && attributes->type >= PERF_TYPE_MAX);
}

static bool is_generic(const struct perf_event_attr *attributes, uint32_t id)
{
    return attributes->type == PERF_TYPE_HARDWARE && (uint32_t)attributes->config == id;
}

static bool is_zen_event(const struct perf_event_attr *attributes, uint64_t config)
{
    return is_raw_event(attributes) && attributes->config == config &&
           strcmp(options.vendor, "AuthenticAMD") == 0 && options.family >= 0x17;
}

static bool claims_instructions(const struct perf_event_attr *attributes)
{
    return is_generic(attributes, PERF_COUNT_HW_INSTRUCTIONS);
}

static uint64_t count_instructions(const struct model_event *event)
{
    return event->activity.instructions + event->activity.overcount;
}

static bool claims_cycles(const struct perf_event_attr *attributes)
{
    return is_generic(attributes, PERF_COUNT_HW_CPU_CYCLES);
}

static uint64_t count_cycles(const struct model_event *event)
{
    return 3 * event->activity.instructions;
}

static bool claims_interrupts(const struct perf_event_attr *attributes)
{
    return is_raw_event(attributes) && attributes->config == options.interrupt_config;
}

static uint64_t count_interrupts(const struct model_event *event)
{
    return options.dead_interrupts ? 0 : event->activity.interrupts;
}

static bool claims_exceptions(const struct perf_event_attr *attributes)
{
    return is_zen_event(attributes, INTERRUPTS_AND_EXCEPTIONS);
}

static uint64_t count_exceptions(const struct model_event *event)
{
    return event->activity.interrupts + event->activity.exceptions;
}

static bool claims_locks(const struct perf_event_attr *attributes)
{
    return is_zen_event(attributes, SPECULATED_LOCKS);
}

static uint64_t count_locks(const struct model_event *event)
{
    return event->activity.speculated_locks;
}

static uint64_t count_nothing(const struct model_event *event)
{
    (void)event;
    return 0;
}

const struct event_source *source_for(const struct perf_event_attr *attributes)
{
    static const struct event_source built_in[] = {
        {claims_instructions, count_instructions, ANY_REGISTER, NULL},
        {claims_cycles, count_cycles, ANY_REGISTER, NULL},
        {claims_interrupts, count_interrupts, ANY_REGISTER, NULL},
        {claims_exceptions, count_exceptions, ANY_REGISTER, NULL},
        {claims_locks, count_locks, ANY_REGISTER, NULL},
        {is_raw_event, count_nothing, ANY_REGISTER, NULL},
    };
    for (size_t at = 0; at < source_count; at++)
        if (sources[at]->claims(attributes))
            return sources[at];
    for (size_t at = 0; at < sizeof built_in / sizeof built_in[0]; at++)
        if (built_in[at].claims(attributes))
            return &built_in[at];
    return NULL;
}
