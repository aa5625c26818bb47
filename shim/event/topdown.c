#include "shim/event/topdown.h"

#include "shim/common/system.h"

#include <string.h>

enum { METRIC_WHOLE = 255 };

const struct topdown_event topdown_metrics_events[TOPDOWN_MAX_EVENTS] = {
    {"slots", 0x0400},
    {"topdown-retiring", 0x8000},
    {"topdown-bad-spec", 0x8100},
    {"topdown-fe-bound", 0x8200},
    {"topdown-be-bound", 0x8300},
    {"topdown-heavy-ops", 0x8400},
    {"topdown-br-mispredict", 0x8500},
    {"topdown-fetch-lat", 0x8600},
    {"topdown-mem-bound", 0x8700},
};

static const struct topdown_event intel_events[TOPDOWN_LEVEL_1_EVENTS] = {
    {"cpu_clk_unhalted.thread_p", 0x003c},    {"idq_uops_not_delivered.core", 0x019c},
    {"uops_retired.retire_slots", 0x02c2},    {"uops_issued.any", 0x010e},
    {"int_misc.recovery_cycles", 0x0100010d},
};
static const uint64_t recovery_before_skylake = 0x0100030d;

static const struct topdown_event zen_events[TOPDOWN_LEVEL_1_EVENTS] = {
    {"ls_not_halted_cyc", 0x0076},
    {"de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0},
    {"de_no_dispatch_per_slot.backend_stalls", 0x100001ea0},
    {"de_src_op_disp.all", 0x07aa},
    {"ex_ret_ops", 0x00c1},
};

/* Models of Intel's family 6. */
static const uint8_t sandy_bridge_to_broadwell[] = {0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f,
                                                    0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56};
static const uint8_t skylake_to_comet_lake[] = {0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6};

static bool is_intel_among(const struct cpu_identity *cpu, const uint8_t *models, size_t count)
{
    return cpu->vendor == CPU_INTEL && cpu->family == 6 && memchr(models, (int)cpu->model, count);
}

static bool is_before_skylake(const struct cpu_identity *cpu)
{
    return is_intel_among(cpu, sandy_bridge_to_broadwell, sizeof sandy_bridge_to_broadwell);
}

static bool defines(const struct pmu_device *device, enum topdown_metrics_event event)
{
    char buffer[PMU_FILE_SIZE];
    return pmu_read(device, "events", span_of(topdown_metrics_events[event].name), buffer).length;
}

static enum topdown_method method_for(const struct pmu_device *device,
                                      const struct cpu_identity *cpu)
{
    if (defines(device, TOPDOWN_SLOTS) && defines(device, TOPDOWN_RETIRING_SLOTS))
        return defines(device, TOPDOWN_HEAVY_OPERATION_SLOTS) ? TOPDOWN_METRICS_LEVEL_2
                                                              : TOPDOWN_METRICS;
    if (is_before_skylake(cpu) ||
        is_intel_among(cpu, skylake_to_comet_lake, sizeof skylake_to_comet_lake))
        return TOPDOWN_INTEL_GENERIC;
    if (cpu->vendor != CPU_AMD)
        return TOPDOWN_NONE;
    if (cpu->family == 0x19 &&
        ((cpu->model >= 0x10 && cpu->model <= 0x1f) || (cpu->model >= 0x60 && cpu->model <= 0xaf)))
        return TOPDOWN_ZEN_4;
    return cpu->family == 0x1a ? TOPDOWN_ZEN_5 : TOPDOWN_NONE;
}

static const struct topdown_event *events_of(enum topdown_method method)
{
    if (topdown_uses_metrics(method))
        return topdown_metrics_events;
    return method == TOPDOWN_INTEL_GENERIC ? intel_events : zen_events;
}

bool topdown_choose(const struct event_context *context, const struct cpu_identity *cpu,
                    struct topdown_plan *plan, struct text *message)
{
    struct pmu_device cores[PMU_MAX_CORE_TYPES];
    if (!event_find_cores(context, cores)) {
        text_append(message, "this machine has no hardware counters");
        return false;
    }
    const enum topdown_method method = method_for(&cores[0], cpu);
    if (method == TOPDOWN_NONE) {
        text_append(message, "it needs an Intel Core or Xeon from Sandy Bridge on, with the "
                             "`slots` event from Ice Lake on, or an AMD from Zen 4 on");
        return false;
    }
    *plan = (struct topdown_plan){.method = method, .event_count = topdown_event_count(method)};
    for (uint32_t i = 0; i < plan->event_count; i++) {
        struct event_spec *const event = &plan->events[i];
        struct text name = text_in(event->name, sizeof event->name);
        text_format(&name, "%s:u", events_of(method)[i].name);
        event->type = cores[0].type;
        event->config[0] = events_of(method)[i].config;
        event->flags = EVENT_USER_ONLY | EVENT_ON_CORE;
    }
    if (method == TOPDOWN_INTEL_GENERIC && is_before_skylake(cpu))
        plan->events[TOPDOWN_INTEL_RECOVERY_CYCLES].config[0] = recovery_before_skylake;
    return true;
}

uint32_t topdown_event_count(enum topdown_method method)
{
    if (method == TOPDOWN_NONE || method > TOPDOWN_ZEN_5)
        return 0;
    return method == TOPDOWN_METRICS_LEVEL_2 ? TOPDOWN_MAX_EVENTS : TOPDOWN_LEVEL_1_EVENTS;
}

bool topdown_uses_metrics(enum topdown_method method)
{
    return method == TOPDOWN_METRICS || method == TOPDOWN_METRICS_LEVEL_2;
}

/* In 255ths of a slot. The slots register has 48 bits, so this cannot overflow. */
static int64_t weighted_slots(struct topdown_sample sample, uint32_t byte)
{
    return (int64_t)((sample.metrics >> 8 * byte & 0xff) * sample.slots);
}

void topdown_slots_between(struct topdown_sample first, struct topdown_sample last,
                           int64_t slots[TOPDOWN_MAX_EVENTS])
{
    slots[TOPDOWN_SLOTS] = (int64_t)(last.slots - first.slots);
    for (uint32_t byte = 0; byte + 1 < TOPDOWN_MAX_EVENTS; byte++)
        slots[1 + byte] = (weighted_slots(last, byte) - weighted_slots(first, byte)) / METRIC_WHOLE;
}

uint64_t topdown_uncertainty(struct topdown_sample first, struct topdown_sample last)
{
    return (first.slots + last.slots + METRIC_WHOLE - 1) / METRIC_WHOLE;
}
