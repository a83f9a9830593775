/* The row of each second, and the average. */
#include <inttypes.h>
#include <stdio.h>

#include "common/summary.h"
#include "stress/report/report.h"

#define STOCK_HISTOGRAM_ROWS 16U
#define POWERS_OF_TWO 64U

void report_first_sample(struct report *report, const struct sample *sample)
{
    report->previous = *sample;
    report->next_row_ns = sample->time_ns + NS_PER_S;
}

int64_t report_next_row_ns(const struct report *report)
{
    return report->next_row_ns;
}

static void log_row(struct report *report, const struct rates *rates)
{
    struct json_object *line = jsonl_line("interval");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_double(line, "length_s", rates->seconds);
    jsonl_add_double(line, "requests_per_s", rates->answered);
    jsonl_add_double(line, "served_per_s", rates->received);
    jsonl_add_double(line, "bytes_per_s", rates->kib * 1024);
    jsonl_add_double(line, "rdma_in_bytes_per_s", rates->kib_in * 1024);
    jsonl_add_double(line, "rdma_out_bytes_per_s", rates->kib_out * 1024);
    jsonl_add_double(line, "send_us", rates->send_us);
    jsonl_add_double(line, "rtt_mean_us", rates->rtt_us);
    jsonl_add_double(line, "cpu_percent", rates->cpu_percent);
    jsonl_write(&report->json, line);
}

void report_row(struct report *report, const struct sample *sample)
{
    char text[RATES_TEXT];
    struct rates rates = rates_between(&report->plan, &report->previous, sample);
    report->previous = *sample;
    while (report->next_row_ns <= sample->time_ns)
        report->next_row_ns += NS_PER_S;
    if (report->plan.summary_only)
        return;
    log_row(report, &rates);
    if (report->text && report->plan.show_perfdata)
        perfdata_row(&report->perfdata, &report->plan, &rates);
    else
        report_line(report, "%s\n", rates_row_text(&report->plan, &rates, text));
}

/* The two sides stop a moment apart, and should still print as many rows. */
void report_last_sample(struct report *report, const struct sample *sample)
{
    if (sample->time_ns - report->previous.time_ns >= NS_PER_S / 2)
        report_row(report, sample);
}

/* Rows past the stock ones appear only if a round trip was that long. */
static void print_histogram(const struct histogram *rtt)
{
    uint64_t counts[POWERS_OF_TWO] = {0};
    unsigned rows = STOCK_HISTOGRAM_ROWS;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        unsigned row = 63U - (unsigned)__builtin_clzll(histogram_bucket_value(i) / NS_PER_US | 1);
        counts[row] += rtt->buckets[i];
        if (rtt->buckets[i] && row >= rows)
            rows = row + 1;
    }
    printf("\nRTT histogram\nRTT (us)        \t\t    Count\n");
    for (unsigned row = 0; row < rows; row++)
        printf("[%6" PRIu64 " - %6" PRIu64 "] \t\t %8" PRIu64 " \t\t (%.2f%%)\n",
               UINT64_C(1) << row, UINT64_C(2) << row, counts[row],
               rtt->count ? 100 * (double)counts[row] / (double)rtt->count : 0);
}

void report_average(struct report *report, const struct outcome *outcome)
{
    char text[RATES_TEXT];
    struct rates rates = rates_between(&report->plan, &outcome->first, &outcome->last);
    if (!report->plan.summary_only)
        puts("---------------------------------------------");
    printf("%s  (average)\n", rates_row_text(&report->plan, &rates, text));
    if (report->histogram)
        print_histogram(&outcome->rtt);
}
