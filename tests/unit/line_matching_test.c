#include "tools/analysis/line_matching.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define LINES(...)                                                                                 \
    (struct counted_lines)                                                                         \
    {                                                                                              \
        (const struct counted_line[]){__VA_ARGS__},                                                \
            sizeof((const struct counted_line[]){__VA_ARGS__}) / sizeof(struct counted_line)       \
    }

static void assert_partners(struct counted_lines base, struct counted_lines new, int64_t shift,
                            const size_t *expected)
{
    size_t *const partners = lines_match(base, new, shift, true);
    for (size_t index = 0; index < base.count; index++)
        assert_int_equal(partners[index], expected[index]);
    free(partners);
}

static void an_inserted_line_moves_those_below_it(void **state)
{
    (void)state;
    assert_partners(LINES({10, 5, 1}, {11, 900, 1}, {12, 900, 1}, {13, 5, 1}),
                    LINES({10, 5, 1}, {11, 100, 1}, {12, 900, 1}, {13, 900, 1}, {14, 5, 1}), 0,
                    (size_t[]){0, 2, 3, 4});
    assert_partners(LINES({10, 5, 1}, {11, 7, 1}), LINES({10, 5, 1}, {11, 100, 1}, {12, 7, 1}), 0,
                    (size_t[]){0, 2, 1});
}

static void a_deleted_line_has_no_partner(void **state)
{
    (void)state;
    assert_partners(LINES({10, 5, 1}, {11, 100, 1}, {12, 900, 1}, {13, 5, 1}),
                    LINES({30, 5, 1}, {31, 900, 1}, {32, 5, 1}), 20, (size_t[]){0, NO_LINE, 1, 2});
}

static void a_deletion_and_an_insertion_do_not_cancel(void **state)
{
    (void)state;
    assert_partners(LINES({1, 2, 2}, {2, 1, 1}, {3, 3004, 5}, {4, 5000, 5}),
                    LINES({1, 2, 2}, {2, 3004, 5}, {3, 9000, 9}, {4, 5000, 5}), 0,
                    (size_t[]){0, NO_LINE, 1, 3});
}

/* Every count doubles, so the first two lines now have the counts that the last two had. */
static void equal_counts_do_not_pull_apart_code_that_kept_its_shape(void **state)
{
    (void)state;
    assert_partners(LINES({1, 100, 1}, {2, 100, 1}, {3, 200, 1}, {4, 200, 1}),
                    LINES({6, 200, 1}, {7, 200, 1}, {8, 400, 1}, {9, 400, 1}), 5,
                    (size_t[]){0, 1, 2, 3});
}

static void lines_whose_counts_all_changed_follow_their_function(void **state)
{
    (void)state;
    assert_partners(LINES({10, 1, 1}, {11, 2, 1}, {12, 3, 1}),
                    LINES({40, 10, 1}, {41, 20, 1}, {42, 30, 1}, {43, 40, 1}), 30,
                    (size_t[]){0, 1, 2});
}

/* Each edit inserts comments, or code whose count no other line has. */
static void finds_every_line_after_random_insertions(void **state)
{
    (void)state;
    enum { ROUNDS = 300, MOST_LINES = 60 };
    unsigned short seed[3] = {1, 2, 3};
    for (uint32_t round = 0; round < ROUNDS; round++) {
        struct counted_line base[MOST_LINES];
        struct counted_line new[2 * MOST_LINES];
        size_t expected[MOST_LINES];
        const size_t count = 2 + (size_t)nrand48(seed) % (MOST_LINES - 2);
        size_t new_count = 0;
        uint32_t shift = 0;
        for (uint32_t index = 0, line = 1; index < count;
             index++, line += 1 + (uint32_t)nrand48(seed) % 3) {
            if (index % 4 == 1 && nrand48(seed) % 2)
                new[new_count++] = (struct counted_line){line + shift++, 1000000 + index, 1};
            if (index % 4 == 1)
                shift += (uint32_t)nrand48(seed) % 3;
            base[index] = (struct counted_line){line, 1 + index, 1};
            expected[index] = new_count;
            new[new_count++] = (struct counted_line){line + shift, 1 + index, 1};
        }
        assert_partners((struct counted_lines){base, count}, (struct counted_lines){new, new_count},
                        0, expected);
    }
}

static void a_huge_function_is_matched_at_the_shift_of_its_definition(void **state)
{
    (void)state;
    enum { COUNT = 7000 };
    static struct counted_line base[COUNT];
    static struct counted_line new[COUNT + 1] = {{1, 1, 1}};
    static size_t expected[COUNT];
    for (uint32_t index = 0; index < COUNT; index++) {
        base[index] = (struct counted_line){index + 1, index, 1};
        new[index + 1] = (struct counted_line){index + 10, index, 1};
        expected[index] = index + 1;
    }
    assert_partners((struct counted_lines){base, COUNT}, (struct counted_lines){new, COUNT + 1}, 9,
                    expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inserted_line_moves_those_below_it),
        cmocka_unit_test(a_deleted_line_has_no_partner),
        cmocka_unit_test(a_deletion_and_an_insertion_do_not_cancel),
        cmocka_unit_test(equal_counts_do_not_pull_apart_code_that_kept_its_shape),
        cmocka_unit_test(lines_whose_counts_all_changed_follow_their_function),
        cmocka_unit_test(finds_every_line_after_random_insertions),
        cmocka_unit_test(a_huge_function_is_matched_at_the_shift_of_its_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
