/* Rust's own harness. A test can run only once in a process, so its one pass is not warm. */
#include "tools/bench/discovery.h"
#include "tools/bench/harness.h"

#include <string.h>

#define TEST_CALLER "test::__rust_begin_short_backtrace*"
#define IS_BENCHMARK "benchmark"

static bool recognises(const struct program *program)
{
    return harness_finds_in(program, "RUST_TEST_THREADS");
}

/* Lines of NAME: KIND. Unless asked to, the harness runs no ignored test, but it lists them. */
static bool list(struct suite *suite, struct program *program)
{
    struct words words = {0};
    words_add_all(&words, program->words.items, NULL);
    const bool takes_ignored =
        words_have(&words, "--ignored") || words_have(&words, "--include-ignored");
    words_add(&words, "--list");
    struct words lines = {0};
    struct words ignored_lines = {0};
    bool listed = discovery_ask(suite, program, &words, NULL, &lines);
    words_add(&words, "--ignored");
    if (listed && !takes_ignored)
        listed = discovery_ask(suite, program, &words, NULL, &ignored_lines);
    for (size_t index = 0; listed && index < lines.count; index++) {
        char *const line = lines.items[index];
        char *const kind = strrchr(line, ':');
        if (!kind || words_have(&ignored_lines, line))
            continue;
        *kind = '\0';
        if (string_after(kind + 1, " bench"))
            suite_add_benchmark(suite, program, line, IS_BENCHMARK);
        else if (strcmp(kind + 1, " test") == 0 && !words_have(&words, "--bench"))
            suite_add_benchmark(suite, program, line, NULL);
    }
    words_free(&lines);
    words_free(&ignored_lines);
    words_free(&words);
    return listed;
}

static void prepare(const struct suite *suite, const struct benchmark *benchmark,
                    struct attempt *attempt)
{
    (void)suite;
    attempt->words = harness_bare_command(benchmark->program);
    words_add(&attempt->words, "--include-ignored");
    words_add(&attempt->words, "--test-threads=1");
    words_add(&attempt->words, "--exact");
    words_add(&attempt->words, benchmark->name);
    attempt->plan.functions[ROLE_SETTLE] = TEST_CALLER;
    attempt->plan.functions[ROLE_PASS] = TEST_CALLER;
    attempt->plan.functions[ROLE_BODY] = TEST_CALLER;
    attempt->plan.caveat = benchmark->selector ? CAVEAT_OF_SET_UP : NULL;
}

static const struct harness libtest = {
    .name = "libtest", .position = 30, .recognises = recognises, .list = list, .prepare = prepare};
REGISTER_HARNESS(libtest)
