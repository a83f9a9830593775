/* The lines that come before a run, and those that its events cause. */
#include "stress/output/report.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/base/number.h"
#include "common/cli/signals.h"
#include "common/output/summary.h"
#include "stress/plan/address.h"
#include "stress/plan/stop.h"
#include "stress/plan/when.h"

#define MAX_FAULTS_SHOWN 10U
#define LOGGED_RUN_ID_MASK ((UINT64_C(1) << 48) - 1) /* so that a double holds it exactly */

bool report_open(struct run_report *report, const struct output_settings *options,
                 const struct limits *limits)
{
    bool details = !options->json && (options->details || isatty(STDOUT_FILENO));
    *report = (struct run_report){
        .text = !options->json,
        .details = details,
        .warnings = true,
        .faults = true,
        .outages = !options->json && !details &&
                   (limits->max_outage_ns || limits->max_reconnects != PLAN_UNLIMITED),
        .histogram = options->show_histogram,
        .command = options->command,
        .interval_ns = (int64_t)options->interval_ns,
        .progress.wanted = !options->json && progress_is_possible(),
    };
    bool opened = jsonl_open(&report->json, options->json, options->log_path) == 0;
    snprintf(report->json.writer, sizeof(report->json.writer), "%08x",
             (uint32_t)clock_wall_ns() ^ (uint32_t)getpid() << 10);
    return opened;
}

bool report_close(struct run_report *report)
{
    progress_clear(&report->progress);
    health_free(&report->health);
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    if (!written)
        warnx("cannot write to standard output");
    return jsonl_close(&report->json) == 0 && written;
}

bool report_failed(const struct run_report *report)
{
    return (report->text && ferror(stdout)) || report->json.stdout_lost;
}

uint64_t report_stop_cause(const struct run_report *report)
{
    return (uint64_t)signals_stop_requested() ?: report_failed(report) ? STOP_OUTPUT_LOST : 0;
}

void report_slow_close(struct run_report *report, unsigned tasks)
{
    if (report->warnings)
        warnx("warning: %u %s too long to close after the run, and had to be killed", tasks,
              tasks == 1 ? "task took" : "tasks took");
}

void report_check_log(struct run_report *report, struct verdict *verdict)
{
    if (report->json.log_error)
        verdict_fail(verdict, "the log %s has lost lines: %s", report->json.log_path,
                     strerror(-report->json.log_error));
    report->json.log_error = 0;
}

