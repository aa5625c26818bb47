#include "shim/record/inputs/watch.h"

#include "shim/base/auxiliary.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/divert/divert.h"
#include "shim/record/inputs/inputs.h"
#include "shim/syscalls/rules.h"

/* A rule's `form`. The first three are also in the vDSO. */
enum reading {
    CLOCK_GETTIME,
    GETTIMEOFDAY,
    TIME,
    TIMES,
    GETRUSAGE,
    GETPID,
    GETPPID,
    GETTID,
    AFFINITY,
    CPU_FOLDER,
    CPU_INFO,
    FIRST_KERNEL_FILE,
};

static struct input inputs[] = {
    [CLOCK_GETTIME] = {"clock_gettime()", DEFUSE_CLOCK, .differs_every_run = true},
    [GETTIMEOFDAY] = {"gettimeofday()", DEFUSE_CLOCK, .differs_every_run = true},
    [TIME] = {"time()", DEFUSE_CLOCK, .differs_every_run = true},
    [TIMES] = {"times()", DEFUSE_CLOCK, .differs_every_run = true},
    [GETRUSAGE] = {"getrusage()", DEFUSE_CLOCK, .differs_every_run = true},
    [GETPID] = {"getpid()", DEFUSE_PID, .differs_every_run = true},
    [GETPPID] = {"getppid()", DEFUSE_PID, .differs_every_run = true},
    [GETTID] = {"gettid()", DEFUSE_PID, .differs_every_run = true},
    [AFFINITY] = {"sched_getaffinity()", .defusal = DEFUSE_CPU},
    [CPU_FOLDER] = {"/sys/devices/system/cpu", .defusal = DEFUSE_CPU},
    [CPU_INFO] = {"/proc/cpuinfo", .defusal = DEFUSE_CPU},
    [FIRST_KERNEL_FILE] = {"/proc/meminfo", DEFUSE_CPU, .differs_every_run = true},
    {"/sys/devices/system/node/*/meminfo", DEFUSE_CPU, .differs_every_run = true},
    {"/sys/fs/cgroup*/memory.stat", DEFUSE_CPU, .differs_every_run = true},
    {"/proc/loadavg", .differs_every_run = true},
    {"/proc/*stat", .differs_every_run = true},
    {"/proc/*/statm", .differs_every_run = true},
    {"/proc/*/status", .differs_every_run = true},
    {"/proc/*/smaps*", .differs_every_run = true},
};

/* The vDSO leaves some clocks to the kernel, and those readings have been noted already. */
static void note_call(struct thread *thread, struct syscall_request *request)
{
    if (!address_is_in_vdso(request->place.address))
        input_note(thread, &inputs[request->rule->form], &request->place);
}

static void note_file(struct thread *thread, struct syscall_request *request)
{
    const char *const path = (const char *)request->arguments[request->rule->index];
    if ((int32_t)request->result < 0 ||
        !(string_after(path, "/proc/") || string_after(path, "/sys/")))
        return;
    for (size_t file = CPU_FOLDER; file < ARRAY_LENGTH(inputs); file++)
        if (file < FIRST_KERNEL_FILE ? string_after(path, inputs[file].function) != NULL
                                     : span_glob_matches(span_of(inputs[file].function), path))
            input_note(thread, &inputs[file], &request->place);
}

static const struct syscall_rule rules[] = {
    {SYS_clock_gettime, .before = note_call, .form = CLOCK_GETTIME},
    {SYS_gettimeofday, .before = note_call, .form = GETTIMEOFDAY},
    {OLDER_SYSTEM_CALL(SYS_time), .before = note_call, .form = TIME},
    {SYS_times, "times", note_call, .form = TIMES},
    {SYS_getrusage, "getrusage", note_call, .form = GETRUSAGE},
    {SYS_getpid, "getpid", note_call, .form = GETPID},
    {SYS_getppid, "getppid", note_call, .form = GETPPID},
    {SYS_gettid, "gettid", note_call, .form = GETTID},
    {SYS_sched_getaffinity, "sched_getaffinity", note_call, .form = AFFINITY},
    {SYS_openat, .after = note_file, .index = 1},
    {NO_SYSTEM_CALL, "__open64_nocancel", .after = note_file},
    {0},
};

static void enter_vdso(struct thread *thread, struct call *call)
{
    const struct stack_place place = call_place(call);
    input_note(thread, &inputs[call->hook->rule->form], &place);
}

/* HOOK_COUNTED runs instructions that a hardware counter would see and could not take off. Where
 * the vDSO cannot be changed there is only less evidence, which is worth no warning. */
void inputs_watch(void)
{
    static const char *const symbols[] = {IN_VDSO("clock_gettime"), IN_VDSO("gettimeofday"),
                                          IN_VDSO("time")};
    static struct hook hooks[ARRAY_LENGTH(symbols)];
    syscall_rules_add(rules);
    for (enum reading reading = CLOCK_GETTIME; reading <= TIME; reading++) {
        const struct function function = function_in_vdso(symbols[reading]);
        hooks[reading] = (struct hook){.symbol = symbols[reading],
                                       .calls = &inputs[reading].calls,
                                       .rule = &rules[reading],
                                       .enter = enter_vdso};
        if (function.address)
            divert_function(&function, &hooks[reading],
                            process.counter->needs_calibration ? HOOK_BEFORE : HOOK_COUNTED);
    }
}
