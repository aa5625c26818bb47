#include "shim/common/benchmark_plan.h"

#include <string.h>

/* A line for each member. The name comes last, since it may hold any character. */
void benchmark_plan_spell(const struct benchmark_plan *plan, struct text *text)
{
    text_format(text, "%016lx\n%016lx\n%016lx\n%016lx\n%016lx\n%016lx\n%s\n", plan->run_id,
                plan->ordinal, plan->warm_passes, plan->measured_passes, plan->iterations,
                plan->ends_process, plan->harness);
    for (size_t role = 0; role < BENCHMARK_ROLES; role++)
        text_format(text, "%s\n", plan->functions[role] ? plan->functions[role] : "");
    text_append(text, plan->name);
}

static bool take_line(const char **rest, struct span *line)
{
    const char *const end = strchr(*rest, '\n');
    if (!end)
        return false;
    *line = (struct span){*rest, (size_t)(end - *rest)};
    *rest = end + 1;
    return true;
}

bool benchmark_plan_read(const char *spelling, char *(*keep)(const char *text, size_t length),
                         struct benchmark_plan *plan)
{
    uint64_t *const numbers[] = {&plan->run_id,          &plan->ordinal,    &plan->warm_passes,
                                 &plan->measured_passes, &plan->iterations, &plan->ends_process};
    struct span line;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (!take_line(&spelling, &line) || !span_to_number_in_base(line, 16, numbers[i]))
            return false;
    if (!take_line(&spelling, &line) || !(plan->harness = keep(line.data, line.length)))
        return false;
    for (size_t role = 0; role < BENCHMARK_ROLES; role++) {
        if (!take_line(&spelling, &line))
            return false;
        plan->functions[role] = line.length ? keep(line.data, line.length) : NULL;
    }
    plan->name = spelling;
    return plan->run_id != 0;
}
