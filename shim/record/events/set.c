#include "shim/record/events/set.h"

#include "shim/common/system.h"

struct chooser {
    struct event_set *set;
    struct event_context context;
    struct core_type core;
    struct text *message;
    bool fell_back;
};

uint32_t event_set_column_count(const struct event_set *set)
{
    return set->member_count + (topdown_uses_metrics(set->topdown_method)
                                    ? topdown_event_count(set->topdown_method) + 1
                                    : 0);
}

const char *event_set_column_name(const struct event_set *set, uint32_t column)
{
    if (column < set->member_count)
        return set->members[column].name;
    return column + 1 < event_set_column_count(set)
               ? topdown_metrics_events[column - set->member_count].name
               : "topdown-uncertainty";
}

/* A thread that moves to another type of core in the middle of a read could name a register that
 * is not there, and fault. So hybrid CPUs are read through the kernel. */
static bool may_use_registers(const struct chooser *chooser)
{
    return !chooser->core.mixed;
}

/* Resource usage is preferred to user mode alone, since it includes the kernel's share. */
static bool settle(struct chooser *chooser, const struct event_spec *event,
                   struct event_member *member, struct text *reason)
{
    if (event_is_futile(event, reason))
        return false;
    const enum event_trial trial = event_try(*event, &chooser->core, &member->code, reason);
    if (trial != EVENT_OPENS && event_from_usage(event, &(struct rusage){0}, &(uint64_t){0})) {
        member->code = event_to_code(event);
        member->access = EVENT_BY_USAGE;
        return true;
    }
    member->access = event->flags & EVENT_ON_CORE && may_use_registers(chooser)
                         ? EVENT_BY_REGISTER
                         : EVENT_BY_DESCRIPTOR;
    chooser->fell_back |= trial == EVENT_OPENS_IN_USER_MODE;
    return trial != EVENT_REFUSED;
}

static bool refuse(const struct chooser *chooser, const char *name, const char *reason)
{
    text_format(chooser->message, "DETSHIM_EVENTS: cannot count %s: %s", name, reason);
    return false;
}

static bool add_member(struct chooser *chooser, const struct event_spec *event)
{
    char buffer[EVENT_REASON_SIZE];
    struct text reason = text_in(buffer, sizeof buffer);
    struct event_member *const member = &chooser->set->members[chooser->set->member_count++];
    struct text name = text_in(member->name, sizeof member->name);
    text_append(&name, event->name);
    return settle(chooser, event, member, &reason) || refuse(chooser, event->name, reason.data);
}

/* A pinned event that finds no counter opens all the same, but cannot be read. */
static bool fit_together(const struct event_member members[TOPDOWN_LEVEL_1_EVENTS])
{
    struct perf_descriptor descriptors[TOPDOWN_LEVEL_1_EVENTS];
    bool fit = true;
    for (uint32_t index = 0; index < TOPDOWN_LEVEL_1_EVENTS; index++)
        fit &= perf_descriptor_open(&descriptors[index], &members[index].code) == 0 &&
               perf_descriptor_read(&descriptors[index], &(struct perf_reading){0});
    for (uint32_t index = 0; index < TOPDOWN_LEVEL_1_EVENTS; index++)
        perf_descriptor_close(&descriptors[index]);
    return fit;
}

static bool add_topdown(struct chooser *chooser)
{
    char buffer[EVENT_REASON_SIZE];
    struct text reason = text_in(buffer, sizeof buffer);
    struct cpu_identity cpu;
    struct topdown_plan plan;
    cpu_identify(&cpu);
    if (!topdown_choose(&chooser->context, &cpu, &plan, &reason))
        return refuse(chooser, "topdown", reason.data);
    chooser->set->topdown_method = plan.method;
    if (topdown_uses_metrics(plan.method))
        return topdown_group_choose(&plan, may_use_registers(chooser), &chooser->set->topdown_group,
                                    &reason) ||
               refuse(chooser, "topdown", reason.data);
    for (uint32_t index = 0; index < plan.event_count; index++)
        if (!add_member(chooser, &plan.events[index]))
            return false;
    return fit_together(&chooser->set->members[chooser->set->named_count]) ||
           refuse(chooser, "topdown", TOPDOWN_DOES_NOT_FIT);
}

/* The whole list is parsed before any event is tried, so a misspelling is reported on any CPU. */
static bool parse(struct chooser *chooser, const char *setting,
                  struct event_spec events[EVENT_SET_MAX_NAMED], bool *wants_topdown)
{
    char buffer[EVENT_REASON_SIZE];
    struct text problem = text_in(buffer, sizeof buffer);
    struct event_list list = {.context = &chooser->context, .rest = span_of(setting)};
    uint32_t *const count = &chooser->set->named_count;
    for (struct span item; !problem.length && event_list_next(&list, &item, &problem);) {
        if (span_equals_ignoring_case(item, "topdown"))
            *wants_topdown = true;
        else if (*count == EVENT_SET_MAX_NAMED)
            text_format(&problem, "at most %d events can be named", EVENT_SET_MAX_NAMED);
        else if (!span_equals_ignoring_case(item, "none"))
            *count += event_list_encode(&list, item, &events[*count], &problem);
    }
    if (problem.length)
        text_format(chooser->message, "DETSHIM_EVENTS: %s", problem.data);
    return !problem.length;
}

bool event_set_choose(const char *setting, event_finder *libpfm, struct event_set *set,
                      struct text *message)
{
    *set = (struct event_set){0};
    struct chooser chooser = {.set = set, .context.libpfm = libpfm, .message = message};
    struct event_spec events[EVENT_SET_MAX_NAMED] = {0};
    bool wants_topdown = false;
    if (!parse(&chooser, setting, events, &wants_topdown))
        return false;
    if (set->named_count || wants_topdown)
        cores_choose(0, &chooser.core);
    for (uint32_t index = 0; index < set->named_count; index++)
        if (!add_member(&chooser, &events[index]))
            return false;
    if (wants_topdown && !add_topdown(&chooser))
        return false;
    if (chooser.fell_back)
        text_append(message,
                    "DETSHIM_EVENTS: only user mode is counted; add ':u' to each event, or "
                    "run `sudo sysctl kernel.perf_event_paranoid=1`");
    return true;
}
