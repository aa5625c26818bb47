/* The shim's own string functions, against libc's where it has the same. */
#include "shim/common/text.h"

#include <fnmatch.h>
#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

#define ASSERT_FORMATS_LIKE_LIBC(...)                                                              \
    do {                                                                                           \
        char ours[100];                                                                            \
        char theirs[100];                                                                          \
        struct text text = text_in(ours, sizeof ours);                                             \
        text_format(&text, __VA_ARGS__);                                                           \
        snprintf(theirs, sizeof theirs, __VA_ARGS__);                                              \
        assert_string_equal(ours, theirs);                                                         \
    } while (0)

static void formats_like_libc(void **state)
{
    (void)state;
    ASSERT_FORMATS_LIKE_LIBC("%d %d %ld", 0, INT32_MIN, INT64_MIN);
    ASSERT_FORMATS_LIKE_LIBC("%u %lu %zu", UINT32_MAX, UINT64_MAX, (size_t)7);
    ASSERT_FORMATS_LIKE_LIBC("%016lx %04u %02x", UINT64_C(0xabc), 12345U, 0U);
    ASSERT_FORMATS_LIKE_LIBC("%s|%.*s|%c|%%", "whole", 2, "part", 'x');
}

static void drops_what_does_not_fit(void **state)
{
    (void)state;
    char buffer[] = "......";
    struct text text = text_in(buffer, 4);
    text_append(&text, "abc");
    assert_false(text.overflowed);
    text_append(&text, "d");
    assert_true(text.overflowed);
    assert_memory_equal(buffer, "abc\0..", sizeof buffer);
}

static void reads_numbers_up_to_the_largest(void **state)
{
    (void)state;
    uint64_t number = 0;
    assert_true(span_to_number(span_of("18446744073709551615"), &number));
    assert_int_equal(number, UINT64_MAX);
    assert_true(span_to_number(span_of("0xfF"), &number));
    assert_int_equal(number, 255);
    const char *const invalid[] = {"", "0x", "-1", "1x", "1.5", "18446744073709551616"};
    for (size_t index = 0; index < sizeof invalid / sizeof *invalid; index++)
        assert_false(span_to_number(span_of(invalid[index]), &number));
}

static void matches_globs_like_libc(void **state)
{
    (void)state;
    const char *const patterns[] = {"", "*", "?", "a*b", "*a*a", "a?b", "[a-c]*", "[!a]*", "a**"};
    const char *const strings[] = {"", "a", "ab", "aab", "abab", "baa", "c", "d", "a/b"};
    for (size_t pattern = 0; pattern < sizeof patterns / sizeof *patterns; pattern++)
        for (size_t string = 0; string < sizeof strings / sizeof *strings; string++)
            assert_int_equal(span_glob_matches(span_of(patterns[pattern]), strings[string]),
                             fnmatch(patterns[pattern], strings[string], 0) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_like_libc),
        cmocka_unit_test(drops_what_does_not_fit),
        cmocka_unit_test(reads_numbers_up_to_the_largest),
        cmocka_unit_test(matches_globs_like_libc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
