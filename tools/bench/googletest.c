/* GoogleTest. Each run of a test's body is a pass; its fixture is outside. */
#include "tools/base/memory.h"
#include "tools/bench/discovery.h"
#include "tools/bench/harness.h"

#include <inttypes.h>
#include <string.h>

#define RUN_DISABLED "--gtest_also_run_disabled_tests"
#define TEST_BODY "_ZN*8TestBodyEv"

static bool recognises(const struct program *program)
{
    return harness_finds_in(program, "_ZN7testing4TestC2Ev") ||
           harness_finds_in(program, "N7testing8internal12UnitTestImplE");
}

static bool is_disabled(const char *name)
{
    return string_after(name, "DISABLED_") || strstr(name, ".DISABLED_") ||
           strstr(name, "/DISABLED_");
}

/* A suite's line ends in a dot, and its tests are indented. Either may have a comment. */
static void add_listed(struct suite *suite, const struct program *program,
                       const struct words *lines)
{
    const char *test_suite = NULL;
    for (size_t index = 0; index < lines->count; index++) {
        char *const line = lines->items[index];
        char *const comment = strstr(line, "  # ");
        if (comment)
            *comment = '\0';
        const char *const test = string_after(line, "  ");
        if (!test)
            test_suite = *line && line[strlen(line) - 1] == '.' ? line : NULL;
        char *const name = test && test_suite ? string_format("%s%s", test_suite, test) : NULL;
        if (name && (!is_disabled(name) || words_have(&program->words, RUN_DISABLED)))
            suite_add_benchmark(suite, program, name, NULL);
        free(name);
    }
}

static bool list(struct suite *suite, struct program *program)
{
    struct words words = {0};
    words_add_all(&words, program->words.items, "--gtest_output");
    words_add(&words, "--gtest_list_tests");
    struct words lines = {0};
    const bool listed = discovery_ask(suite, program, &words, NULL, &lines);
    add_listed(suite, program, &lines);
    words_free(&lines);
    words_free(&words);
    return listed;
}

static void prepare(const struct suite *suite, const struct benchmark *benchmark,
                    struct attempt *attempt)
{
    words_add_all(&attempt->words, benchmark->program->words.items, "--gtest_");
    words_add_format(&attempt->words, "--gtest_filter=%s", benchmark->name);
    words_add_format(&attempt->words, "--gtest_repeat=%" PRIu64, suite->warm_passes + 1);
    words_add(&attempt->words, RUN_DISABLED);
    attempt->advice = suite->warm_passes ? ADVICE_ON_REPEATS : NULL;
    attempt->plan.warm_passes = suite->warm_passes;
    attempt->plan.functions[ROLE_SETTLE] = "_ZN7testing8TestInfo3RunEv,_ZN7testing4TestC[12]Ev";
    attempt->plan.functions[ROLE_PASS] = TEST_BODY;
    attempt->plan.functions[ROLE_BODY] = TEST_BODY;
}

static enum review review(struct attempt *attempt)
{
    return strstr(attempt->output, "\n[  SKIPPED ] ") ? REVIEW_SKIPPED : REVIEW_AS_IT_SEEMS;
}

static const struct harness googletest = {.name = "googletest",
                                          .position = 50,
                                          .recognises = recognises,
                                          .list = list,
                                          .prepare = prepare,
                                          .review = review};
REGISTER_HARNESS(googletest)
