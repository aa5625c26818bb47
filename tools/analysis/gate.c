#include "tools/analysis/gate.h"

#include "tools/analysis/benchmarks.h"
#include "tools/analysis/lists.h"
#include "tools/analysis/overcount.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_DIGITS = 18, MOST_DECIMALS = 15 };

/* A count's digits may be grouped as the reports group them. In a percentage a comma may as well be
 * a decimal comma: "1,500%" could mean 1.5%. */
static bool is_group_separator(const char *text, const char *at)
{
    return *at == ',' && at > text && *text != '0' && !strchr(at, '%') &&
           strspn(at + 1, "0123456789") == 3;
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

/* From the weakest claim to a row. Only the limits with the strongest claim apply to it. */
enum claim { CLAIM_NONE, CLAIM_GENERAL, CLAIM_GLOB, CLAIM_NAME };

/* Inlining moves cost between functions, so general limits leave them alone. */
static enum claim claim_to_function(const struct limit *limit, const struct change *change)
{
    if (limit->subject != LIMIT_OF_FUNCTIONS)
        return CLAIM_NONE;
    if (strcmp(limit->name, change->name) == 0)
        return CLAIM_NAME;
    if (!function_matches(limit->name, change->code.function))
        return CLAIM_NONE;
    return strpbrk(limit->name, "*?[") ? CLAIM_GLOB : CLAIM_NAME;
}

static bool compares_suites(const struct diff *diff)
{
    return run_is_suite(diff->sides[SIDE_BASE].runs[0]) &&
           run_is_suite(diff->sides[SIDE_NEW].runs[0]);
}

/* A suite's total grows with every benchmark that is added, so general limits leave it alone. */
static enum claim claim_to(const struct limit *limit, const struct diff *diff,
                           const struct change *change)
{
    if (change->code.function)
        return claim_to_function(limit, change);
    if (diff_heap_figure(diff, change) < HEAP_FIGURES && limit->subject != LIMIT_OF_HEAP)
        return CLAIM_NONE;
    if (!limit->name)
        return change == &diff->total && compares_suites(diff) ? CLAIM_NONE : CLAIM_GENERAL;
    if (strcmp(limit->name, change->name) == 0)
        return CLAIM_NAME;
    return change != &diff->total && pattern_matches(limit->name, change->name) ? CLAIM_GLOB
                                                                                : CLAIM_NONE;
}

/* The most that a count may grow from `base`. Counts are whole, so rounding down changes nothing.
 */
static uint64_t allowance(const struct limit *limit, uint64_t base)
{
    const __uint128_t allowed =
        limit->divisor ? (__uint128_t)base * limit->amount / limit->divisor : limit->amount;
    return (uint64_t)MIN(allowed, UINT64_MAX);
}

static bool is_within(const struct limit *limit, uint64_t base, uint64_t new)
{
    return new <= base || new - base <= allowance(limit, base);
}

/* VERDICT_REFUSED if the noise leaves it open whether the row is within the limit. */
static enum verdict judge_change(const struct change *change, const struct limit *limit)
{
    const struct range base = change->ranges[SIDE_BASE][MEASURE_COUNT];
    const struct range new = change->ranges[SIDE_NEW][MEASURE_COUNT];
    const uint64_t base_median = change_value(change, SIDE_BASE, MEASURE_COUNT);
    const uint64_t spread = MAX(range_spread(base), range_spread(new));
    if (is_within(limit, base.min, new.max))
        return VERDICT_PASSED;
    if (!is_within(limit, base_median, change_value(change, SIDE_NEW, MEASURE_COUNT)))
        return change->status == CHANGE_GREW ? VERDICT_FAILED : VERDICT_REFUSED;
    const uint64_t noise = spread - spread / 2;
    return noise <= allowance(limit, base_median) ? VERDICT_PASSED : VERDICT_REFUSED;
}

const char *gate_subject_text(const struct diff *diff, const struct change *change)
{
    if (change == &diff->total)
        return "the total";
    if (diff_heap_figure(diff, change) < HEAP_FIGURES)
        return change->name;
    return catalog_format(diff->sides[SIDE_BASE].runs[0]->catalog, "%s '%s'",
                          change->code.function ? "function" : "region", change->name);
}

static const char *describe_noise(const struct diff *diff, const struct change *change,
                                  const struct limit *limit)
{
    struct catalog *const catalog = diff->sides[SIDE_BASE].runs[0]->catalog;
    return catalog_format(catalog, "%s is too noisy for the limit of %s: %s",
                          gate_subject_text(diff, change), limit->text,
                          diff_describe_outlier(diff, change));
}

static const char *describe_other_iterations(const struct diff *diff, const struct change *change)
{
    const uint64_t base = change_iterations(change, SIDE_BASE);
    const uint64_t new = change_iterations(change, SIDE_NEW);
    return catalog_format(diff->sides[SIDE_BASE].runs[0]->catalog,
                          "%s has %" PRIu64 " iterations in the base and %" PRIu64
                          " in the new; record both sides with `detshim bench --iterations %" PRIu64
                          "`",
                          gate_subject_text(diff, change), base, new, MAX(MIN(base, new), 1));
}

/* How many page faults such a run took is not known. One for each call is allowed for. */
static bool may_be_page_faults(const struct diff *diff, const struct change *change,
                               const struct limit *limit)
{
    const uint64_t faults = MAX(change_value(change, SIDE_NEW, MEASURE_CALLS), 1);
    const uint64_t new = change_value(change, SIDE_NEW, MEASURE_COUNT);
    return overcount_includes_faults(diff->sides[SIDE_NEW].runs[0]) &&
           is_within(limit, change_value(change, SIDE_BASE, MEASURE_COUNT), new - MIN(new, faults));
}

/* Every limit that applies must hold, so their order does not matter. A breach names the strictest.
 */
static void judge_row(struct gate *gate, const struct diff *diff, const struct change *change)
{
    const struct limit *const end = gate->limits + gate->limit_count;
    const uint64_t base = change_value(change, SIDE_BASE, MEASURE_COUNT);
    enum claim strongest = CLAIM_GENERAL;
    for (const struct limit *limit = gate->limits; limit < end; limit++)
        strongest = MAX(strongest, claim_to(limit, diff, change));
    const struct limit *broken = NULL;
    for (const struct limit *limit = gate->limits; limit < end; limit++) {
        if (claim_to(limit, diff, change) != strongest)
            continue;
        if (change_iterations(change, SIDE_BASE) != change_iterations(change, SIDE_NEW)) {
            gate->refusal = describe_other_iterations(diff, change);
            return;
        }
        const enum verdict verdict = judge_change(change, limit);
        if (verdict == VERDICT_FAILED && may_be_page_faults(diff, change, limit)) {
            gate->refusal =
                catalog_format(diff->sides[SIDE_BASE].runs[0]->catalog,
                               "%s grew by no more than page faults may add to this counter; "
                               "record both sides with --counter instructions:soft",
                               gate_subject_text(diff, change));
            continue;
        }
        if (verdict == VERDICT_FAILED &&
            (!broken || allowance(limit, base) < allowance(broken, base)))
            broken = limit;
        if (verdict == VERDICT_REFUSED && !gate->refusal)
            gate->refusal = describe_noise(diff, change, limit);
    }
    if (broken)
        APPEND(gate->breaches, gate->breach_count, (struct breach){change, broken});
}

static bool is_on_both_sides(const struct change *change)
{
    return change->status != CHANGE_ADDED && change->status != CHANGE_REMOVED;
}

static bool claims_any(const struct limit *limit, const struct diff *diff, struct changes changes,
                       bool on_both_sides)
{
    for (size_t index = 0; index < changes.count; index++) {
        const struct change *const change = &changes.items[index];
        if ((!on_both_sides || is_on_both_sides(change)) &&
            claim_to(limit, diff, change) != CLAIM_NONE)
            return true;
    }
    return false;
}

static struct changes subjects_of(const struct limit *limit, const struct diff *diff)
{
    if (limit->subject == LIMIT_OF_HEAP)
        return (struct changes){(struct change *)diff->heap, HEAP_FIGURES};
    return limit->subject == LIMIT_OF_FUNCTIONS ? diff->profile.functions : diff->regions;
}

/* A limit that applies to nothing would let every change pass. */
static bool applies_to_something(const struct limit *limit, const struct diff *diff)
{
    return claims_any(limit, diff, subjects_of(limit, diff), true) ||
           claim_to(limit, diff, &diff->total) != CLAIM_NONE;
}

static bool counts_time(const struct run *run)
{
    return strcmp(run_unit(run), "nanoseconds") == 0 ||
           strcasestr(run_fact(run, TRACE_FACT_COUNTER), "cycles");
}

static const char *find_heap_refusal(const struct limit *limit, const struct diff *diff)
{
    const struct summary *const base = &diff->sides[SIDE_BASE];
    const struct summary *const new = &diff->sides[SIDE_NEW];
    if (!applies_to_something(limit, diff))
        return catalog_format(base->runs[0]->catalog,
                              "`%s` is not a region, nor heap.peak, heap.leaked, heap.calls or "
                              "heap.bytes",
                              limit->name);
    for (const struct summary *side = base; side <= new; side++) {
        for (size_t index = 0; index < side->run_count; index++)
            if (!list_has(run_fact(side->runs[index], TRACE_FACT_HOOKS), "alloc"))
                return "allocator calls were not recorded; record with --hooks +alloc";
        if (side->misses_allocations)
            return "many allocations were not seen; see the warnings";
    }
    /* An allocator that is not seen must not pass for one that is not used. */
    if (diff->heap[HEAP_CALLS].ranges[SIDE_NEW][MEASURE_COUNT].max == 0 &&
        !filter_is_set(&new->first->filter))
        return "no allocator calls were seen on the new side";
    if (claim_to(limit, diff, &diff->heap[HEAP_LEAKED]) != CLAIM_NONE &&
        strcmp(run_fact(base->runs[0], TRACE_FACT_STACK),
               run_fact(new->runs[0], TRACE_FACT_STACK)) != 0)
        return "leaks are recognised by their stacks; record both sides with the same --stack";
    if (claim_to(limit, diff, &diff->heap[HEAP_PEAK]) != CLAIM_NONE &&
        !(base->peak_exact && new->peak_exact))
        return "heap.peak is an estimate, since several threads allocate; record both sides with "
               "--defuse +schedule";
    return NULL;
}

static const char *find_count_refusal(const struct limit *limit, const struct diff *diff)
{
    const struct run *const run = diff->sides[SIDE_BASE].runs[0];
    const bool for_functions = limit->subject == LIMIT_OF_FUNCTIONS;
    if (diff->sides[SIDE_BASE].total.max == 0 && diff->sides[SIDE_NEW].total.max == 0)
        return "nothing was counted on either side";
    if (counts_time(run) &&
        MIN(diff->sides[SIDE_BASE].run_count, diff->sides[SIDE_NEW].run_count) == 1)
        return catalog_format(run->catalog,
                              "%s is a clock, and one run cannot show its noise; record each side "
                              "with `detshim run -n 5`, or count instructions",
                              run_fact(run, TRACE_FACT_COUNTER));
    if (!applies_to_something(limit, diff) && !limit->name)
        return "no benchmark is on both sides";
    if (!applies_to_something(limit, diff))
        return catalog_format(run->catalog, "no region%s named `%s` is on both sides",
                              for_functions ? " or function" : "", limit->name);
    if (for_functions &&
        !(diff->sides[SIDE_BASE].profile_whole && diff->sides[SIDE_NEW].profile_whole))
        return "a profile is incomplete, so no function can be judged; see the warnings";
    return NULL;
}

static const char *find_refusal(const struct gate *gate, const struct diff *diff)
{
    if (diff->unfit_for_gate)
        return diff->unfit_for_gate;
    if (!diff->sides[SIDE_BASE].matched || !diff->sides[SIDE_NEW].matched)
        return "the filter matches nothing on one side";
    const char *refusal = NULL;
    for (size_t index = 0; index < gate->limit_count && !refusal; index++) {
        const struct limit *const limit = &gate->limits[index];
        refusal = limit->subject == LIMIT_OF_HEAP ? find_heap_refusal(limit, diff)
                                                  : find_count_refusal(limit, diff);
    }
    return refusal;
}

static void choose_subject(struct limit *limit, const struct diff *diff)
{
    if (!limit->name || claim_to(limit, diff, &diff->total) != CLAIM_NONE ||
        claims_any(limit, diff, diff->regions, false))
        return;
    if (string_after(limit->name, "heap."))
        limit->subject = LIMIT_OF_HEAP;
    else if (diff->profile.kind != PROFILE_KIND_NONE)
        limit->subject = LIMIT_OF_FUNCTIONS;
}

void gate_judge(struct gate *gate, const struct diff *diff)
{
    for (size_t index = 0; index < gate->limit_count; index++)
        choose_subject(&gate->limits[index], diff);
    gate->refusal = find_refusal(gate, diff);
    if (gate->refusal) {
        gate->verdict = VERDICT_REFUSED;
        return;
    }
    judge_row(gate, diff, &diff->total);
    for (size_t index = 0; index < diff->regions.count; index++)
        if (is_on_both_sides(&diff->regions.items[index]))
            judge_row(gate, diff, &diff->regions.items[index]);
    for (size_t index = 0; index < diff->profile.functions.count; index++)
        if (is_on_both_sides(&diff->profile.functions.items[index]))
            judge_row(gate, diff, &diff->profile.functions.items[index]);
    for (size_t figure = 0; figure < HEAP_FIGURES; figure++)
        judge_row(gate, diff, &diff->heap[figure]);
    /* Growth that is shown in one row stands, however noisy the others are. */
    if (gate->breach_count > 0)
        gate->refusal = NULL;
    gate->verdict = gate->breach_count > 0 ? VERDICT_FAILED
                    : gate->refusal        ? VERDICT_REFUSED
                                           : VERDICT_PASSED;
}

void gate_free(struct gate *gate)
{
    for (size_t index = 0; index < gate->limit_count; index++)
        free(gate->limits[index].name);
    free(gate->limits);
    free(gate->breaches);
}
