/* TopDown: which events a CPU needs for it, and the arithmetic of Intel's metrics register. */
#ifndef SHIM_EVENT_TOPDOWN_H
#define SHIM_EVENT_TOPDOWN_H

#include "shim/event/event.h"
#include "shim/pmu/cpu.h"

#define TOPDOWN_DOES_NOT_FIT "its events do not fit together: " PERF_COUNTERS_ARE_TAKEN

/* Traces store these numbers. Each method's events are in the order of the enum beside it. */
enum topdown_method {
    TOPDOWN_NONE = 0,
    TOPDOWN_METRICS = 1,         /* Ice Lake on; enum topdown_metrics_event, level 1 */
    TOPDOWN_METRICS_LEVEL_2 = 2, /* Sapphire Rapids on; all of enum topdown_metrics_event */
    TOPDOWN_INTEL_GENERIC = 3,   /* Sandy Bridge to Comet Lake; enum topdown_intel_event */
    TOPDOWN_ZEN_4 = 4,           /* enum topdown_zen_event */
    TOPDOWN_ZEN_5 = 5,
};

/* After the first, in the order of the register's bytes. */
enum topdown_metrics_event {
    TOPDOWN_SLOTS,
    TOPDOWN_RETIRING_SLOTS,
    TOPDOWN_BAD_SPECULATION_SLOTS,
    TOPDOWN_FRONTEND_SLOTS,
    TOPDOWN_BACKEND_SLOTS,
    TOPDOWN_HEAVY_OPERATION_SLOTS,
    TOPDOWN_MISPREDICT_SLOTS,
    TOPDOWN_FETCH_LATENCY_SLOTS,
    TOPDOWN_MEMORY_SLOTS,
    TOPDOWN_MAX_EVENTS,
};

/* Level 1 takes five events by every method. */
enum { TOPDOWN_LEVEL_1_EVENTS = 5 };

enum topdown_intel_event {
    TOPDOWN_INTEL_CYCLES,
    TOPDOWN_INTEL_UNDELIVERED,
    TOPDOWN_INTEL_RETIRED,
    TOPDOWN_INTEL_ISSUED,
    TOPDOWN_INTEL_RECOVERY_CYCLES,
};

enum topdown_zen_event {
    TOPDOWN_ZEN_CYCLES,
    TOPDOWN_ZEN_FRONTEND_SLOTS,
    TOPDOWN_ZEN_BACKEND_SLOTS,
    TOPDOWN_ZEN_DISPATCHED,
    TOPDOWN_ZEN_RETIRED,
};

struct topdown_event {
    const char *name;
    uint64_t config;
};

extern const struct topdown_event topdown_metrics_events[TOPDOWN_MAX_EVENTS];

/* The events are one group, in this order, and count user mode only. */
struct topdown_plan {
    uint32_t method; /* enum topdown_method */
    uint32_t event_count;
    struct event_spec events[TOPDOWN_MAX_EVENTS];
};

/* The two registers, as rdpmc gives them. Both count from the last reset. */
struct topdown_sample {
    uint64_t slots;
    uint64_t metrics; /* a byte for each category: its share of `slots`, in 255ths */
};

/* False, with the reason in `message`, if the CPU has no TopDown that we know. */
bool topdown_choose(const struct event_context *context, const struct cpu_identity *cpu,
                    struct topdown_plan *plan, struct text *message);

uint32_t topdown_event_count(enum topdown_method method);
bool topdown_uses_metrics(enum topdown_method method);

/* The slots between two samples, by enum topdown_metrics_event. Rounding in the register can make
 * one negative; it is left so, or sums would drift upwards. */
void topdown_slots_between(struct topdown_sample first, struct topdown_sample last,
                           int64_t slots[TOPDOWN_MAX_EVENTS]);

/* By how many slots that rounding can make any one category wrong. */
uint64_t topdown_uncertainty(struct topdown_sample first, struct topdown_sample last);

#endif
