#include "shim/pmu/cores.h"

#include "shim/common/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

enum {
    WORD_BITS = 64,
    MAX_CPUS = CPU_SET_WORDS * WORD_BITS,
    GENERIC_TYPE_SHIFT = 32, /* where a generic event's config names the type of core */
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
    for (struct span range; span_next_item(&list, ",\n", &range);) {
        struct span bound;
        uint64_t first = 0;
        if (!span_next_item(&range, "-", &bound) || !span_to_number(bound, &first))
            return false;
        uint64_t last = first;
        if (span_next_item(&range, "-", &bound) && !span_to_number(bound, &last))
            return false;
        for (uint64_t cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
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
    /* The caller sleeps while the other thread moves, and would wake on the CPU that it has left.
     */
    cpu_set_apply(0, &only);
    cpu_set_apply(thread_id, &only);
}

/* Only the devices that count on cores have a `cpus` file. */
static bool read_core_type(const char *name, struct core_type *core)
{
    char path[sizeof PERF_DEVICES + CORE_NAME_SIZE + sizeof "/cpus"];
    char list[512];
    struct text text = text_in(path, sizeof path);
    text_format(&text, PERF_DEVICES "/%s/cpus", name);
    if (text.overflowed || system_read_file(path, list, sizeof list) <= 0 ||
        !cpu_set_parse(span_of(list), &core->cpus))
        return false;

    int64_t type = 0;
    text = text_in(path, sizeof path);
    text_format(&text, PERF_DEVICES "/%s/type", name);
    if (!perf_read_setting(path, &type))
        return false;
    core->perf_type = (uint32_t)type;
    text = text_in(core->name, sizeof core->name);
    text_append(&text, name);
    return true;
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
    if (core->perf_type == asked_for)
        return RANK_ASKED_FOR;
    if (strcmp(core->name, "cpu_core") == 0)
        return RANK_PERFORMANCE_CORE;
    return strcmp(core->name, "cpu_lowpower") == 0 ? 1 : 1 + highest;
}

void cores_choose(uint32_t perf_type, struct core_type *chosen)
{
    *chosen = (struct core_type){0};
    struct cpu_set allowed;
    if (!cpu_set_of_thread(0, &allowed))
        return;
    const int64_t folder =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, PERF_DEVICES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;

    uint32_t types = 0;
    uint32_t best_rank = 0;
    _Alignas(struct dirent64) char entries[1024] = {0};
    for (int64_t size; (size = SYSTEM_CALL(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (int64_t at = 0; at < size;) {
            const struct dirent64 *const entry = (const void *)(entries + at);
            at += entry->d_reclen;
            struct core_type core = {.mixed = true};
            if (!read_core_type(entry->d_name, &core))
                continue;
            types++;
            const uint32_t rank = restrict_and_rank(&core, &allowed, perf_type);
            if (rank > best_rank) {
                best_rank = rank;
                *chosen = core;
            }
        }
    }
    SYSTEM_CALL(SYS_close, folder);
    if (types < 2)
        *chosen = (struct core_type){0};
}

static bool is_generic(const struct perf_code *code)
{
    return code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE;
}

void cores_direct(const struct core_type *core, struct perf_code *code)
{
    if (!core->mixed)
        return;
    if (code->type == PERF_TYPE_RAW)
        code->type = core->perf_type;
    else if (is_generic(code) && code->config >> GENERIC_TYPE_SHIFT == 0)
        code->config |= (uint64_t)core->perf_type << GENERIC_TYPE_SHIFT;
}

uint32_t cores_raw_type(const struct perf_code *code)
{
    if (!is_generic(code))
        return code->type;
    const uint32_t named = (uint32_t)(code->config >> GENERIC_TYPE_SHIFT);
    return named != 0 ? named : PERF_TYPE_RAW;
}
