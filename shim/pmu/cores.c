#include "shim/pmu/cores.h"

#include "shim/common/system.h"

#include <string.h>

enum {
    WORD_BITS = 64,
    MAX_CPUS = CPU_SET_WORDS * WORD_BITS,
    RANK_PERFORMANCE_CORE = MAX_CPUS + 2,
    RANK_ASKED_FOR = MAX_CPUS + 3,
};

static void add_cpu(struct cpu_set *set, uint64_t cpu)
{
    if (cpu < MAX_CPUS)
        set->words[cpu / WORD_BITS] |= UINT64_C(1) << cpu % WORD_BITS;
}

bool cpu_set_parse(struct span list, struct cpu_set *set)
{
    *set = (struct cpu_set){0};
    for (struct span item; span_next_item(&list, ",\n", &item);) {
        struct number_range range;
        if (!span_to_range(item, 10, &range))
            return false;
        for (uint64_t cpu = range.first; cpu <= range.last && cpu < MAX_CPUS; cpu++)
            add_cpu(set, cpu);
    }
    return true;
}

bool cpu_set_of_thread(int32_t thread_id, struct cpu_set *set)
{
    *set = (struct cpu_set){0};
    return SYSTEM_CALL(SYS_sched_getaffinity, thread_id, sizeof *set, set) > 0;
}

bool cpu_set_apply(int32_t thread_id, const struct cpu_set *set)
{
    return SYSTEM_CALL(SYS_sched_setaffinity, thread_id, sizeof *set, set) == 0;
}

void cpu_set_share_with_caller(int32_t thread_id)
{
    uint32_t cpu = 0;
    SYSTEM_CALL(SYS_getcpu, &cpu);
    struct cpu_set only = {0};
    add_cpu(&only, cpu);
    /* Unconfined, the caller could sleep during the move and wake on another CPU. */
    cpu_set_apply(0, &only);
    cpu_set_apply(thread_id, &only);
}

/* Drops the CPUs that are not allowed, and ranks the rest; 0 if none is left. Intel names its fast
 * cores and numbers its slowest last, while Arm systems number their fastest last. */
static uint32_t restrict_and_rank(struct core_type *core, const struct cpu_set *allowed,
                                  uint32_t asked_for)
{
    uint32_t highest = 0;
    for (uint32_t word = 0; word < CPU_SET_WORDS; word++) {
        core->cpus.words[word] &= allowed->words[word];
        if (core->cpus.words[word] != 0)
            highest = (word + 1) * WORD_BITS - (uint32_t)__builtin_clzll(core->cpus.words[word]);
    }
    if (highest == 0)
        return 0;
    if (core->device.type == asked_for)
        return RANK_ASKED_FOR;
    if (strcmp(core->device.name, "cpu_core") == 0)
        return RANK_PERFORMANCE_CORE;
    return strcmp(core->device.name, "cpu_lowpower") == 0 ? 1 : 1 + highest;
}

void cores_choose(uint32_t perf_type, struct core_type *chosen)
{
    *chosen = (struct core_type){0};
    struct pmu_device devices[PMU_MAX_CORE_TYPES];
    const size_t count = pmu_find_cores(NULL, devices);
    struct cpu_set allowed;
    if (count < 2 || !cpu_set_of_thread(0, &allowed))
        return;
    uint32_t best_rank = 0;
    for (size_t index = 0; index < count; index++) {
        char list[PMU_FILE_SIZE];
        struct core_type core = {.mixed = true, .device = devices[index]};
        if (!cpu_set_parse(pmu_read(&core.device, ".", span_of("cpus"), list), &core.cpus))
            continue;
        const uint32_t rank = restrict_and_rank(&core, &allowed, perf_type);
        if (rank > best_rank) {
            best_rank = rank;
            *chosen = core;
        }
    }
}

void cores_direct(const struct core_type *core, struct perf_code *code)
{
    if (!core->mixed)
        return;
    if (code->type == PERF_TYPE_RAW)
        code->type = core->device.type;
    else if (perf_is_generic(code->type) && code->config >> PERF_CORE_TYPE_SHIFT == 0)
        code->config |= (uint64_t)core->device.type << PERF_CORE_TYPE_SHIFT;
}

uint32_t cores_raw_type(const struct perf_code *code)
{
    if (!perf_is_generic(code->type))
        return code->type;
    const uint32_t named = (uint32_t)(code->config >> PERF_CORE_TYPE_SHIFT);
    return named != 0 ? named : PERF_TYPE_RAW;
}
