/* Machines with more than one type of core. An event counts on one type alone, so a thread that is
 * to be counted must stay there. */
#ifndef SHIM_PMU_CORES_H
#define SHIM_PMU_CORES_H

#include "shim/pmu/devices.h"

enum { CPU_SET_WORDS = 64 };

struct cpu_set {
    uint64_t words[CPU_SET_WORDS];
};

/* Parses a list such as "0-3,8". */
bool cpu_set_parse(struct span list, struct cpu_set *set);
/* Thread 0 is the caller. */
bool cpu_set_of_thread(int32_t thread_id, struct cpu_set *set);
bool cpu_set_apply(int32_t thread_id, const struct cpu_set *set);
/* Confines a thread, and the caller, to the CPU that the caller is running on. */
void cpu_set_share_with_caller(int32_t thread_id);

struct core_type {
    bool mixed; /* if not, the other fields are zero */
    struct pmu_device device;
    struct cpu_set cpus; /* those that the caller may use */
};

/* The fastest type among the CPUs that the caller may use. If `perf_type` is that of a type of core
 * and the caller may use it, that one instead. */
void cores_choose(uint32_t perf_type, struct core_type *chosen);

/* Points a generic or raw event at a type of core. Others are left as they are. */
void cores_direct(const struct core_type *core, struct perf_code *code);

/* The type for raw events on the same cores as `code`. */
uint32_t cores_raw_type(const struct perf_code *code);

#endif
