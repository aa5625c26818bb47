/* Scaling, ratios and TopDown's arithmetic. */
#include "shim/common/system.h"
#include "tests/events/devices.h"
#include "tools/analysis/topdown.h"
#include "tools/perf/measure/ratios.h"

#include <setjmp.h>

#include <cmocka.h>

static struct count_plan plan_of(const char *list)
{
    char buffer[256];
    struct text message = text_in(buffer, sizeof buffer);
    struct count_plan plan = {0};
    assert_true(plan_add_list(&plan, &(struct event_context){0}, list, &message));
    ratios_group(&plan);
    for (size_t index = 0; index < plan.event_count; index++) {
        plan.events[index].source = SOURCE_PERF;
        plan.events[index].opened_group = plan.events[index].group;
    }
    return plan;
}

static void expect_printed(const struct ratio *ratio, const char *expected, bool together)
{
    char printed[32];
    snprintf(printed, sizeof printed, "%.3f", ratio->value);
    assert_string_equal(printed, expected);
    assert_int_equal(ratio->together, together);
}

/* The run of a matrix multiplication that Paul Drongowski published with rpistat: 169 periods,
 * shared among four sets of events. His micro-TLB is the data TLB here. */
static void the_published_example(void **state)
{
    (void)state;
    struct count_plan plan = plan_of(
        "{cycles},{instructions,stalled-cycles-frontend},{L1-dcache-loads,L1-dcache-load-misses},"
        "{dTLB-load-misses,iTLB-load-misses},{branches,branch-misses}");
    const struct reading readings[] = {
        {11794467561, 169, 169}, {316920650, 169, 43}, {69764851, 169, 43},
        {4619258, 169, 42},      {928231, 169, 42},    {224704, 169, 42},
        {164438, 169, 42},       {33633705, 169, 42},  {369167, 169, 42},
    };
    const uint64_t scaled[] = {11794467561, 1245571856, 274192088, 18587014, 3735024,
                               904166,      661667,     135335622, 1485457};
    for (size_t index = 0; index < ARRAY_LENGTH(scaled); index++)
        assert_int_equal(reading_scaled(readings[index]), scaled[index]);

    struct ratio ratio;
    assert_true(ratios_own(&plan, readings, 0, &ratio));
    expect_printed(&ratio, "9.469", false);
    assert_true(ratios_own(&plan, readings, 2, &ratio));
    expect_printed(&ratio, "2.325", false);
    assert_true(ratios_own(&plan, readings, 4, &ratio));
    expect_printed(&ratio, "20.095", true);
    assert_true(ratios_own(&plan, readings, 8, &ratio));
    expect_printed(&ratio, "1.098", true);
    assert_true(ratios_per_thousand_instructions(&plan, readings, 5, &ratio));
    expect_printed(&ratio, "0.726", false);
    assert_true(ratios_per_thousand_instructions(&plan, readings, 6, &ratio));
    expect_printed(&ratio, "0.531", false);
    assert_true(ratios_per_thousand_instructions(&plan, readings, 7, &ratio));
    expect_printed(&ratio, "108.653", false);
    plan_free(&plan);
}

static void scaling_keeps_64_bits(void **state)
{
    (void)state;
    const uint64_t day = UINT64_C(86400) * 1000000000;
    assert_int_equal(reading_scaled((struct reading){(UINT64_C(1) << 60) + 1, 4 * day, day}),
                     (UINT64_C(1) << 62) + 4);
    assert_int_equal(reading_scaled((struct reading){UINT64_MAX / 2, 3, 1}), UINT64_MAX);
    assert_false(reading_is_known((struct reading){0, 5, 0}));
}

static void a_ratio_prefers_its_own_group(void **state)
{
    (void)state;
    struct count_plan plan = plan_of("{instructions},{branches,instructions},{instructions}");
    const struct reading readings[] = {{9000, 3, 1}, {100, 3, 1}, {1000, 3, 1}, {7000, 3, 1}};
    struct ratio ratio;
    assert_true(ratios_per_thousand_instructions(&plan, readings, 1, &ratio));
    expect_printed(&ratio, "100.000", true);
    plan_free(&plan);
}

static void no_ratio_of_unlike_or_missing_counts(void **state)
{
    (void)state;
    struct count_plan plan = plan_of("cycles:u,instructions:k,branch-misses,branches");
    const struct reading readings[] = {{5, 1, 1}, {5, 1, 1}, {5, 1, 1}, {0, 1, 0}};
    struct ratio ratio;
    assert_false(ratios_own(&plan, readings, 0, &ratio));
    assert_false(ratios_own(&plan, readings, 2, &ratio));
    plan_free(&plan);
}

static void the_events_of_a_ratio_share_a_group(void **state)
{
    (void)state;
    struct count_plan plan =
        plan_of("branches,stalled-cycles-backend,cycles,r1,branch-misses,instructions");
    const struct planned_event *const events = plan.events;
    assert_int_equal(events[0].group, events[4].group);
    assert_int_equal(events[1].group, events[2].group);
    assert_int_equal(events[2].group, events[5].group);
    assert_int_not_equal(events[0].group, events[2].group);
    assert_int_not_equal(events[3].group, events[0].group);
    assert_int_not_equal(events[3].group, events[2].group);
    plan_free(&plan);
}

