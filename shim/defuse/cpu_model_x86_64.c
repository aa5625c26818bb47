#include "shim/defuse/cpu_model.h"

#include "shim/base/auxiliary.h"
#include "shim/common/system.h"

#include <cpuid.h>
#include <string.h>

enum answer_register { EAX, EBX, ECX, EDX };

enum {
    /* The host's xsave runs as it is, so the area has room for AVX-512 and protection keys. */
    XSAVE_AREA_SIZE = 2696,
    /* The kernel's frame is the host's too. This much holds one with AMX. */
    SIGNAL_STACK_SIZE = 12288,
    LINE_SIZE = 64,
};

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

#define EXTENDED(leaf) (0x80000000U + (leaf))

static const struct feature {
    const char *name; /* as in /proc/cpuinfo */
    uint32_t leaf;
    enum answer_register place;
    uint8_t bit;
    bool without_host; /* it is a mere hint, or the translator carries it out */
} features[] = {
    {"fpu", 1, EDX, 0, false},
    {"tsc", 1, EDX, 4, true},
    {"cx8", 1, EDX, 8, false},
    {"cmov", 1, EDX, 15, false},
    {"clflush", 1, EDX, 19, false},
    {"mmx", 1, EDX, 23, false},
    {"fxsr", 1, EDX, 24, false},
    {"sse", 1, EDX, 25, false},
    {"sse2", 1, EDX, 26, false},
    {"ht", 1, EDX, 28, true},
    {"syscall", EXTENDED(1), EDX, 11, true},
    {"nx", EXTENDED(1), EDX, 20, true},
    {"rdtscp", EXTENDED(1), EDX, 27, true},
    {"lm", EXTENDED(1), EDX, 29, true},
    {"constant_tsc", EXTENDED(7), EDX, 8, true},
    {"pni", 1, ECX, 0, false},
    {"pclmulqdq", 1, ECX, 1, false},
    {"ssse3", 1, ECX, 9, false},
    {"fma", 1, ECX, 12, false},
    {"cx16", 1, ECX, 13, false},
    {"sse4_1", 1, ECX, 19, false},
    {"sse4_2", 1, ECX, 20, false},
    {"movbe", 1, ECX, 22, false},
    {"popcnt", 1, ECX, 23, false},
    {"aes", 1, ECX, 25, false},
    {"xsave", 1, ECX, 26, false},
    {"osxsave", 1, ECX, 27, false},
    {"avx", 1, ECX, 28, false},
    {"f16c", 1, ECX, 29, false},
    {"lahf_lm", EXTENDED(1), ECX, 0, false},
    {"abm", EXTENDED(1), ECX, 5, false},
    {"bmi1", 7, EBX, 3, false},
    {"avx2", 7, EBX, 5, false},
    {"bmi2", 7, EBX, 8, false},
    {"erms", 7, EBX, 9, true},
};

/* A row of leaf 4. Type 1 is data, 2 code and 3 both. */
#define CACHE(type, level, sharers, kibibytes, ways)                                               \
    {                                                                                              \
        (type) | (level) << 5 | 1 << 8 | ((sharers)-1) << 14 | (CPU_MODEL_COUNT - 1) << 26,        \
            ((ways)-1) << 22 | (LINE_SIZE - 1), (kibibytes)*1024 / (ways) / LINE_SIZE - 1, 0       \
    }

/* Without the features and the name. What is not here is zero. */
static const struct answer {
    uint32_t leaf;
    uint32_t subleaf;
    uint32_t registers[4];
} answers[] = {
    {0, 0, {0xd, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx}},
    {1, 0, {0x306c3, CPU_MODEL_COUNT << 16 | LINE_SIZE / 8 << 8}}, /* family 6, model 60 */
    {2, 0, {0xff01}},                                              /* "see leaf 4" */
    {4, 0, CACHE(1, 1, 1, 32, 8)},
    {4, 1, CACHE(2, 1, 1, 32, 8)},
    {4, 2, CACHE(3, 2, 1, 256, 8)},
    {4, 3, CACHE(3, 3, CPU_MODEL_COUNT, 8192, 16)},
    {0xb, 0, {0, 1, 0x100}}, /* one thread to a core */
    {0xb, 1, {1, CPU_MODEL_COUNT, 0x201}},
    {0xd, 0, {CPU_MODEL_XCR0, XSAVE_AREA_SIZE, XSAVE_AREA_SIZE}},
    {0xd, 2, {256, 576}}, /* the size and place of AVX's state */
    {EXTENDED(0), 0, {EXTENDED(8)}},
    {EXTENDED(6), 0, {0, 0, 256 << 16 | 6 << 12 | LINE_SIZE}},
    {EXTENDED(8), 0, {48 << 8 | 39}}, /* bits of virtual and physical addresses */
};

