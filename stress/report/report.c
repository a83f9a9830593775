/* The lines that come before a run, and those that its events cause. */
#include "stress/report/report.h"

#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/number.h"
#include "common/summary.h"
#include "stress/when.h"

#define MAX_FAULTS_SHOWN 10U

bool report_open(struct report *report, const struct options *options)
{
    const struct limits *limits = &options->plan.limits;
    bool details = !options->json && (options->details || isatty(STDOUT_FILENO));
    *report = (struct report){
        .text = !options->json,
        .details = details,
        .warnings = true,
        .faults = true,
        .outages = !options->json && !details &&
                   (limits->max_outage_ns || limits->max_reconnects != PLAN_UNLIMITED),
        .histogram = options->show_histogram,
    };
    return jsonl_open(&report->json, options->json, options->log_path) == 0;
}

bool report_close(struct report *report)
{
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    if (!written)
        warnx("cannot write to standard output");
    return jsonl_close(&report->json) == 0 && written;
}

bool report_failed(const struct report *report)
{
    return (report->text && ferror(stdout)) || (report->json.to_stdout && report->json.error);
}

void report_line(struct report *report, const char *format, ...)
{
    if (!report->text)
        return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

void report_params(struct report *report, const struct plan *plan)
{
    const char *const labels[] = {"Tasks", "Req size", "ACK size", "RDMA size"};
    const uint64_t values[] = {plan->tasks, plan->request_size, plan->ack_size, plan->rdma_size};
    report_line(report, "Options:\n");
    for (size_t i = 0; i < sizeof(values) / sizeof(values[0]); i++)
        report_line(report, "  %-10s %-7" PRIu64 "\n", labels[i], values[i]);
    report_line(report, "  %-10s%s%s%s%s", "RDMA opts", plan->rdma_once ? " use_once" : "",
                plan->rdma_get_mr ? " use_get_mr" : "", plan->rdma_fence ? " use_fence" : "",
                plan->rdma_cache ? " cache_mrs" : "");
    if (plan->rdma_alignment)
        report_line(report, " align=%" PRIu64, plan->rdma_alignment);
    else if (!(plan->rdma_once || plan->rdma_get_mr || plan->rdma_fence || plan->rdma_cache))
        report_line(report, " (defaults)");
    report_line(report, "\n\n");
}

void report_trace(struct report *report, const char *stage)
{
    char now[WHEN_TEXT];
    if (report->warnings && report->plan.trace)
        warnx("%s: %s", when_wall_text(clock_wall_ns(), now), stage);
}

void report_refusal(struct report *report, const struct urds_addr *caller,
                    const struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    if (report->warnings)
        warnx("refused a run from %s: %s", urds_addr_text(caller, text), why->reasons[0]);
}

static void log_start(struct report *report, const struct plan *plan, const struct urds_path *path)
{
    struct json_object *line = jsonl_line("start");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_string(line, "version", URDS_VERSION);
    summary_add_path(line, path);
    jsonl_add_uint(line, "tasks", plan->tasks);
    jsonl_add_uint(line, "depth", plan->depth);
    jsonl_add_uint(line, "request_bytes", plan->request_size);
    jsonl_add_uint(line, "ack_bytes", plan->ack_size);
    jsonl_add_uint(line, "rdma_bytes", plan_transfer_bytes(plan));
    jsonl_add_bool(line, "verify", plan->verify);
    jsonl_add_bool(line, "one_way", plan->one_way);
    jsonl_add_bool(line, "pack", plan->pack);
    jsonl_add_string(line, "numa_warning", report->numa);
    jsonl_add_nonzero(line, "rate_cap_per_s", plan->rate);
    jsonl_write(&report->json, line);
}

/* Scripts look for the stock line, although between our own the tasks start as soon as their links
 * are up. */
void report_plan(struct report *report, const struct plan *plan)
{
    report->plan = *plan;
    report_line(report, "negotiated options, tasks will start in 2 seconds\n");
}

void report_setting(struct report *report, const struct urds_path *path, const char *numa)
{
    char text[SUMMARY_TEXT];
    if (report->details && path)
        printf("path: %s\n", summary_path_text(path, text));
    if (report->details && numa[0])
        printf("numa: %s\n", numa);
    if (report->plan.pack)
        report_line(report, "packing: several messages per frame (--pack)\n");
}

void report_start(struct report *report, const struct urds_path *path)
{
    const struct plan *plan = &report->plan;
    report->started = true;
    report->faults_shown = 0;
    log_start(report, plan, path);
    report_line(report, "Starting up....\n");
    report_setting(report, path, report->numa);
    if (report->text && plan->show_perfdata)
        perfdata_start(&report->perfdata, path && path->transport == URDS_TRANSPORT_KERNEL);
    else
        report_line(report, "%4s %6s %6s %10s %10s %10s %7s %8s %5s\n", "tsks", "tx/s", "rx/s",
                    "tx+rx K/s", "mbi K/s", "mbo K/s", "tx us/c", "rtt us", "cpu %");
}

static void print_event(FILE *to, const struct urds_event *event)
{
    char when[WHEN_TEXT], text[URDS_EVENT_TEXT], length[NUMBER_TEXT];
    when_wall_text((int64_t)(event->time_ns - event->outage_ns), when);
    if (event->type == URDS_EVENT_LINK_UP)
        fprintf(to, "outage: the link to %s was down from %s for %s (%s)\n",
                urds_addr_text(&event->peer, text), when,
                number_duration_text((int64_t)event->outage_ns, length),
                urds_reason_name(event->reason));
    else
        fprintf(to, "%s: %s\n", when, urds_event_text(event, text));
}

void report_event(struct report *report, const struct urds_event *event)
{
    char text[URDS_EVENT_TEXT];
    bool routine = event->type == URDS_EVENT_LINK_UP
                       ? !event->outage_ns
                       : event->type == URDS_EVENT_LINK_DOWN && event->reason == URDS_REASON_CLOSED;
    if (report->plan.trace)
        report_trace(report, urds_event_text(event, text));
    if (routine)
        return;
    if (jsonl_enabled(&report->json)) {
        struct json_object *line = summary_event_line(event);
        jsonl_add_string(line, "local", urds_addr_text(&event->local, text));
        if (event->outage_ns)
            jsonl_add_double(line, "outage_start_s",
                             (double)(event->time_ns - event->outage_ns) / NS_PER_S);
        jsonl_write(&report->json, line);
    }
    if (report->details)
        print_event(stdout, event);
    else if (report->outages && event->reason != URDS_REASON_RESET)
        print_event(stderr, event);
}

void report_fault(struct report *report, const char *text)
{
    if (!report->faults || report->faults_shown == MAX_FAULTS_SHOWN)
        return;
    report->faults_shown++;
    struct json_object *line = jsonl_line("fault");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_string(line, "detail", text);
    jsonl_write(&report->json, line);
    warnx("%s", text);
}
