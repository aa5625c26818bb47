/* Between an event and perf_event_open. */
#include "shim/event/event.h"

#include "shim/common/system.h"
#include "shim/event/devices.h"
#include "shim/event/generic.h"
#include "shim/event/layout.h"

#include <errno.h>

void event_to_attributes(const struct event_spec *event, struct perf_event_attr *attributes)
{
    *attributes = (struct perf_event_attr){
        .size = sizeof *attributes,
        .type = event->type,
        .config = event->config[0],
        .config1 = event->config[1],
        .config2 = event->config[2],
        .exclude_user = !!(event->flags & EVENT_EXCLUDE_USER),
        .exclude_kernel = !!(event->flags & EVENT_EXCLUDE_KERNEL),
        .exclude_hv = !!(event->flags & EVENT_EXCLUDE_HYPERVISOR),
        .exclude_host = !!(event->flags & EVENT_EXCLUDE_HOST),
        .exclude_guest = !!(event->flags & EVENT_EXCLUDE_GUEST),
        .exclude_idle = !!(event->flags & EVENT_EXCLUDE_IDLE),
    };
}

struct perf_code event_to_code(const struct event_spec *event)
{
    static const uint32_t exclusions[][2] = {
        {EVENT_EXCLUDE_USER, PERF_EXCLUDE_USER},
        {EVENT_EXCLUDE_KERNEL, PERF_EXCLUDE_KERNEL},
        {EVENT_EXCLUDE_HYPERVISOR, PERF_EXCLUDE_HYPERVISOR},
        {EVENT_EXCLUDE_HOST, PERF_EXCLUDE_HOST},
        {EVENT_EXCLUDE_GUEST, PERF_EXCLUDE_GUEST},
        {EVENT_EXCLUDE_IDLE, PERF_EXCLUDE_IDLE},
    };
    struct perf_code code = {
        .type = event->type, .config = event->config[0], .config1 = event->config[1]};
    for (size_t row = 0; row < ARRAY_LENGTH(exclusions); row++)
        if (event->flags & exclusions[row][0])
            code.exclusions |= exclusions[row][1];
    return code;
}

bool event_needs_kernel(const struct event_spec *event)
{
    const uint64_t config = event->config[0];
    return event->type == PERF_TYPE_TRACEPOINT ||
           (event->type == PERF_TYPE_SOFTWARE &&
            (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
             config == EVENT_CGROUP_SWITCHES));
}

bool event_is_time(const struct event_spec *event)
{
    return event->type == PERF_TYPE_SOFTWARE && (event->config[0] == PERF_COUNT_SW_CPU_CLOCK ||
                                                 event->config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_futile(const struct event_spec *event, struct text *message)
{
    if (event->type == PERF_TYPE_SOFTWARE && event_needs_kernel(event) &&
        event->flags & EVENT_EXCLUDE_KERNEL)
        text_append(message, "it happens only in the kernel; leave out the ':u'");
    else if (event->vendor && event->vendor != event_vendor_resolve(EVENT_VENDOR_HOST))
        text_format(message, "it is encoded for %s, and would count something else on this CPU",
                    event_layout_of(event->vendor)->vendor);
    else
        return false;
    return true;
}

bool event_from_usage(const struct event_spec *event, const struct rusage *usage, uint64_t *value)
{
    if (event->type != PERF_TYPE_SOFTWARE || event->flags & EVENT_LEVELS_GIVEN)
        return false;
    switch (event->config[0]) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        *value = event_nanoseconds(usage->ru_utime) + event_nanoseconds(usage->ru_stime);
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS:
        *value = (uint64_t)(usage->ru_minflt + usage->ru_majflt);
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        *value = (uint64_t)usage->ru_minflt;
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        *value = (uint64_t)usage->ru_majflt;
        return true;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        *value = (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw);
        return true;
    default:
        return false;
    }
}

bool event_retreat_to_user_mode(struct event_spec *event, int64_t error)
{
    if ((error != -EACCES && error != -EPERM) ||
        event->flags & (EVENT_LEVELS_GIVEN | EVENT_EXCLUDE_KERNEL) || event_needs_kernel(event))
        return false;
    event->flags |= EVENT_EXCLUDE_KERNEL | EVENT_EXCLUDE_HYPERVISOR;
    return true;
}

static void explain_denial(const struct event_spec *event, struct text *message)
{
    const uint64_t needed = event->flags & EVENT_EXCLUDE_KERNEL ? 2 : 1;
    char buffer[16] = "";
    uint64_t level = 0;
    system_read_file("/proc/sys/kernel/perf_event_paranoid", buffer, sizeof buffer);
    if (span_to_number(span_trim(span_of(buffer)), &level) && level > needed)
        text_format(message, "not permitted; run `sudo sysctl kernel.perf_event_paranoid=%lu`",
                    needed);
    else
        text_append(message, "not permitted; a container may need --cap-add PERFMON");
}

void event_explain_refusal(const struct event_spec *event, int64_t error, struct text *message)
{
    struct event_device cores[EVENT_MAX_CORE_DEVICES];
    if (event->flags & EVENT_ON_CORE && !event_devices_of_cores(&(struct event_context){0}, cores))
        text_append(message, "this machine has no hardware counters");
    else if (error == -EACCES || error == -EPERM)
        explain_denial(event, message);
    else if (error == -ENOENT || error == -EOPNOTSUPP || error == -ENODEV)
        text_append(message, "this CPU or kernel lacks the event");
    else if (error == -EINVAL)
        text_append(message, "the kernel cannot count it for one program, or with these modifiers");
    else if (error == -EMFILE)
        text_append(message, "too many open files; raise `ulimit -n`");
    else
        text_format(message, "perf_event_open: %s", system_error_text(error));
}
