#include "tools/perf/measure/ratios.h"

#include "shim/common/system.h"
#include "shim/event/generic.h"

struct ratio_rule {
    const char *numerator; /* NULL for any */
    const char *denominator;
    double factor;
    const char *name;
    const char *label;
};

static const struct ratio_rule own_rules[] = {
    {"cycles", "instructions", 1, "cpi", " CPI"},
    {"stalled-cycles-frontend", "cycles", 100, "stall_percent", "% of cycles"},
    {"stalled-cycles-backend", "cycles", 100, "stall_percent", "% of cycles"},
    {"branch-misses", "branches", 100, "miss_percent", "% of branches"},
    {"cache-misses", "cache-references", 100, "miss_percent", "% of references"},
    {"L1-dcache-load-misses", "L1-dcache-loads", 100, "miss_percent", "% of loads"},
    {"L1-dcache-store-misses", "L1-dcache-stores", 100, "miss_percent", "% of stores"},
    {"L1-icache-load-misses", "L1-icache-loads", 100, "miss_percent", "% of loads"},
    {"LLC-load-misses", "LLC-loads", 100, "miss_percent", "% of loads"},
    {"LLC-store-misses", "LLC-stores", 100, "miss_percent", "% of stores"},
    {"dTLB-load-misses", "dTLB-loads", 100, "miss_percent", "% of loads"},
    {"dTLB-store-misses", "dTLB-stores", 100, "miss_percent", "% of stores"},
    {"iTLB-load-misses", "iTLB-loads", 100, "miss_percent", "% of loads"},
};

static const struct ratio_rule per_thousand_rule = {
    NULL, "instructions", 1000, "per_thousand_instructions", " per 1,000 instructions"};

static bool is_named(const struct event_spec *event, const char *name)
{
    struct text message = text_in((char[1]){0}, 1);
    struct event_spec named = {0};
    return event_find_generic(span_of(name), &named, &message) == EVENT_FOUND &&
           named.type == event->type && named.config[0] == event->config[0];
}

bool ratios_is_instructions(const struct event_spec *event)
{
    return is_named(event, "instructions");
}

static bool rule_applies(const struct ratio_rule *rule, const struct event_spec *numerator,
                         const struct event_spec *denominator)
{
    const uint32_t levels = PERF_EXCLUDE_USER | PERF_EXCLUDE_KERNEL;
    return !((numerator->flags ^ denominator->flags) & levels) &&
           (!rule->numerator || is_named(numerator, rule->numerator)) &&
           is_named(denominator, rule->denominator);
}

static const struct ratio_rule *own_rule_of(const struct event_spec *numerator)
{
    for (size_t index = 0; index < ARRAY_LENGTH(own_rules); index++)
        if (is_named(numerator, own_rules[index].numerator))
            return &own_rules[index];
    return NULL;
}

static bool may_regroup(const struct count_plan *plan, size_t index)
{
    const struct planned_event *const planned = &plan->events[index];
    return !planned->event.group && !(planned->event.flags & EVENT_PINNED) &&
           !planned->wants_translator && !plan_is_topdown_event(plan, index);
}

/* No event is both a numerator and a denominator except cycles, so groups stay small. */
void ratios_group(struct count_plan *plan)
{
    for (size_t above = 0; above < plan->event_count; above++) {
        const struct ratio_rule *const rule = own_rule_of(&plan->events[above].event);
        for (size_t below = 0; rule && below < plan->event_count; below++) {
            if (!may_regroup(plan, above) || !may_regroup(plan, below) ||
                !rule_applies(rule, &plan->events[above].event, &plan->events[below].event))
                continue;
            const uint32_t merged = plan->events[above].group;
            for (size_t index = 0; index < plan->event_count; index++)
                if (plan->events[index].group == merged)
                    plan->events[index].group = plan->events[below].group;
            break;
        }
    }
}

/* The translator's count is left out: the other events then include the translator's work. */
static bool is_usable(const struct planned_event *planned, struct reading reading)
{
    return planned->source == SOURCE_PERF && reading.running;
}

/* Prefers a denominator from the numerator's own group. Across groups only the estimates for the
 * whole run can be divided. */
static bool apply(const struct ratio_rule *rule, const struct count_plan *plan,
                  const struct reading *readings, size_t index, struct ratio *ratio)
{
    const struct planned_event *const numerator = &plan->events[index];
    if (!rule || !is_usable(numerator, readings[index]))
        return false;
    bool found = false;
    for (size_t below = 0; below < plan->event_count; below++) {
        const struct planned_event *const denominator = &plan->events[below];
        const bool same_group = denominator->opened_group == numerator->opened_group;
        if (!is_usable(denominator, readings[below]) || !readings[below].count ||
            (found && !same_group) || !rule_applies(rule, &numerator->event, &denominator->event))
            continue;
        *ratio = (struct ratio){
            .name = rule->name,
            .label = rule->label,
            .value = rule->factor * (double)reading_scaled(readings[index]) /
                     (double)reading_scaled(readings[below]),
            .together = same_group || (!reading_is_scaled(readings[index]) &&
                                       !reading_is_scaled(readings[below])),
        };
        found = true;
    }
    return found;
}

bool ratios_own(const struct count_plan *plan, const struct reading *readings, size_t index,
                struct ratio *ratio)
{
    return apply(own_rule_of(&plan->events[index].event), plan, readings, index, ratio);
}

bool ratios_per_thousand_instructions(const struct count_plan *plan, const struct reading *readings,
                                      size_t index, struct ratio *ratio)
{
    const struct event_spec *const event = &plan->events[index].event;
    return !event_is_time(event) && !ratios_is_instructions(event) && !is_named(event, "cycles") &&
           !plan_is_topdown_event(plan, index) &&
           apply(&per_thousand_rule, plan, readings, index, ratio);
}