void report_line(struct run_report *report, const char *format, ...)
{
    if (!report->text)
        return;
    progress_clear(&report->progress);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

void report_params(struct run_report *report, const struct plan *plan)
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

void report_trace(struct run_report *report, const char *stage)
{
    char now[WHEN_TEXT];
    if (!report->warnings || !report->plan.trace)
        return;
    progress_clear(&report->progress);
    warnx("%s: %s", when_wall_text(clock_wall_ns(), now), stage);
}

void report_refusal(struct run_report *report, const struct urds_addr *caller,
                    const struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    if (report->warnings)
        warnx("refused a run from %s: %s", urds_addr_text(caller, text), why->reasons[0]);
}

static void add_origin(struct json_object *line, char **command)
{
    struct utsname system = {0};
    uname(&system);
    jsonl_add_string(line, "host", system.nodename);
    jsonl_add_string(line, "kernel", system.release);
    jsonl_add_string(line, "machine", system.machine);
    struct json_object *arguments = jsonl_add_array(line, "arguments");
    for (char **word = command; word && *word; word++)
        jsonl_add_string(arguments, NULL, *word);
}

static double seconds_if_given(uint64_t ns)
{
    return ns ? (double)ns / NS_PER_S : NAN;
}

static void add_limits(struct json_object *line, const struct limits *limits)
{
    struct json_object *object = jsonl_add_object(line, "limits");
    jsonl_add_nonzero(object, "min_rate_per_s", limits->min_rate);
    jsonl_add_double(object, "max_p99_us", seconds_if_given(limits->max_p99_ns) * 1e6);
    jsonl_add_double(object, "max_outage_s", (double)limits_outage_ns(limits) / NS_PER_S);
    if (limits->max_reconnects == PLAN_UNLIMITED)
        jsonl_add_null(object, "max_reconnects");
    else
        jsonl_add_uint(object, "max_reconnects", limits->max_reconnects);
    bandwidth_limit_write(object, &limits->min_bandwidth);
}

void report_add_times(const struct run_report *report, struct json_object *line)
{
    summary_add_time(line, clock_wall_ns());
    if (!report->run_id)
        return;
    jsonl_add_uint(line, "run_id", report->run_id & LOGGED_RUN_ID_MASK);
    jsonl_add_double(line, "run_elapsed_s",
                     (double)(clock_now_ns() - report->run_began_ns) / NS_PER_S);
}

struct json_object *report_start_line(const struct run_report *report, const struct urds_path *path)
{
    const struct plan *plan = &report->plan;
    struct json_object *line = jsonl_line("start");
    report_add_times(report, line);
    jsonl_add_int(line, "format", SUMMARY_FORMAT);
    jsonl_add_string(line, "version", URDS_VERSION);
    add_origin(line, report->command);
    summary_add_path(line, path);
    jsonl_add_uint(line, "tasks", plan->tasks);
    jsonl_add_bool(line, "paired", plan->paired);
    jsonl_add_uint(line, "depth", plan->depth);
    jsonl_add_uint(line, "request_bytes", plan->request_size);
    jsonl_add_uint(line, "ack_bytes", plan->ack_size);
    jsonl_add_uint(line, "rdma_bytes", plan_transfer_bytes(plan));
    jsonl_add_bool(line, "verify", plan->verify);
    jsonl_add_bool(line, "one_way", plan->one_way);
    jsonl_add_bool(line, "pack", plan->pack);
    jsonl_add_string(line, "numa_warning", report->numa);
    jsonl_add_nonzero(line, "rate_cap_per_s", plan->rate);
    jsonl_add_double(line, "planned_s", seconds_if_given((uint64_t)report->length_ns));
    add_limits(line, &plan->limits);
    return line;
}

/* Scripts look for this stock line, so it is printed even though, unless the peer is the stock
 * tool, the tasks start as soon as their links are up. */
void report_plan(struct run_report *report, const struct plan *plan)
{
    report->plan = *plan;
    report_line(report, "negotiated options, tasks will start in 2 seconds\n");
}

void report_setting(struct run_report *report, const struct urds_path *path, const char *numa)
{
    char text[SUMMARY_TEXT];
    if (report->details && path)
        printf("path: %s\n", summary_path_text(path, text));
    if (report->details && numa[0])
        printf("numa: %s\n", numa);
    if (report->plan.pack)
        report_line(report, "packing: several messages per frame (--pack)\n");
}

void report_start(struct run_report *report, const struct urds_path *path)
{
    const struct plan *plan = &report->plan;
    report->started = true;
    report->faults_shown = 0;
    jsonl_write(&report->json, report_start_line(report, path));
    health_log(&report->health, &report->json);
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

void report_event(struct run_report *report, const struct urds_event *event)
{
    char text[URDS_EVENT_TEXT];
    bool routine = event->type == URDS_EVENT_LINK_UP
                       ? !event->outage_ns
                       : event->type == URDS_EVENT_LINK_DOWN && event->reason == URDS_REASON_CLOSED;
    if (report->plan.trace)
        report_trace(report, urds_event_text(event, text));
    if (routine)
        return;
    if (event->reason != URDS_REASON_RESET || event->outage_ns >= STALL_LEAST_NS)
        report->stalls.link_failed_ns = clock_now_ns();
    progress_clear(&report->progress);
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

static void show_stall(struct run_report *report, const struct stall *stall, bool ended)
{
    char when[WHEN_TEXT], local[URDS_ADDR_TEXT], length[NUMBER_TEXT];
    const struct urds_addr *first = &report->pool->setup->endpoint.local;
    struct urds_addr task = address_with_port(first, first->port + stall->task);
    int64_t wall_ns = clock_wall_ns();
    struct json_object *line = jsonl_line("stall");
    summary_add_time(line, wall_ns);
    jsonl_add_string(line, "local", urds_addr_text(&task, local));
    jsonl_add_double(line, "outage_start_s", (double)(wall_ns - stall->length_ns) / NS_PER_S);
    jsonl_add_double(line, "outage_s", (double)stall->length_ns / NS_PER_S);
    jsonl_add_bool(line, "ended", ended);
    jsonl_write(&report->json, line);

    /* A busy host can stall a good run. Such a run keeps stderr empty, unless --max-outage shows
     * that the user cares about stalls. */
    if (!report->details && !(report->outages && report->plan.limits.max_outage_ns))
        return;
    progress_clear(&report->progress);
    fprintf(report->details ? stdout : stderr,
            "outage: the task at %s had no answer from %s for %s%s (its links stayed up)\n", local,
            when_text(stall->start_ns, when), number_duration_text(stall->length_ns, length),
            ended ? "" : ", when the run stopped");
}

void report_stalls(struct run_report *report, int64_t now_ns, bool stopping)
{
    struct stall stall;
    /* A paced burst reads no answer until it is full. */
    if (!report->pool || (report->plan.bursty && report->plan.rate))
        return;
    if (stalls_check(&report->stalls, report->pool, now_ns, &stall))
        show_stall(report, &stall, true);
    if (stopping && stalls_close(&report->stalls, now_ns, &stall))
        show_stall(report, &stall, false);
}

void report_fault(struct run_report *report, const char *text)
{
    if (!report->faults || report->faults_shown == MAX_FAULTS_SHOWN)
        return;
    report->faults_shown++;
    progress_clear(&report->progress);
    struct json_object *line = jsonl_line("fault");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_string(line, "detail", text);
    jsonl_write(&report->json, line);
    warnx("%s", text);
}
