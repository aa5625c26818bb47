/* Criterion. It has no flag for the iterations, but with --profile-time it first makes passes of 1,
 * 2, 4 and so on for a second. One of those is measured, and the process ends at the next. */
#include "tools/base/memory.h"
#include "tools/bench/discovery.h"
#include "tools/bench/harness.h"

#include <string.h>

/* In Rust's older mangling, and in its newer one. */
#define OF_BENCHER(old, new)                                                                       \
    "criterion::bencher::*Bencher<*>::" old ",<criterion::bencher::*Bencher*>::" new
#define ITER OF_BENCHER("iter*", "iter*")
#define PLAIN_ITER OF_BENCHER("iter", "iter::<*")
#define OF_CLOCK(method) "<criterion::measurement::WallTime as *>::" method

enum { LONGEST_TITLE = 100 };

static bool recognises(const struct program *program)
{
    return harness_finds_in(program, "CRITERION_HOME");
}

/* Without it Criterion asks cargo where to write, and writes there. */
static void add_home(const struct suite *suite, struct words *variables)
{
    words_add_format(variables, "CRITERION_HOME=%s/tmp/criterion", suite->scratch);
}

/* Lines of NAME: bench, or NAME: benchmark. */
static bool list(struct suite *suite, struct program *program)
{
    struct words words = {0};
    words_add_all(&words, program->words.items, NULL);
    if (!words_have(&words, "--bench"))
        words_add(&words, "--bench");
    words_add(&words, "--list");
    add_home(suite, &program->variables);
    struct words lines = {0};
    const bool listed = discovery_ask(suite, program, &words, NULL, &lines);
    for (size_t index = 0; index < lines.count; index++) {
        char *const kind = strrchr(lines.items[index], ':');
        if (!kind || (strcmp(kind, ": bench") != 0 && strcmp(kind, ": benchmark") != 0))
            continue;
        *kind = '\0';
        suite_add_benchmark(suite, program, lines.items[index], NULL);
    }
    words_free(&lines);
    words_free(&words);
    return listed;
}

static void prepare(const struct suite *suite, const struct benchmark *benchmark,
                    struct attempt *attempt)
{
    struct span name = span_of(benchmark->name);
    const bool is_cut =
        name.length > LONGEST_TITLE && span_glob_matches(span_of("*..."), name.data);
    name.length -= is_cut ? strlen("...") : 0;
    char *const pattern = harness_quote_pattern(name);
    attempt->words = harness_bare_command(benchmark->program);
    words_add(&attempt->words, "--bench");
    words_add(&attempt->words, "--profile-time=1");
    words_add_format(&attempt->words, "^%s%s", pattern, is_cut ? "" : "$");
    free(pattern);

    struct benchmark_plan *const plan = &attempt->plan;
    for (; 2 * plan->iterations <= suite->iterations; plan->iterations *= 2)
        plan->warm_passes++;
    plan->ends_process = true;
    plan->functions[ROLE_SETTLE] = "*criterion::routine::Routine*::profile," ITER;
    plan->functions[ROLE_PASS] = ITER;
    plan->functions[ROLE_START] = OF_CLOCK("start");
    plan->functions[ROLE_STOP] = OF_CLOCK("end");
}

/* A slow benchmark has fewer passes. Where the clock is a custom one, or is inlined by link-time
 * optimisation, all of the method is measured: `iter` has no set-up, but the others do. */
static enum review review(struct attempt *attempt)
{
    struct benchmark_plan *const plan = &attempt->plan;
    const bool ran_out_of_time = !attempt->reached_pass;
    if (attempt->iterations > 0 || (ran_out_of_time ? !plan->warm_passes : plan->caveat != NULL))
        return REVIEW_AS_IT_SEEMS;
    if (ran_out_of_time) {
        plan->warm_passes--;
        plan->iterations /= 2;
    } else if (!plan->functions[ROLE_BODY]) {
        plan->functions[ROLE_START] = plan->functions[ROLE_STOP] = NULL;
        plan->functions[ROLE_BODY] = PLAIN_ITER;
    } else {
        plan->functions[ROLE_BODY] = ITER;
        plan->caveat = CAVEAT_OF_SET_UP;
    }
    return REVIEW_AGAIN;
}

static const struct harness criterion = {.name = "criterion",
                                         .position = 20,
                                         .recognises = recognises,
                                         .list = list,
                                         .prepare = prepare,
                                         .review = review};
REGISTER_HARNESS(criterion)
