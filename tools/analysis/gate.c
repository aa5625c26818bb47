#include "tools/analysis/gate.h"

#include <ctype.h>

enum { MOST_DIGITS = 18, MOST_DECIMALS = 15 };

/* Digits may be grouped as the reports group them, but "0,1%" is no way to write 0.1%. */
static bool is_group_separator(const char *text, const char *at)
{
    return *at == ',' && at > text && *text != '0' && strspn(at + 1, "0123456789") == 3;
}

/* In whole numbers, so that a change right at the limit is judged without rounding. */
static bool parse_amount(const char *text, struct limit *limit)
{
    uint32_t digits = 0;
    uint32_t decimals = 0;
    bool after_point = false;
    const char *at = text;
    for (limit->divisor = 100; *at && *at != '%'; at++) {
        if (isdigit((uint8_t)*at) && ++digits <= MOST_DIGITS && decimals < MOST_DECIMALS) {
            limit->amount = 10 * limit->amount + (uint64_t)(*at - '0');
            limit->divisor *= after_point ? 10 : 1;
            decimals += after_point;
        } else if (*at == '.' && !after_point) {
            after_point = true;
        } else if (after_point || !is_group_separator(text, at)) {
            return false;
        }
    }
    if (*at == '\0')
        limit->divisor = 0;
    return digits > 0 && (*at == '\0' ? !after_point : at[1] == '\0');
}

bool gate_add_limit(struct gate *gate, const char *text)
{
    const char *const equals = strrchr(text, '=');
    struct limit limit = {.text = equals ? equals + 1 : text};
    if (equals == text || !parse_amount(limit.text, &limit))
        return false;
    limit.name = equals ? xstrndup(text, (size_t)(equals - text)) : NULL;
    APPEND(gate->limits, gate->limit_count, limit);
    return true;
}

static bool names_row(const struct limit *limit, const struct diff *diff,
                      const struct change *change)
{
    return limit->name && (change == &diff->total ? strcmp(limit->name, change->name) == 0
                                                  : pattern_matches(limit->name, change->name));
}

static bool exceeds(const struct change *change, const struct limit *limit)
{
    const uint64_t base = change_value(change, SIDE_BASE, MEASURE_COUNT);
    const uint64_t growth = change_value(change, SIDE_NEW, MEASURE_COUNT) - base;
    if (change->status != CHANGE_GREW)
        return false;
    return limit->divisor ? (__uint128_t)growth * limit->divisor > (__uint128_t)base * limit->amount
                          : growth > limit->amount;
}

static void judge_row(struct gate *gate, const struct diff *diff, const struct change *change)
{
    const struct limit *named = NULL;
    const struct limit *broken = NULL;
    for (const struct limit *limit = gate->limits; limit < gate->limits + gate->limit_count;
         limit++) {
        if (names_row(limit, diff, change))
            named = limit;
        if (!limit->name && exceeds(change, limit))
            broken = limit;
    }
    if (named)
        broken = exceeds(change, named) ? named : NULL;
    if (broken)
        APPEND(gate->breaches, gate->breach_count, (struct breach){change, broken});
}

/* A limit that applies to nothing would let every change pass. */
static bool applies_to_something(const struct limit *limit, const struct diff *diff)
{
    for (size_t index = 0; index < diff->regions.count; index++) {
        const struct change *const region = &diff->regions.items[index];
        if (region->status != CHANGE_ADDED && region->status != CHANGE_REMOVED &&
            names_row(limit, diff, region))
            return true;
    }
    return !limit->name || names_row(limit, diff, &diff->total);
}

static const char *find_refusal(const struct gate *gate, const struct diff *diff)
{
    const struct run *const run = diff->sides[SIDE_BASE].runs[0];
    if (diff->unfit_for_gate)
        return diff->unfit_for_gate;
    if (!diff->sides[SIDE_BASE].matched || !diff->sides[SIDE_NEW].matched)
        return "the filter takes nothing from one side";
    if (diff->sides[SIDE_BASE].total.max == 0 && diff->sides[SIDE_NEW].total.max == 0)
        return "nothing was counted on either side";
    for (size_t index = 0; index < gate->limit_count; index++)
        if (!applies_to_something(&gate->limits[index], diff))
            return catalog_format(run->catalog, "no region named `%s` is on both sides",
                                  gate->limits[index].name);
    return NULL;
}

void gate_judge(struct gate *gate, const struct diff *diff)
{
    gate->refusal = find_refusal(gate, diff);
    if (gate->refusal) {
        gate->verdict = VERDICT_REFUSED;
        return;
    }
    judge_row(gate, diff, &diff->total);
    for (size_t index = 0; index < diff->regions.count; index++)
        judge_row(gate, diff, &diff->regions.items[index]);
    gate->verdict = gate->breach_count > 0 ? VERDICT_FAILED : VERDICT_PASSED;
}

void gate_free(struct gate *gate)
{
    for (size_t index = 0; index < gate->limit_count; index++)
        free(gate->limits[index].name);
    free(gate->limits);
    free(gate->breaches);
}
