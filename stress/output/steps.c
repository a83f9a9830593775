/* The table of a sweep: a row for each run. */
#include <inttypes.h>
#include <stdio.h>

#include "common/output/summary.h"
#include "stress/output/report.h"

struct run_report report_for_step(const struct run_report *report, struct outcome *outcome)
{
    return (struct run_report){.faults = true,
                               .outages = report->outages || report->details,
                               .json = report->json,
                               .command = report->command,
                               .interval_ns = report->interval_ns,
                               .kept = outcome};
}

static void print_heading(struct run_report *report, const struct run_report *step)
{
    report_setting(report, &step->kept->path, step->numa);
    report_line(report, "%8s %6s %11s %11s %10s %10s %6s  %s\n", "size", "depth", "requests/s",
                "tx+rx MiB/s", "p50 us", "p99 us", "cpu %", "verdict");
}

static const char *percentile_text(const struct histogram *rtt, double percent, char text[32])
{
    snprintf(text, 32, "%.2f", (double)histogram_percentile(rtt, percent) / NS_PER_US);
    return rtt->count ? text : "-";
}

static void log_step(struct run_report *report, const struct outcome *outcome,
                     const struct row_rates *rates)
{
    struct json_object *line = jsonl_line("step");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_uint(line, "request_bytes", report->plan.request_size);
    jsonl_add_uint(line, "depth", report->plan.depth);
    jsonl_add_string(line, "verdict", verdict_passed(&outcome->verdict) ? "pass" : "fail");
    jsonl_add_double(line, "requests_per_s", rates->answered);
    jsonl_add_double(line, "bytes_per_s", rates->kib * 1024);
    summary_add_rtt(line, &outcome->rtt);
    jsonl_add_double(line, "cpu_percent", rates->cpu_percent);
    jsonl_write(&report->json, line);
}

void report_step(struct run_report *report, const struct run_report *step, bool first)
{
    const struct outcome *outcome = step->kept;
    char p50[32], p99[32];
    report->json = step->json;
    if (!outcome->first.time_ns)
        return;
    report->plan = step->plan;
    struct row_rates rates = rates_between(&step->plan, &outcome->first, &outcome->last);
    if (first)
        print_heading(report, step);
    report_line(report, "%8" PRIu64 " %6" PRIu64 " %11.0f %11.2f %10s %10s %6.2f  %s\n",
                step->plan.request_size, step->plan.depth, rates_or(rates.answered, 0),
                rates_or(rates.kib, 0) / 1024, percentile_text(&outcome->rtt, 50, p50),
                percentile_text(&outcome->rtt, 99, p99), rates_or(rates.cpu_percent, -1),
                verdict_passed(&outcome->verdict) ? "pass" : "FAIL");
    log_step(report, outcome, &rates);
}
