#include "shim/common/system.h"
#include "shim/pmu/cpu.h"
#include "shim/pmu/perf.h"

static const char *implementer_name(uint32_t implementer)
{
    static const struct {
        uint8_t implementer;
        const char *name;
    } names[] = {
        {0x41, "Arm"},       {0x42, "Broadcom"}, {0x43, "Cavium"},   {0x46, "Fujitsu"},
        {0x48, "HiSilicon"}, {0x4e, "NVIDIA"},   {0x51, "Qualcomm"}, {0x61, "Apple"},
        {0x6d, "Microsoft"}, {0xc0, "Ampere"},
    };
    for (size_t row = 0; row < ARRAY_LENGTH(names); row++)
        if (names[row].implementer == implementer)
            return names[row].name;
    return "arm64";
}

/* The first CPU's, so that the answer does not depend on where the caller happens to run. */
static uint64_t main_id_register(void)
{
    int64_t value = 0;
    perf_read_setting("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", &value);
    return (uint64_t)value;
}

void cpu_identify(struct cpu_identity *cpu)
{
    const uint64_t identity = main_id_register();
    *cpu = (struct cpu_identity){.family = identity >> 24 & 0xff, .model = identity >> 4 & 0xfff};
    struct text vendor = text_in(cpu->vendor_name, sizeof cpu->vendor_name);
    text_append(&vendor, implementer_name(cpu->family));
}

void cpu_describe(struct text *description)
{
    struct cpu_identity cpu;
    cpu_identify(&cpu);
    text_format(description, "%s implementer 0x%x part 0x%x", cpu.vendor_name, cpu.family,
                cpu.model);
}
