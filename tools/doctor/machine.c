#include "tools/doctor/machine.h"

#include "include/detshim_trace.h"
#include "shim/common/system.h"
#include "tools/base/memory.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/utsname.h>

/* Takes over the value. */
static struct finding *add(struct machine *machine, const char *key, const char *label, char *value)
{
    struct finding *const finding = &machine->findings[machine->count++];
    *finding = (struct finding){.key = key, .label = label};
    finding->value = value;
    return finding;
}

static void examine_software(struct machine *machine)
{
    struct utsname system = {0};
    uname(&system);
    add(machine, "version", "detshim", xstrdup(DETSHIM_VERSION));
    add(machine, "system", "System",
        string_format("%s %s %s, glibc %s", system.sysname, system.release, system.machine,
                      gnu_get_libc_version()));
}

static void examine_cpu(const struct core_type *core, struct machine *machine)
{
    char buffer[128];
    struct text description = text_in(buffer, sizeof buffer);
    cpu_describe(&description);
    add(machine, "cpu", "CPU", xstrdup(buffer));
    if (core->mixed)
        add(machine, "core_type", "Core type",
            string_format("%s, to which counted programs are confined", core->device.name));
}

static const char *hypervisor_name(const struct cpu_identity *cpu)
{
    static const char *const names[][2] = {
        {"KVMKVMKVM", "KVM"},    {"Microsoft Hv", "Hyper-V"}, {"VMwareVMware", "VMware"},
        {"XenVMMXenVMM", "Xen"}, {"TCGTCGTCGTCG", "QEMU"},    {"", "unnamed"},
    };
    if (!cpu->in_guest)
        return CPU_IS_X86 ? "none" : "unknown";
    for (size_t row = 0; row < ARRAY_LENGTH(names); row++)
        if (strcmp(cpu->hypervisor, names[row][0]) == 0)
            return names[row][1];
    return cpu->hypervisor;
}

static void examine_counters(const struct hardware_settings *settings,
                             const struct assessment *instructions, struct machine *machine)
{
    static const char *const spec_lock_map[] = {
        [SPEC_LOCK_MAP_UNKNOWN] = "unknown",
        [SPEC_LOCK_MAP_OFF] = "off",
        [SPEC_LOCK_MAP_ON] = "on",
    };
    struct cpu_identity cpu;
    cpu_identify(&cpu);
    add(machine, "hypervisor", "Hypervisor", xstrdup(hypervisor_name(&cpu)));
    if (!CPU_IS_X86)
        return;
    add(machine, "cpuid_counters", "Counters in CPUID",
        string_format("%u general, %u fixed", cpu.general_counters, cpu.fixed_counters));

    const struct interrupt_event event =
        assess_interrupt_event(&cpu, &instructions->core, settings);
    add(machine, "interrupt_event", "Interrupt event",
        event.evidence == EVIDENCE_NO_EVENT
            ? string_format("none (%s)", event.core)
            : string_format("r%04x (%s, %s)", event.config, event.core,
                            settings->interrupt_config ? "set by " INTERRUPT_EVENT_VARIABLE
                                                       : evidence_name(event.evidence)));
    if (!event.zen)
        return;
    struct finding *const finding = add(machine, "spec_lock_map", "SpecLockMap",
                                        xstrdup(spec_lock_map[instructions->spec_lock_map]));
    if (instructions->spec_lock_map == SPEC_LOCK_MAP_ON)
        finding->advice = xstrdup(
            "instructions:soft is exact regardless. To turn it off until the next boot or suspend, "
            "set bit 54 of MSR 0xc0011020 on every CPU of the host, with msr-tools: `sudo modprobe "
            "msr && sudo wrmsr -a 0xc0011020 $(($(sudo rdmsr -c 0xc0011020) | 1 << 54))`");
}

static char *setting_text(bool present, int64_t value)
{
    return present ? string_format("%" PRId64, value) : xstrdup("absent");
}

static void examine_permissions(const struct assessment *instructions, struct machine *machine)
{
    int64_t value = 0;
    bool present = perf_read_setting("/proc/sys/kernel/perf_event_paranoid", &value);
    add(machine, "perf_event_paranoid", "perf_event_paranoid", setting_text(present, value));
    present = perf_read_setting(PERF_DEVICES "/cpu/rdpmc", &value) ||
              perf_read_setting(PERF_DEVICES "/cpu_core/rdpmc", &value) ||
              perf_read_setting("/proc/sys/kernel/perf_user_access", &value);
    struct finding *const access =
        add(machine, "user_access", CPU_IS_X86 ? "rdpmc switch" : "perf_user_access",
            setting_text(present, value));
    if (instructions->choice.by_descriptor) {
        char buffer[COUNTER_REMARK_SIZE];
        struct text advice = text_in(buffer, sizeof buffer);
        text_append(&advice, "each read of instructions:u takes two system calls, as ");
        hardware_explain(-ENOTTY, &advice);
        access->advice = xstrdup(buffer);
    }

    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    add(machine, "locked_memory", "Locked memory",
        locked.rlim_cur == RLIM_INFINITY
            ? xstrdup("unlimited")
            : string_format("%" PRIu64 " KiB", locked.rlim_cur / 1024));
}

static bool can_switch_aslr_off(void)
{
    const int32_t current = personality(UINT32_MAX);
    if (current < 0 || personality((uint32_t)current | ADDR_NO_RANDOMIZE) < 0)
        return false;
    personality((uint32_t)current);
    return true;
}

static void examine_aslr(struct machine *machine)
{
    int64_t level = 1;
    perf_read_setting("/proc/sys/kernel/randomize_va_space", &level);
    if (level == 0)
        add(machine, "aslr", "ASLR", xstrdup("off"));
    else if (can_switch_aslr_off())
        add(machine, "aslr", "ASLR", xstrdup("on; detshim can switch it off"));
    else
        add(machine, "aslr", "ASLR", xstrdup("on; detshim may not switch it off"))->advice =
            xstrdup("counts that depend on addresses will vary; in Docker, run with "
                    "`--security-opt seccomp=unconfined`, or on the host run `sudo sysctl "
                    "kernel.randomize_va_space=0`");
}

void machine_examine(const struct hardware_settings *settings,
                     const struct assessment *instructions, struct machine *machine)
{
    *machine = (struct machine){0};
    examine_software(machine);
    examine_cpu(&instructions->core, machine);
    examine_counters(settings, instructions, machine);
    add(machine, "serializer", "Serializer", xstrdup(serializer_name(settings->serializer)));
    examine_permissions(instructions, machine);
    examine_aslr(machine);
}

void machine_free(struct machine *machine)
{
    for (size_t at = 0; at < machine->count; at++) {
        free(machine->findings[at].value);
        free(machine->findings[at].advice);
    }
}
