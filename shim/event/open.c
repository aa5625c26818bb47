/* Between an event and perf_event_open. */
#include "shim/event/event.h"

#include "shim/common/system.h"
#include "shim/event/generic.h"
#include "shim/event/layout.h"

#include <errno.h>

/* Such an event always counts 0 in user mode. */
static bool event_needs_kernel(const struct event_spec *event)
{
    const uint64_t config = event->config[0];
    return event->type == PERF_TYPE_TRACEPOINT ||
           (event->type == PERF_TYPE_SOFTWARE &&
            (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
             config == EVENT_CGROUP_SWITCHES));
}

bool event_is_futile(const struct event_spec *event, struct text *message)
{
    if (event->type == PERF_TYPE_SOFTWARE && event_needs_kernel(event) &&
        event->flags & PERF_EXCLUDE_KERNEL)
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

bool event_fall_back_to_user_mode(struct event_spec *event, int64_t error)
{
    if ((error != -EACCES && error != -EPERM) ||
        event->flags & (EVENT_LEVELS_GIVEN | PERF_EXCLUDE_KERNEL) || event_needs_kernel(event))
        return false;
    event->flags |= PERF_USER_ONLY;
    return true;
}

static void explain_denial(const struct event_spec *event, struct text *message)
{
    const int64_t needed = event->flags & PERF_EXCLUDE_KERNEL ? 2 : 1;
    int64_t level = 0;
    if (perf_read_setting("/proc/sys/kernel/perf_event_paranoid", &level) && level > needed)
        text_format(message, "not permitted; run `sudo sysctl kernel.perf_event_paranoid=%ld`",
                    needed);
    else
        text_append(message, "not permitted; a container may need --cap-add PERFMON");
}

void event_explain_refusal(const struct event_spec *event, int64_t error, struct text *message)
{
    struct pmu_device cores[PMU_MAX_CORE_TYPES];
    if (event->flags & EVENT_ON_CORE && !pmu_find_cores(NULL, cores))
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

enum event_trial event_try(struct event_spec event, const struct core_type *core,
                           struct perf_code *code, struct text *reason)
{
    if (event.config[2]) {
        text_append(reason, "it needs config2; count it with `detshim stat`");
        return EVENT_REFUSED;
    }
    for (enum event_trial result = EVENT_OPENS;; result = EVENT_OPENS_IN_USER_MODE) {
        *code = event_to_code(&event);
        cores_direct(core, code);
        const int32_t error = perf_try(code);
        if (!error)
            return result;
        if (!event_fall_back_to_user_mode(&event, error)) {
            event_explain_refusal(&event, error, reason);
            return EVENT_REFUSED;
        }
    }
}
