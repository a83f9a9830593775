#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/base/clock.h"
#include "stress/logreport/page.h"

/* A sanitizer's time and memory say nothing of ours. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define NODES 160
#else
#define NODES 1024
#endif
#define BAD_NODE 77
#define PAIR "{\"from\":\"node%04d\",\"to\":\"node%04d\",\"rtt_us\":%d.%03d,\"bytes_per_s\":%d}"

static void read_back(struct logs *logs, FILE *file)
{
    static struct verdict why;
    rewind(file);
    assert_true(logs_read(logs, file, "log", &why) && logs_finish(logs, &why));
    fclose(file);
}

static FILE *cluster_log(void)
{
    FILE *file = tmpfile();
    fprintf(file,
            "{\"type\":\"summary\",\"verdict\":\"fail\",\"suspects\":[\"node%04d\"],\"pairs\":[",
            BAD_NODE);
    for (int i = 1; i < NODES * NODES - 1; i++) {
        int from = i / NODES, to = i % NODES, noise = (int)((unsigned)i * 2654435761U >> 22) % 1000;
        if (from != to)
            fprintf(file, i > 1 ? "," PAIR : PAIR, from, to,
                    from == BAD_NODE || to == BAD_NODE ? 20 : 2, noise,
                    1000000000 + noise * 200000);
    }
    fputs("]}\n", file);
    return file;
}

/* What json-c alone needs on this host for as many pairs. */
static int64_t bare_parsing_ns(void)
{
    char text[128];
    int64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    snprintf(text, sizeof(text), PAIR, 1, 2, 2, 345, 1000000000);
    for (int i = 0; i < NODES * NODES / 16; i++)
        json_object_put(json_tokener_parse(text));
    return 16 * (clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns);
}

static void all_pairs_of_a_large_cluster_make_a_small_page_in_bounded_time_and_memory(void **state)
{
    (void)state;
    static struct verdict verdict;
    struct logs logs = {0};
    struct rusage usage;
    char *page;
    size_t length;
    FILE *file = cluster_log(), *to = open_memstream(&page, &length);
    int64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    read_back(&logs, file);
    run_judge(&logs.runs[0], &verdict);
    page_write(to, &logs, &logs.runs[0], &verdict);
    fclose(to);
    int64_t used_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns;
    getrusage(RUSAGE_SELF, &usage);
    print_message("%d nodes: %.1f s of CPU, %ld MiB, a page of %zu KiB\n", NODES,
                  (double)used_ns / NS_PER_S, usage.ru_maxrss >> 10, length >> 10);

    const struct pairs *pairs = logs.runs[0].lead->pairs;
    assert_int_equal(pairs->matrix.count, NODES * (NODES - 1));
    assert_true(fabs(pairs_find(pairs, "node0077")->median[METRIC_RTT] - 20.5) < 0.1);
    assert_true(fabs(pairs_find(pairs, "node0078")->median[METRIC_RTT] - 2.5) < 0.1);
    assert_non_null(strstr(page, "the suspect is node0077"));
    assert_in_range(length, 1, 1 << 20);
    assert_in_range(usage.ru_maxrss, 1, 1 << 20);
    /* The second limit is for a host so slow that the first would measure only that. */
    assert_true(used_ns < 10 * NS_PER_S || used_ns < 4 * bare_parsing_ns());
    free(page);
    logs_free(&logs);
}

static void a_long_log_keeps_its_mean_and_its_worst_moment_in_few_points(void **state)
{
    (void)state;
    const int seconds = 5 * RECORD_MAX_POINTS + 3;
    struct logs logs = {0};
    FILE *file = tmpfile();
    for (int i = 1; i <= seconds; i++)
        fprintf(file,
                "{\"type\":\"interval\",\"time_s\":%d,\"length_s\":1,\"requests_per_s\":%d,"
                "\"rtt_us\":{\"p50\":2,\"p99\":%d}}\n",
                i, i, i == 1234 ? 900 : 3);
    read_back(&logs, file);
    const struct record *record = logs.runs[0].lead;
    assert_in_range(record->point_count, RECORD_MAX_POINTS / 2, RECORD_MAX_POINTS);
    double end_s = 0;
    for (size_t i = 0; i < record->point_count; i++) {
        const struct point *point = &record->points[i];
        assert_true(point->start_s == end_s);
        end_s = point->end_s;
        assert_true(fabs(point->of[FIGURE_RATE] - (point->start_s + 1 + end_s) / 2) < 0.01);
        assert_true(point->of[FIGURE_TAIL] == (point->start_s < 1234 && 1234 <= end_s ? 900 : 3));
    }
    assert_true(end_s == seconds);
    assert_false(logs.runs[0].passed);
    logs_free(&logs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_pairs_of_a_large_cluster_make_a_small_page_in_bounded_time_and_memory),
        cmocka_unit_test(a_long_log_keeps_its_mean_and_its_worst_moment_in_few_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
