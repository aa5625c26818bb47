/* Google Benchmark. Each repetition of a benchmark is a pass on each of its threads. */
#include "tools/base/memory.h"
#include "tools/bench/discovery.h"
#include "tools/bench/harness.h"

#include <inttypes.h>
#include <string.h>

#define OF_STATE(symbol) "_ZN9benchmark5State" symbol

static bool recognises(const struct program *program)
{
    return harness_finds_in(program, OF_STATE("16StartKeepRunningEv")) ||
           harness_finds_in(program, "benchmark_list_tests");
}

static bool list(struct suite *suite, struct program *program)
{
    struct words words = {0};
    for (char **word = program->words.items; *word; word++)
        if (!string_after(*word, "--benchmark_") || string_after(*word, "--benchmark_filter"))
            words_add(&words, *word);
    words_add(&words, "--benchmark_list_tests=true");
    struct words names = {0};
    const bool listed = discovery_ask(suite, program, &words, NULL, &names);
    for (size_t index = 0; index < names.count; index++)
        suite_add_benchmark(suite, program, names.items[index], NULL);
    words_free(&names);
    words_free(&words);
    return listed;
}

/* What a benchmark has chosen for itself is in its name, as in BM_Copy/threads:4. 0 if it is not.
 */
static uint64_t own_choice(const char *name, const char *label)
{
    const char *const found = strstr(name, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* With no minimum time, a repetition is one pass. Version 1.7 has no flag for the iterations, so
 * they are put into the arguments of State's constructor, which from 1.8 on start with a name. */
static void prepare(const struct suite *suite, const struct benchmark *benchmark,
                    struct attempt *attempt)
{
    const char *const name = benchmark->name;
    const uint64_t threads = MAX(own_choice(name, "/threads:"), 1);
    const uint64_t repetitions = own_choice(name, "/repeats:");
    const uint64_t warm_passes = MIN(suite->warm_passes, repetitions - 1);
    char *const pattern = harness_quote_pattern(span_of(name));
    words_add_all(&attempt->words, benchmark->program->words.items, "--benchmark_");
    words_add_format(&attempt->words, "--benchmark_filter=^%s$", pattern);
    words_add_format(&attempt->words, "--benchmark_repetitions=%" PRIu64, warm_passes + 1);
    words_add(&attempt->words, "--benchmark_min_time=0");
    free(pattern);

    struct benchmark_plan *const plan = &attempt->plan;
    plan->warm_passes = warm_passes * threads;
    plan->measured_passes = threads;
    plan->iterations = suite->iterations;
    plan->ends_process = strstr(name, "/min_time:") || strstr(name, "/min_warmup_time:");
    plan->functions[ROLE_SETTLE] =
        "_ZN9benchmark*Reporter13ReportContext*," OF_STATE("C[12]E[lN]*");
    plan->functions[ROLE_PASS] = OF_STATE("16StartKeepRunningEv");
    plan->functions[ROLE_START] = OF_STATE("16StartKeepRunningEv") "," OF_STATE("12ResumeTimingEv");
    plan->functions[ROLE_STOP] = OF_STATE("11PauseTimingEv");
    plan->functions[ROLE_TALLY] = OF_STATE("17FinishKeepRunningEv");
    if (own_choice(name, "/iterations:") == 0) {
        plan->functions[ROLE_COUNT_IN_SECOND] = OF_STATE("C[12]El*");
        plan->functions[ROLE_COUNT_IN_THIRD] = OF_STATE("C[12]ENSt*");
    }
}

/* The list also has whatever else the program prints, which then matches no benchmark. */
static enum review review(struct attempt *attempt)
{
    if (strstr(attempt->output, " ERROR OCCURRED: '"))
        return REVIEW_FAILED;
    return strstr(attempt->output, " SKIPPED: '") ||
                   strstr(attempt->output, "Failed to match any benchmarks")
               ? REVIEW_SKIPPED
               : REVIEW_AS_IT_SEEMS;
}

static const struct harness google_benchmark = {.name = "google-benchmark",
                                                .position = 40,
                                                .recognises = recognises,
                                                .list = list,
                                                .prepare = prepare,
                                                .review = review};
REGISTER_HARNESS(google_benchmark)
