#include "shim/pmu/cpu.h"

#include <cpuid.h>
#include <string.h>

#define LEAF_VENDOR 0x0U
#define LEAF_SIGNATURE 0x1U
#define LEAF_FEATURES 0x7U
#define LEAF_INTEL_COUNTERS 0xaU
#define LEAF_HYPERVISOR 0x40000000U
#define LEAF_EXTENDED 0x80000000U
#define LEAF_EXTENDED_FEATURES 0x80000001U
#define LEAF_NAME 0x80000002U
#define LEAF_AMD_COUNTERS 0x80000022U

enum {
    NAME_LEAVES = 3,
    GUEST_BIT = 31,
    SERIALIZE_BIT = 14,
    AMD_SIX_COUNTERS_BIT = 23,
    AMD_BASIC_COUNTERS = 4,
    AMD_EXTENDED_COUNTERS = 6,
};

struct leaf {
    uint32_t eax, ebx, ecx, edx;
};

static struct leaf query(uint32_t number)
{
    struct leaf leaf;
    __cpuid_count(number, 0, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
    return leaf;
}

static uint32_t bits(uint32_t value, uint32_t lowest, uint32_t count)
{
    return value >> lowest & ((1U << count) - 1);
}

static void store_name(char *name, size_t capacity, const void *letters, size_t size)
{
    const char *const end = memchr(letters, '\0', size);
    const struct span whole = {letters, end ? (size_t)(end - (const char *)letters) : size};
    struct text text = text_in(name, capacity);
    text_append_span(&text, span_trim(whole));
}

static void identify_vendor(struct cpu_identity *cpu, struct leaf leaf)
{
    const uint32_t letters[] = {leaf.ebx, leaf.edx, leaf.ecx};
    store_name(cpu->vendor_name, sizeof cpu->vendor_name, letters, sizeof letters);
    if (strcmp(cpu->vendor_name, "GenuineIntel") == 0)
        cpu->vendor = CPU_INTEL;
    else if (strcmp(cpu->vendor_name, "AuthenticAMD") == 0 ||
             strcmp(cpu->vendor_name, "HygonGenuine") == 0)
        cpu->vendor = CPU_AMD;
}

static void identify_model(struct cpu_identity *cpu, uint32_t signature)
{
    const uint32_t family = bits(signature, 8, 4);
    cpu->family = family == 0xf ? family + bits(signature, 20, 8) : family;
    cpu->model = bits(signature, 4, 4);
    if (cpu->family >= 6)
        cpu->model |= bits(signature, 16, 4) << 4;
}

static void identify_hypervisor(struct cpu_identity *cpu)
{
    const struct leaf leaf = query(LEAF_HYPERVISOR);
    const uint32_t letters[] = {leaf.ebx, leaf.ecx, leaf.edx};
    store_name(cpu->hypervisor, sizeof cpu->hypervisor, letters, sizeof letters);
}

static void identify_name(struct cpu_identity *cpu)
{
    struct leaf letters[NAME_LEAVES];
    for (uint32_t part = 0; part < NAME_LEAVES; part++)
        letters[part] = query(LEAF_NAME + part);
    store_name(cpu->name, sizeof cpu->name, letters, sizeof letters);
}

static void count_intel_counters(struct cpu_identity *cpu)
{
    const struct leaf leaf = query(LEAF_INTEL_COUNTERS);
    cpu->general_counters = bits(leaf.eax, 8, 8);
    /* A number of contiguous fixed counters, and a mask that may name more. */
    for (uint32_t fixed = leaf.ecx | ((1U << bits(leaf.edx, 0, 5)) - 1); fixed != 0; fixed >>= 1)
        cpu->fixed_counters += fixed & 1;
}

/* The four basic counters have no feature bit, so in a guest nothing says that they exist. */
static void count_amd_counters(struct cpu_identity *cpu, uint32_t last_leaf)
{
    const struct leaf leaf =
        last_leaf >= LEAF_AMD_COUNTERS ? query(LEAF_AMD_COUNTERS) : (struct leaf){0};
    if (bits(leaf.eax, 0, 1))
        cpu->general_counters = bits(leaf.ebx, 0, 4);
    else if (bits(query(LEAF_EXTENDED_FEATURES).ecx, AMD_SIX_COUNTERS_BIT, 1))
        cpu->general_counters = AMD_EXTENDED_COUNTERS;
    else if (!cpu->in_guest)
        cpu->general_counters = AMD_BASIC_COUNTERS;
}

struct last_leaves {
    uint32_t basic;
    uint32_t extended;
};

/* Only what a description needs: every process asks, and in a guest each leaf costs an exit. */
static struct last_leaves identify_product(struct cpu_identity *cpu)
{
    *cpu = (struct cpu_identity){0};
    const struct leaf vendor = query(LEAF_VENDOR);
    const struct leaf signature = query(LEAF_SIGNATURE);
    const struct last_leaves last = {vendor.eax, query(LEAF_EXTENDED).eax};
    identify_vendor(cpu, vendor);
    identify_model(cpu, signature.eax);
    cpu->in_guest = bits(signature.ecx, GUEST_BIT, 1);
    if (last.extended >= LEAF_NAME + NAME_LEAVES - 1)
        identify_name(cpu);
    return last;
}

void cpu_identify(struct cpu_identity *cpu)
{
    const struct last_leaves last = identify_product(cpu);
    if (cpu->in_guest)
        identify_hypervisor(cpu);
    cpu->has_serialize =
        last.basic >= LEAF_FEATURES && bits(query(LEAF_FEATURES).edx, SERIALIZE_BIT, 1);
    if (cpu->vendor == CPU_AMD)
        count_amd_counters(cpu, last.extended);
    else if (last.basic >= LEAF_INTEL_COUNTERS)
        count_intel_counters(cpu);
}

void cpu_describe(struct text *description)
{
    struct cpu_identity cpu;
    identify_product(&cpu);
    text_format(description, "%s family 0x%x model 0x%x", cpu.vendor_name, cpu.family, cpu.model);
    if (cpu.name[0])
        text_format(description, " (%s)", cpu.name);
}
