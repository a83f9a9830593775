#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>

#include "common/base/number.h"

static uint64_t number(const char *text)
{
    uint64_t value = 0;
    assert_int_equal(number_parse(text, UINT64_MAX, &value), 0);
    return value;
}

static int64_t time_ns(const char *text)
{
    int64_t ns = -1;
    assert_int_equal(number_parse_time(text, &ns), 0);
    return ns;
}

static void integers_take_the_stock_bases_and_suffixes(void **state)
{
    (void)state;
    assert_int_equal(number("0"), 0);
    assert_int_equal(number("010"), 8);
    assert_int_equal(number("0x1F"), 31);
    assert_int_equal(number(" +4k"), 4096);
    assert_int_equal(number("1M"), 1 << 20);
    assert_int_equal(number("5g"), UINT64_C(5) << 30);
    assert_int_equal(number("18446744073709551615"), UINT64_MAX);
}

static void integers_never_wrap_around(void **state)
{
    (void)state;
    uint64_t value = 7;
    assert_int_equal(number_parse("18446744073709551616", UINT64_MAX, &value), -ERANGE);
    assert_int_equal(number_parse("17179869184g", UINT64_MAX, &value), -ERANGE);
    assert_int_equal(number_parse("1k", 1023, &value), -ERANGE);
    assert_int_equal(number_parse("-1", UINT64_MAX, &value), -EINVAL);
    assert_int_equal(value, 7);
}

static void malformed_numbers_are_refused(void **state)
{
    (void)state;
    const char *const texts[] = {"", " ", "x", "1kk", "1,5", "-0.5", "nan", "inf", ".", "1 2"};
    for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++) {
        uint64_t value;
        int64_t ns;
        double percent;
        assert_int_equal(number_parse(texts[i], UINT64_MAX, &value), -EINVAL);
        assert_int_equal(number_parse_time(texts[i], &ns), -EINVAL);
        assert_int_equal(number_parse_percent(texts[i], &percent), -EINVAL);
    }
}

static void times_take_every_unit(void **state)
{
    (void)state;
    assert_int_equal(time_ns("0"), 0);
    assert_int_equal(time_ns(".1"), 100 * NS_PER_MS);
    assert_int_equal(time_ns("7us"), 7000);
    assert_int_equal(time_ns("7usec"), 7000);
    assert_int_equal(time_ns("2.5 MS"), 2500000);
    assert_int_equal(time_ns("3msec"), 3000000);
    assert_int_equal(time_ns("2s"), 2 * NS_PER_S);
    assert_int_equal(time_ns("2m"), 120 * NS_PER_S);
    assert_int_equal(time_ns("48h"), time_ns("2d"));
    assert_int_equal(time_ns("7d"), time_ns("604800"));
}

static void a_tiny_time_is_not_zero_and_a_huge_one_is_refused(void **state)
{
    (void)state;
    int64_t ns;
    assert_int_equal(time_ns("1e-12"), 1);
    assert_int_equal(number_parse_time("1e10", &ns), -ERANGE);
    assert_int_equal(number_parse_time("1e999", &ns), -ERANGE);
}

static void percentages_run_from_0_to_100(void **state)
{
    (void)state;
    double percent;
    assert_int_equal(number_parse_percent("0.5%", &percent), 0);
    assert_true(percent == 0.5);
    assert_int_equal(number_parse_percent("100", &percent), 0);
    assert_int_equal(number_parse_percent("100.1", &percent), -ERANGE);
}

static void durations_print_in_a_fitting_unit(void **state)
{
    (void)state;
    char text[NUMBER_TEXT];
    assert_string_equal(number_duration_text(850, text), "850 ns");
    assert_string_equal(number_duration_text(12500, text), "12.5 us");
    assert_string_equal(number_duration_text(3 * NS_PER_MS, text), "3 ms");
    assert_string_equal(number_duration_text(2250 * NS_PER_MS, text), "2.25 s");
    assert_string_equal(number_duration_text(303 * NS_PER_S, text), "5 m 3 s");
    assert_string_equal(number_duration_text(time_ns("2d"), text), "48 h 0 m");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_take_the_stock_bases_and_suffixes),
        cmocka_unit_test(integers_never_wrap_around),
        cmocka_unit_test(malformed_numbers_are_refused),
        cmocka_unit_test(times_take_every_unit),
        cmocka_unit_test(a_tiny_time_is_not_zero_and_a_huge_one_is_refused),
        cmocka_unit_test(percentages_run_from_0_to_100),
        cmocka_unit_test(durations_print_in_a_fitting_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
