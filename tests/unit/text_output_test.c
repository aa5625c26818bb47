#include "tools/base/numbers.h"
#include "tools/base/unicode.h"
#include "tools/render/shorten.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

static void assert_made(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

static void numbers_are_grouped_and_signed(void **state)
{
    (void)state;
    assert_string_equal(number_grouped(999).text, "999");
    assert_string_equal(number_grouped(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(number_halved(1000, 9).text, "1,004.5");
    assert_string_equal(number_change(UINT64_MAX, 0).text, "-18,446,744,073,709,551,615");
    assert_string_equal(number_change(7, 7).text, "0");
}

static void a_share_is_never_rounded_to_none_or_all(void **state)
{
    (void)state;
    assert_string_equal(number_fine_share(9999999, 10000000).text, "99.999990%");
    assert_string_equal(number_fine_share(5, 5).text, "100%");
    assert_string_equal(number_change_share(10000000, 10000412).text, "+0.0041%");
    assert_string_equal(number_share(1, 0).text, "");
}

static void bytes_that_are_not_text_are_escaped(void **state)
{
    (void)state;
    assert_made(unicode_valid("é\n\xff\xc0\x80\xed\xa0\x80\xe2\x82"),
                "é\n\\xff\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x82");
    assert_made(unicode_printable("a\n\t\033\xc2\x9b€"), "a\\n\\t\\x1b\\xc2\\x9b€");
}

static void a_symbol_loses_its_least_telling_parts_first(void **state)
{
    (void)state;
    const char *const name = "outer::inner::Map<Key<A<int>>, B>::operator<<(std::ostream&) const";
    assert_made(shorten_symbol(name, 66), name);
    assert_made(shorten_symbol(name, 60), "outer::inner::Map<Key<A<int>>, B>::operator<<(…) const");
    assert_made(shorten_symbol(name, 50), "outer::inner::Map<Key<…>, B>::operator<<(…) const");
    assert_made(shorten_symbol(name, 30), "…Map<…>::operator<<(…) const");
    assert_made(shorten_symbol("<vec::Vec<parse::Token> as ops::Drop>::drop", 35),
                "<Vec<Token> as Drop>::drop");
}

static void shortened_text_fits_every_width(void **state)
{
    (void)state;
    const char *const names[] = {"日本語の名前::関数<引数>(x)",
                                 "a>>b)(<(::::", "plain_but_long_name"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        for (size_t width = 0; width < 40; width++) {
            char *const shortened = shorten_symbol(names[index], width);
            assert_true(unicode_width(shortened) <= width);
            assert_made(unicode_valid(shortened), shortened);
            free(shortened);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_grouped_and_signed),
        cmocka_unit_test(a_share_is_never_rounded_to_none_or_all),
        cmocka_unit_test(bytes_that_are_not_text_are_escaped),
        cmocka_unit_test(a_symbol_loses_its_least_telling_parts_first),
        cmocka_unit_test(shortened_text_fits_every_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
