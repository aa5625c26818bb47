#include "tools/perf/measure/plan.h"

#include "shim/common/system.h"
#include "tools/base/memory.h"

/* A set needs at most three general counters, so it fits any CPU beside the kernel's watchdog. */
static const char default_events[] =
    "{cycles,instructions,stalled-cycles-frontend,stalled-cycles-backend},"
    "{L1-dcache-loads,L1-dcache-load-misses,instructions},"
    "{dTLB-load-misses,iTLB-load-misses,instructions},"
    "{branches,branch-misses,instructions},"
    "task-clock,page-faults,context-switches";

struct planned_event *plan_add_event(struct count_plan *plan, const struct event_spec *event)
{
    APPEND(plan->events, plan->event_count,
           (struct planned_event){.event = *event, .group = ++plan->group_count});
    return &plan->events[plan->event_count - 1];
}

/* Names that only `stat` knows. Each borrows the encoding of an event that has the same unit. */
static bool add_own_event(struct count_plan *plan, struct span spelling, struct text *message)
{
    static const struct {
        const char *name;
        const char *like;
        enum timer timer;
    } own_events[] = {
        {"instructions:soft", "instructions:u", TIMER_NONE},
        {"duration_time", "cpu-clock", TIMER_ELAPSED},
        {"user_time", "cpu-clock", TIMER_USER},
        {"system_time", "cpu-clock", TIMER_SYSTEM},
    };
    for (size_t index = 0; index < ARRAY_LENGTH(own_events); index++) {
        struct event_spec event;
        if (!span_equals_ignoring_case(spelling, own_events[index].name) ||
            !event_parse(&(struct event_context){0}, span_of(own_events[index].like), &event,
                         message))
            continue;
        struct text name = text_in(event.name, sizeof event.name);
        text_append_span(&name, spelling);
        struct planned_event *const added = plan_add_event(plan, &event);
        added->timer = own_events[index].timer;
        added->wants_translator = added->timer == TIMER_NONE;
        return true;
    }
    return false;
}

bool plan_add_list(struct count_plan *plan, const struct event_context *context, const char *list,
                   struct text *message)
{
    struct event_list reader = {.context = context, .rest = span_of(list)};
    struct event_spec event;
    uint32_t previous_braces = 0;
    for (struct span item; event_list_next(&reader, &item, message);) {
        if (span_equals_ignoring_case(item, "topdown")) {
            plan->wants_topdown = true;
        } else if (add_own_event(plan, item, message)) {
            previous_braces = 0;
        } else if (event_list_encode(&reader, item, &event, message)) {
            struct planned_event *const added = plan_add_event(plan, &event);
            if (event.group && event.group == previous_braces)
                added->group = added[-1].group;
            previous_braces = event.group;
        } else {
            return false;
        }
    }
    if (plan->event_count > PLAN_MAX_EVENTS)
        text_format(message, "at most %d events can be counted in one run", PLAN_MAX_EVENTS);
    return !message->length;
}

void plan_add_defaults(struct count_plan *plan)
{
    char buffer[PLAN_REASON_SIZE];
    struct text message = text_in(buffer, sizeof buffer);
    const size_t first = plan->event_count;
    plan_add_list(plan, &(struct event_context){0}, default_events, &message);
    for (size_t index = first; index < plan->event_count; index++) {
        struct planned_event *const planned = &plan->events[index];
        planned->is_companion = planned->group != plan->events[first].group &&
                                planned->event.type == PERF_TYPE_HARDWARE &&
                                planned->event.config[0] == PERF_COUNT_HW_INSTRUCTIONS;
    }
}

void plan_add_topdown(struct count_plan *plan, const struct event_context *context,
                      const struct cpu_identity *cpu)
{
    struct topdown_plan topdown;
    struct text reason = text_in(plan->topdown_reason, sizeof plan->topdown_reason);
    plan->wants_topdown = true;
    if (!topdown_choose(context, cpu, &topdown, &reason))
        return;
    plan->topdown_method = topdown.method;
    plan->first_topdown_event = plan->event_count;
    const uint32_t group = ++plan->group_count;
    for (uint32_t index = 0; index < topdown.event_count; index++)
        plan_add_event(plan, &topdown.events[index])->group = group;
}

bool plan_is_topdown_event(const struct count_plan *plan, size_t index)
{
    return index >= plan->first_topdown_event &&
           index < plan->first_topdown_event + topdown_event_count(plan->topdown_method);
}

bool plan_is_in_series(const struct count_plan *plan, size_t index)
{
    return plan->events[index].source == SOURCE_PERF && !plan->events[index].is_companion;
}

void plan_free(struct count_plan *plan)
{
    free(plan->events);
}
