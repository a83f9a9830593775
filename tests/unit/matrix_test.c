/* The pair matrix, and that a live run and the report on its log take the same medians from it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "stress/cluster/result.h"
#include "stress/logreport/logs.h"
#include "tests/support/cluster_rig.h"

static void pairs_are_found_again_after_the_matrix_has_grown(void **state)
{
    (void)state;
    struct matrix matrix = {0};
    assert_null(matrix_find(&matrix, 0, 0, 0));
    for (uint32_t i = 0; i < 5000; i++)
        matrix_add(&matrix, i % 2, i / 100, MATRIX_MAX_NODES - 1 - i % 100)->breaks = i;
    for (uint32_t i = 0; i < 5000; i++) {
        size_t to = MATRIX_MAX_NODES - 1 - i % 100;
        assert_int_equal(matrix_add(&matrix, i % 2, i / 100, to)->breaks, i);
        assert_null(matrix_find(&matrix, 1 - i % 2, i / 100, to));
    }
    assert_int_equal(matrix.count, 5000);
    matrix_free(&matrix);
}

static void a_node_has_the_median_of_both_directions_on_one_subnet(void **state)
{
    (void)state;
    struct matrix matrix = {0};
    matrix_add(&matrix, 0, 0, 1)->of[METRIC_RTT] = 1;
    matrix_add(&matrix, 0, 2, 0)->of[METRIC_RTT] = 4;
    matrix_add(&matrix, 1, 0, 1)->of[METRIC_RTT] = 100;
    struct node_medians *medians = matrix_node_medians(&matrix, 0, 4);
    assert_true(medians[0].of[METRIC_RTT] == 2.5 && medians[2].of[METRIC_RTT] == 4);
    assert_true(isnan(medians[3].of[METRIC_RTT]) && isnan(medians[0].of[METRIC_BANDWIDTH]));
    assert_true(matrix_median(&matrix, MATRIX_ALL_SUBNETS, METRIC_RTT) == 4);
    free(medians);
    matrix_free(&matrix);
}

/* Half of the pairs take 2 us and half 3 us, so the two middle values differ. */
static void uneven(struct cluster_rig *rig, size_t from, size_t to, struct pair_test *test)
{
    (void)rig;
    test->rtt_us = from < to ? 2 : 3;
}

static void a_run_and_the_report_on_its_log_have_the_same_median(void **state)
{
    (void)state;
    static struct cluster_rig rig;
    static struct run_report report;
    static struct rank_worker worker = {.report = &report};
    static struct logs logs;
    static struct verdict why;
    char path[] = "/tmp/urds-matrix-XXXXXX";
    FILE *log = fdopen(mkstemp(path), "r");
    cluster_rig_open(&rig, 4, "");
    rig.fabric = uneven;
    struct cluster_totals totals = cluster_rig_run(&rig);
    assert_int_equal(jsonl_open(&report.json, false, path), 0);
    unlink(path);
    result_write(&report.json, &rig.cluster, &worker, &totals);
    assert_int_equal(jsonl_close(&report.json), 0);

    assert_true(logs_read(&logs, log, "log", &why));
    struct json_object *subnet = value_item(value_at(logs.records[0].summary, "subnets"), 0);
    assert_true(number_at(value_at(subnet, "rtt_us"), "median") == 2.5);
    assert_true(logs.records[0].pairs->median[METRIC_RTT] == 2.5);
    fclose(log);
    logs_free(&logs);
    cluster_free(&rig.cluster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_are_found_again_after_the_matrix_has_grown),
        cmocka_unit_test(a_node_has_the_median_of_both_directions_on_one_subnet),
        cmocka_unit_test(a_run_and_the_report_on_its_log_have_the_same_median),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