void cpu_model_identify(uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
    static const char name[3][4 * sizeof(uint32_t)] = {"detshim x86-64-v", "3"};
    if (leaf != 4 && leaf != 7 && leaf != 0xb && leaf != 0xd)
        subleaf = 0;
    memset(registers, 0, sizeof answers->registers);
    for (const struct answer *answer = answers; answer < answers + ARRAY_LENGTH(answers); answer++)
        if (answer->leaf == leaf && answer->subleaf == subleaf)
            memcpy(registers, answer->registers, sizeof answer->registers);
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++)
        if (features[i].leaf == leaf && subleaf == 0)
            registers[features[i].place] |= 1U << features[i].bit;
    if (leaf - EXTENDED(2) < ARRAY_LENGTH(name))
        memcpy(registers, name[leaf - EXTENDED(2)], sizeof *name);
}

static bool host_has(const struct feature *feature)
{
    uint32_t registers[4] = {0};
    __get_cpuid_count(feature->leaf, 0, &registers[EAX], &registers[EBX], &registers[ECX],
                      &registers[EDX]);
    return registers[feature->place] >> feature->bit & 1;
}

bool cpu_model_fits_host(struct text *problem)
{
    const size_t start = problem->length;
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++)
        if (!features[i].without_host && !host_has(&features[i]))
            text_format(problem, "%s %s",
                        problem->length == start ? "this CPU is below the x86-64-v3 model: it lacks"
                                                 : ",",
                        features[i].name);
    if (problem->length > start)
        return false;
    uint32_t enabled = 0;
    __asm__("xgetbv" : "=a"(enabled) : "c"(0) : "rdx");
    if ((enabled & CPU_MODEL_XCR0) != CPU_MODEL_XCR0)
        text_append(problem, "the kernel has not enabled AVX, which the x86-64-v3 model has");
    return problem->length == start;
}

size_t cpu_model_add_auxiliary(Elf64_auxv_t *vector)
{
    const uint64_t needed = auxiliary_value(AT_MINSIGSTKSZ);
    uint32_t registers[4];
    cpu_model_identify(1, 0, registers);
    const Elf64_auxv_t entries[] = {
        {AT_MINSIGSTKSZ, {needed > SIGNAL_STACK_SIZE ? needed : SIGNAL_STACK_SIZE}},
        {AT_HWCAP, {registers[EDX]}},
        {AT_HWCAP2, {0}},
    };
    memcpy(vector, entries, sizeof entries);
    return ARRAY_LENGTH(entries);
}

/* There is no vDSO, whose code and symbols are the kernel's and which tells the real CPU's number.
 * Entries that only newer kernels give are left out. */
bool cpu_model_keeps_auxiliary(uint64_t type)
{
    return (type <= AT_RANDOM && type != AT_HWCAP) || type == AT_EXECFN;
}

void cpu_model_describe(struct text *text)
{
    for (uint32_t cpu = 0; cpu < CPU_MODEL_COUNT; cpu++) {
        text_format(text,
                    "processor\t: %u\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 60\n"
                    "model name\t: " CPU_MODEL_NAME "\nstepping\t: 3\ncpu MHz\t\t: 1000.000\n"
                    "cache size\t: 8192 KB\nphysical id\t: 0\nsiblings\t: %u\ncore id\t\t: %u\n"
                    "cpu cores\t: %u\napicid\t\t: %u\nflags\t\t:",
                    cpu, CPU_MODEL_COUNT, cpu, CPU_MODEL_COUNT, cpu);
        for (size_t i = 0; i < ARRAY_LENGTH(features); i++)
            text_format(text, " %s", features[i].name);
        text_format(text, "\nbogomips\t: 2000.00\nclflush size\t: %u\n\n", LINE_SIZE);
    }
}
