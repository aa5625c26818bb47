#include "tools/base/number_map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

enum { KEYS = 3000, STEPS = 300000 };

static void agrees_with_an_array_under_insertions_and_removals(void **state)
{
    (void)state;
    static uint64_t expected[KEYS];
    unsigned short seed[3] = {1, 2, 3};
    struct number_map map = {0};
    size_t count = 0;
    for (uint64_t step = 1; step <= STEPS; step++) {
        const uint64_t index = (uint64_t)nrand48(seed) % KEYS;
        const uint64_t key = 0x555500000000 + 16 * index;
        struct number_entry *const entry = number_map_find(&map, key);
        assert_int_equal(entry ? entry->number : 0, expected[index]);
        if (entry)
            number_map_remove(&map, entry);
        else
            number_map_insert(&map, key)->number += step;
        count = entry ? count - 1 : count + 1;
        expected[index] = entry ? 0 : step;
    }
    assert_int_equal(map.count, count);
    for (size_t cursor = 0; number_map_next(&map, &cursor);)
        count--;
    assert_int_equal(count, 0);
    number_map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_an_array_under_insertions_and_removals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
