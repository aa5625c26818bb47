#include "shim/common/benchmark_plan.h"

#include <string.h>

static void spell_text(const char *line, struct text *text)
{
    text_format(text, "%s\n", line ? line : "");
}

/* A line for each member. The name comes last, since it may hold any character. */
void benchmark_plan_spell(const struct benchmark_plan *plan, struct text *text)
{
    text_format(text, "%016lx\n%016lx\n%016lx\n%016lx\n%016lx\n%016lx\n", plan->run_id,
                plan->ordinal, plan->warm_passes, plan->measured_passes, plan->iterations,
                plan->ends_process);
    spell_text(plan->harness, text);
    spell_text(plan->command, text);
    spell_text(plan->caveat, text);
    for (size_t role = 0; role < BENCHMARK_ROLES; role++)
        spell_text(plan->functions[role], text);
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
    const char **const texts[] = {&plan->harness, &plan->command, &plan->caveat};
    const size_t text_count = sizeof texts / sizeof *texts;
    for (size_t i = 0; i < text_count + BENCHMARK_ROLES; i++) {
        if (!take_line(&spelling, &line))
            return false;
        *(i < text_count ? texts[i] : &plan->functions[i - text_count]) =
            line.length ? keep(line.data, line.length) : NULL;
    }
    plan->name = spelling;
    return plan->run_id != 0 && plan->harness;
}
