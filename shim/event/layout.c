#include "shim/event/layout.h"

#include "shim/common/system.h"
#include "shim/pmu/cpu.h"

#define TERM(name, bits, meaning)                                                                  \
    {                                                                                              \
        name, bits, meaning, EVENT_FIELD_TERM, 0                                                   \
    }

static const struct event_field intel_fields[] = {
    TERM("event", "config:0-7", "event select"),
    TERM("umask", "config:8-15", "unit mask"),
    {"usr", "config:16", "count in user mode", EVENT_FIELD_UNLESS_FLAG, PERF_EXCLUDE_USER},
    {"os", "config:17", "count in the kernel", EVENT_FIELD_UNLESS_FLAG, PERF_EXCLUDE_KERNEL},
    TERM("edge", "config:18", "count how often the condition starts"),
    TERM("pc", "config:19", "pin control"),
    {"int", "config:20", "interrupt on overflow", EVENT_FIELD_UNLESS_FLAG, 0},
    TERM("any", "config:21", "both threads of the core; before Ice Lake"),
    {"en", "config:22", "enable", EVENT_FIELD_UNLESS_FLAG, 0},
    TERM("inv", "config:23", "count cycles below cmask instead"),
    TERM("cmask", "config:24-31", "count cycles with at least this many"),
    TERM("in_tx", "config:32", "only in transactions"),
    TERM("in_tx_cp", "config:33", "not in aborted transactions"),
    TERM("eq", "config:36", "count cycles with exactly cmask"),
    TERM("umask2", "config:40-47", "second unit mask"),
    TERM("offcore_rsp", "config1:0-63", "off-core request and response filter"),
    TERM("ldlat", "config1:0-15", "least load latency"),
    TERM("frontend", "config1:0-23", "front-end filter"),
};

static const struct event_field amd_fields[] = {
    TERM("event", "config:0-7,32-35", "event select"),
    TERM("umask", "config:8-15", "unit mask"),
    {"usr", "config:16", "count in user mode", EVENT_FIELD_UNLESS_FLAG, PERF_EXCLUDE_USER},
    {"os", "config:17", "count in the kernel", EVENT_FIELD_UNLESS_FLAG, PERF_EXCLUDE_KERNEL},
    TERM("edge", "config:18", "count how often the condition starts"),
    {"int", "config:20", "interrupt on overflow", EVENT_FIELD_UNLESS_FLAG, 0},
    {"en", "config:22", "enable", EVENT_FIELD_UNLESS_FLAG, 0},
    TERM("inv", "config:23", "count cycles below cmask instead"),
    TERM("cmask", "config:24-31", "count cycles with at least this many"),
    {"guest", "config:40", "only in guests", EVENT_FIELD_WITH_FLAG, PERF_EXCLUDE_HOST},
    {"host", "config:41", "only in the host", EVENT_FIELD_WITH_FLAG, PERF_EXCLUDE_GUEST},
};

static const struct event_field arm_fields[] = {
    TERM("event", "config:0-15", "event number"),
    {"u", "config:30", "do not count at EL0", EVENT_FIELD_WITH_FLAG, PERF_EXCLUDE_USER},
    {"p", "config:31", "do not count at EL1", EVENT_FIELD_WITH_FLAG, PERF_EXCLUDE_KERNEL},
    TERM("long", "config1:0", "a 64-bit counter"),
    TERM("rdpmc", "config1:1", "readable from user mode"),
};

static const struct event_layout layouts[] = {
    [EVENT_VENDOR_INTEL] = {"intel", "IA32_PERFEVTSELx", intel_fields, ARRAY_LENGTH(intel_fields)},
    [EVENT_VENDOR_AMD] = {"amd", "PERF_CTLx (PERFEVTSEL)", amd_fields, ARRAY_LENGTH(amd_fields)},
    [EVENT_VENDOR_ARM] = {"arm", "PMEVTYPERx_EL0", arm_fields, ARRAY_LENGTH(arm_fields)},
};

enum event_vendor event_vendor_resolve(enum event_vendor vendor)
{
    if (vendor != EVENT_VENDOR_HOST)
        return vendor;
    if (!CPU_IS_X86)
        return EVENT_VENDOR_ARM;
    /* In a virtual machine, asking the CPU takes many microseconds. */
    static enum event_vendor host;
    if (host == EVENT_VENDOR_HOST) {
        struct cpu_identity cpu;
        cpu_identify(&cpu);
        host = cpu.vendor == CPU_AMD ? EVENT_VENDOR_AMD : EVENT_VENDOR_INTEL;
    }
    return host;
}

const struct event_layout *event_layout_of(enum event_vendor vendor)
{
    return &layouts[event_vendor_resolve(vendor)];
}

const struct event_field *event_layout_term(const struct event_layout *layout, struct span name)
{
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct event_field *const field = &layout->fields[i];
        if (field->source == EVENT_FIELD_TERM && span_equals_ignoring_case(name, field->name))
            return field;
    }
    return NULL;
}

uint32_t event_config_word(struct span name)
{
    static const char *const names[EVENT_CONFIG_WORDS] = {"config", "config1", "config2"};
    uint32_t word = 0;
    while (word < EVENT_CONFIG_WORDS && !span_equals_ignoring_case(name, names[word]))
        word++;
    return word;
}

struct event_bits event_bits_parse(struct span notation)
{
    struct span word = {0};
    span_next_item(&notation, ":", &word);
    struct event_bits bits = {.word = event_config_word(word)};
    bool valid = bits.word < EVENT_CONFIG_WORDS;
    for (struct span item; valid && span_next_item(&notation, ",", &item);) {
        struct number_range range;
        valid = span_to_range(item, 10, &range) && range.last < 64;
        bits.mask |= valid ? UINT64_MAX >> (63 - range.last) & UINT64_MAX << range.first : 0;
    }
    return valid ? bits : (struct event_bits){0};
}

bool event_bits_store(struct event_bits bits, uint64_t value, uint64_t *config)
{
    uint64_t word = config[bits.word] & ~bits.mask;
    for (uint64_t left = bits.mask; left; left &= left - 1, value >>= 1)
        word |= value & 1 ? left & -left : 0;
    if (value)
        return false;
    config[bits.word] = word;
    return true;
}

uint64_t event_bits_load(struct event_bits bits, const uint64_t *config)
{
    uint64_t value = 0;
    uint64_t place = 1;
    for (uint64_t left = bits.mask; left; left &= left - 1, place <<= 1)
        value |= config[bits.word] & left & -left ? place : 0;
    return value;
}
