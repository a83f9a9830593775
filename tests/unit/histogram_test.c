#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/histogram.h"

static void every_value_has_a_bucket_within_one_percent(void **state)
{
    (void)state;
    srand48(1);
    for (int i = 0; i < 100000; i++) {
        uint64_t value = ((uint64_t)mrand48() << 32 ^ (uint32_t)mrand48()) >> i % 64;
        unsigned bucket = histogram_bucket(value);
        assert_in_range(bucket, 0, HISTOGRAM_BUCKETS - 1);
        double error = fabs((double)histogram_bucket_value(bucket) - (double)value);
        assert_true(error <= 0.008 * (double)value);
    }
    assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

static void percentiles_follow_the_ranks_and_the_extremes_are_exact(void **state)
{
    (void)state;
    static struct histogram histogram;
    for (uint64_t i = 1; i <= 1000; i++)
        histogram_add(&histogram, i * 1001);
    assert_int_equal(histogram_percentile(&histogram, 0), 1001);
    assert_in_range(histogram_percentile(&histogram, 50), 500500 * 0.992, 500500 * 1.008);
    assert_in_range(histogram_percentile(&histogram, 99), 990990 * 0.992, 990990 * 1.008);
    assert_int_equal(histogram_percentile(&histogram, 100), 1001000);
    assert_int_equal(histogram.sum, 501000500);
}

static void one_outlier_in_a_thousand_is_the_maximum_and_no_percentile(void **state)
{
    (void)state;
    static struct histogram histogram;
    for (int i = 0; i < 999; i++)
        histogram_add(&histogram, 100);
    histogram_add(&histogram, UINT64_C(1) << 60);
    assert_int_equal(histogram_percentile(&histogram, 99.9), 100);
    assert_int_equal(histogram_percentile(&histogram, 100), UINT64_C(1) << 60);
}

static void merging_equals_adding_to_one(void **state)
{
    (void)state;
    static struct histogram whole, parts[2], merged, empty;
    for (uint64_t i = 0; i < 500; i++) {
        histogram_add(&whole, 5 + i * i * i);
        histogram_add(&parts[i % 2], 5 + i * i * i);
    }
    histogram_merge(&merged, &parts[1]);
    histogram_merge(&merged, &empty);
    histogram_merge(&merged, &parts[0]);
    assert_memory_equal(&merged, &whole, sizeof(whole));
    assert_int_equal(histogram_min(&merged), 5);
    assert_int_equal(histogram_min(&empty), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_value_has_a_bucket_within_one_percent),
        cmocka_unit_test(percentiles_follow_the_ranks_and_the_extremes_are_exact),
        cmocka_unit_test(one_outlier_in_a_thousand_is_the_maximum_and_no_percentile),
        cmocka_unit_test(merging_equals_adding_to_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
