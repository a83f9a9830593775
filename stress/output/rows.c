/* The row of each second, and the average. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/output/summary.h"
#include "stress/output/report.h"

#define STOCK_HISTOGRAM_ROWS 16U
#define POWERS_OF_TWO 64U

static struct period first_period(const struct sample *sample, int64_t length_ns)
{
    return (struct period){*sample, length_ns, sample->time_ns + length_ns};
}

void report_first_sample(struct run_report *report, const struct sample *sample)
{
    report->began_ns = sample->time_ns;
    report->row = first_period(sample, NS_PER_S);
    report->record = first_period(sample, report->interval_ns ?: NS_PER_S);
    memset(&report->recorded_rtt, 0, sizeof(report->recorded_rtt));
    memset(&report->stalls, 0, sizeof(report->stalls));
}

int64_t report_next_row_ns(const struct run_report *report)
{
    return MIN(report->row.end_ns, report->record.end_ns);
}

static struct row_rates close_period(struct period *period, const struct plan *plan,
                                     const struct sample *sample)
{
    struct row_rates rates = rates_between(plan, &period->from, sample);
    period->from = *sample;
    while (period->end_ns <= sample->time_ns)
        period->end_ns += period->length_ns;
    return rates;
}

/* The tasks keep writing while this reads, so a round trip may be counted in the next record
 * instead. */
static void take_recent_rtt(struct run_report *report, struct histogram *recent)
{
    struct histogram all;
    pool_rtt(report->pool, &all);
    if (all.count < report->recorded_rtt.count)
        memset(&report->recorded_rtt, 0, sizeof(report->recorded_rtt));
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        if (all.buckets[i] > report->recorded_rtt.buckets[i])
            histogram_add_many(recent, histogram_bucket_value(i),
                               all.buckets[i] - report->recorded_rtt.buckets[i]);
    report->recorded_rtt = all;
}

static void write_record(struct run_report *report, const struct sample *sample)
{
    struct row_rates rates = close_period(&report->record, &report->plan, sample);
    if (!jsonl_enabled(&report->json) || (report->plan.summary_only && !report->interval_ns))
        return;
    struct histogram recent = {0};
    if (report->pool)
        take_recent_rtt(report, &recent);
    struct json_object *line = jsonl_line("interval");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_double(line, "length_s", rates.seconds);
    jsonl_add_double(line, "requests_per_s", rates.answered);
    jsonl_add_double(line, "served_per_s", rates.received);
    jsonl_add_double(line, "bytes_per_s", rates.kib * 1024);
    jsonl_add_double(line, "rdma_in_bytes_per_s", rates.kib_in * 1024);
    jsonl_add_double(line, "rdma_out_bytes_per_s", rates.kib_out * 1024);
    jsonl_add_double(line, "send_us", rates.send_us);
    jsonl_add_double(line, "rtt_mean_us", rates.rtt_us);
    summary_add_rtt(line, &recent);
    jsonl_add_double(line, "cpu_percent", rates.cpu_percent);
    jsonl_write(&report->json, line);
}

static void show_progress(struct run_report *report, const struct sample *sample,
                          const struct row_rates *rates)
{
    char note[160];
    snprintf(note, sizeof(note), "%s%s%.0f requests/s, %" PRIu64 " reconnects, %" PRIu64 " faults",
             report->activity ?: "", report->activity ? "; " : "",
             fmax(rates_or(rates->answered, 0), rates_or(rates->received, 0)),
             sample->counts.of[COUNT_BREAKS], counts_faults(&sample->counts));
    progress_show(&report->progress, sample->time_ns - report->began_ns, report->length_ns, note);
}

void report_waiting(struct run_report *report, const char *activity, int64_t now_ns)
{
    if (now_ns - report->waiting_shown_ns < NS_PER_S)
        return;
    report->waiting_shown_ns = now_ns;
    progress_show(&report->progress, now_ns - report->run_began_ns, 0, activity);
}

static void print_row(struct run_report *report, const struct sample *sample)
{
    char text[RATES_TEXT];
    struct row_rates rates = close_period(&report->row, &report->plan, sample);
    progress_clear(&report->progress);
    if (!report->plan.summary_only && report->text && report->plan.show_perfdata)
        perfdata_row(&report->perfdata, &report->plan, &rates);
    else if (!report->plan.summary_only)
        report_line(report, "%s\n", rates_row_text(&report->plan, &rates, text));
    show_progress(report, sample, &rates);
}

void report_row(struct run_report *report, const struct sample *sample)
{
    if (sample->time_ns >= report->record.end_ns)
        write_record(report, sample);
    if (sample->time_ns >= report->row.end_ns)
        print_row(report, sample);
}

static bool is_long_enough(const struct period *period, const struct sample *sample)
{
    return sample->time_ns - period->from.time_ns >= MIN(period->length_ns, NS_PER_S) / 2;
}

/* The two sides stop a moment apart, and should still print the same number of rows. */
void report_last_sample(struct run_report *report, const struct sample *sample)
{
    if (is_long_enough(&report->record, sample))
        write_record(report, sample);
    if (is_long_enough(&report->row, sample))
        print_row(report, sample);
    progress_clear(&report->progress);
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

void report_average(struct run_report *report, const struct outcome *outcome)
{
    char text[RATES_TEXT];
    struct row_rates rates = rates_between(&report->plan, &outcome->first, &outcome->last);
    if (!report->plan.summary_only)
        puts("---------------------------------------------");
    printf("%s  (average)\n", rates_row_text(&report->plan, &rates, text));
    if (report->histogram)
        print_histogram(&outcome->rtt);
}