static void expect_level_1(enum topdown_method method, const double *counts, const double *expected)
{
    struct topdown_shares shares;
    assert_true(shares_compute(method, counts, &shares));
    for (size_t category = 0; category <= CATEGORY_SIBLING; category++)
        assert_float_equal(shares.share[category], expected[category], 1e-6);
}

/* Without the division by 255, retiring would be 178.5. */
static void the_metrics_register(void **state)
{
    (void)state;
    const struct topdown_sample first = {1000, 0x33333366};
    const struct topdown_sample last = {3000, 0x22331199};
    int64_t slots[TOPDOWN_MAX_EVENTS];
    topdown_slots_between(first, last, slots);
    double counts[TOPDOWN_MAX_EVENTS];
    for (size_t index = 0; index < TOPDOWN_MAX_EVENTS; index++)
        counts[index] = (double)slots[index];
    expect_level_1(TOPDOWN_METRICS, counts, (double[]){0.7, 0, 0.2, 0.1, 0});
    assert_int_equal(topdown_uncertainty(first, last), 16);

    topdown_slots_between((struct topdown_sample){25500, 0x0100fe},
                          (struct topdown_sample){25600, 0x0000ff}, slots);
    assert_int_equal(slots[TOPDOWN_FRONTEND_SLOTS], -100);
    expect_level_1(TOPDOWN_METRICS, (double[]){100, 200, 0, -100, 0}, (double[]){1, 0, 0, 0, 0});
    assert_false(shares_compute(TOPDOWN_METRICS, (double[5]){0}, &(struct topdown_shares){0}));
}

static void the_formulas_over_ordinary_events(void **state)
{
    (void)state;
    expect_level_1(TOPDOWN_INTEL_GENERIC, (double[]){1000, 800, 2000, 2200, 50},
                   (double[]){0.5, 0.1, 0.2, 0.2, 0});
    expect_level_1(TOPDOWN_ZEN_4, (double[]){1000, 600, 1800, 3000, 2400},
                   (double[]){0.4, 0.1, 0.1, 0.3, 0.1});
    expect_level_1(TOPDOWN_ZEN_5, (double[]){1000, 800, 3200, 4000, 3600},
                   (double[]){0.45, 0.05, 0.1, 0.4, 0});
}

static void each_cpu_gets_its_method(void **state)
{
    (void)state;
    static const struct {
        const char *devices;
        struct cpu_identity cpu;
        enum topdown_method method;
        uint64_t last_config;
    } cases[] = {
        {"ice-lake", {CPU_INTEL, .family = 6, .model = 0x7e}, TOPDOWN_METRICS, 0x8300},
        {"hybrid", {CPU_INTEL, .family = 6, .model = 0x97}, TOPDOWN_METRICS_LEVEL_2, 0x8700},
        {"plain", {CPU_INTEL, .family = 6, .model = 0x3c}, TOPDOWN_INTEL_GENERIC, 0x100030d},
        {"plain", {CPU_INTEL, .family = 6, .model = 0x55}, TOPDOWN_INTEL_GENERIC, 0x100010d},
        {"plain", {CPU_AMD, .family = 0x19, .model = 0x61}, TOPDOWN_ZEN_4, 0xc1},
        {"plain", {CPU_AMD, .family = 0x1a, .model = 0x02}, TOPDOWN_ZEN_5, 0xc1},
        {"plain", {CPU_AMD, .family = 0x19, .model = 0x21}, TOPDOWN_NONE, 0},
        {"plain", {CPU_INTEL, .family = 6, .model = 0x7e}, TOPDOWN_NONE, 0},
        {"none", {CPU_INTEL, .family = 6, .model = 0x55}, TOPDOWN_NONE, 0},
    };
    for (size_t index = 0; index < ARRAY_LENGTH(cases); index++) {
        char buffer[256];
        struct text message = text_in(buffer, sizeof buffer);
        struct topdown_plan plan = {0};
        const bool chosen = topdown_choose(&(struct event_context){.devices = cases[index].devices},
                                           &cases[index].cpu, &plan, &message);
        assert_int_equal(plan.method, cases[index].method);
        assert_int_equal(chosen, message.length == 0);
        if (chosen)
            assert_int_equal(plan.events[plan.event_count - 1].config[0], cases[index].last_config);
    }
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_published_example),
        cmocka_unit_test(scaling_keeps_64_bits),
        cmocka_unit_test(a_ratio_prefers_its_own_group),
        cmocka_unit_test(no_ratio_of_unlike_or_missing_counts),
        cmocka_unit_test(the_events_of_a_ratio_share_a_group),
        cmocka_unit_test(the_metrics_register),
        cmocka_unit_test(the_formulas_over_ordinary_events),
        cmocka_unit_test(each_cpu_gets_its_method),
    };
    (void)count;
    enter_devices(arguments[0]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
