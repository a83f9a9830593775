#include "ping/host_report.h"

#include <math.h>
#include <string.h>

#include "common/base/number.h"
#include "common/output/table.h"
#include "common/paths/path_report.h"
#include "ping/findings.h"

static bool has_passed(const struct ping_target *target)
{
    return target_passed(target_pinged(target));
}

/* Returns how many targets failed. */
static size_t add_up(const struct ping_run *run, struct ping_result *total)
{
    size_t failed = 0;
    total->duration_ns = run->duration_ns;
    for (const struct ping_target *target = run->targets; target < run->targets + run->count;
         target++) {
        const struct ping_target *pinged = target_pinged(target);
        ping_result_add(total, target);
        if (target_passed(pinged))
            continue;
        failed++;
        /* A target's last reason is the one with the cause and the remedy. */
        verdict_fail(&total->verdict, "%s%s%s: %s", target->host, target->port[0] ? " port " : "",
                     target->port, target_reason(pinged, pinged->reason_count - 1));
    }
    return failed;
}

static const char *result_word(const struct ping_target *target)
{
    if (target_passed(target))
        return "ok";
    if (target->diagnosis)
        return diagnosis_name(target->diagnosis);
    return target->probe.tracker.counts.received ? "over_limit" : "not_tested";
}

static void add_percentile(struct json_object *row, const char *key, const struct histogram *times,
                           double percent)
{
    jsonl_add_double(row, key,
                     times->count ? (double)histogram_percentile(times, percent) / NS_PER_US : NAN);
}

static struct json_object *name_cells(const struct ping_target *target)
{
    char address[URDS_ADDR_TEXT];
    struct json_object *row = json_object_new_object();
    jsonl_add_string(row, "host", target->host);
    jsonl_add_string(row, "port", target->port);
    jsonl_add_string(row, "local_port", target->local_port);
    if (!IN6_IS_ADDR_UNSPECIFIED(&target->probe.address.ip))
        jsonl_add_string(row, "address", urds_addr_host(&target->probe.address, address));
    return row;
}

static struct json_object *table_row(const struct ping_target *target)
{
    struct ping_result result;
    struct json_object *row = name_cells(target);
    ping_result_of(&result, target_pinged(target));
    if (result.path)
        jsonl_add_string(row, "transport", urds_transport_name(result.path->transport));
    jsonl_add_uint(row, "sent", result.counts.sent);
    jsonl_add_uint(row, "received", result.counts.received);
    jsonl_add_uint(row, "lost_outbound", result.loss.outbound);
    jsonl_add_uint(row, "lost_inbound", result.loss.inbound);
    add_percentile(row, "network", &result.network, 50);
    add_percentile(row, "prober", &result.prober, 50);
    add_percentile(row, "min", &result.rtt, 0);
    add_percentile(row, "p50", &result.rtt, 50);
    add_percentile(row, "max", &result.rtt, 100);
    add_percentile(row, "responder", &result.responder, 50);
    jsonl_add_string(row, "result", result_word(target_pinged(target)));
    return row;
}

static const struct column columns[] = {
    {"Host", "host", .width = WIDTH_FITTED, .left = true},
    {"Port", "port", .width = WIDTH_FITTED, .left = true, .extra = "ports"},
    {"From", "local_port", .width = WIDTH_FITTED, .left = true, .extra = "ports"},
    {"Address", "address", .width = WIDTH_FITTED, .left = true},
    {"Trans", "transport", .width = 6, .left = true},
    {"Sent", "sent", .width = 6},
    {"Rcvd", "received", .width = 6},
    {"LostOut", "lost_outbound", .width = 7, .extra = "datagram"},
    {"LostIn", "lost_inbound", .width = 6, .extra = "datagram"},
    {"Min_us", "min", .width = 10, .format = cell_one_decimal, .extra = "times"},
    {"P50_us", "p50", .width = 10, .format = cell_one_decimal, .extra = "times"},
    {"Max_us", "max", .width = 10, .format = cell_one_decimal, .extra = "times"},
    {"Net_us", "network", .width = 10, .format = cell_one_decimal, .extra = "datagram"},
    {"Prob_us", "prober", .width = 10, .format = cell_one_decimal, .extra = "datagram"},
    {"Resp_us", "responder", .width = 10, .format = cell_one_decimal, .extra = "details"},
    {"Result", "result", .left = true},
    {0},
};

static void print_table(const struct ping_run *run, size_t failed)
{
    const struct ping_options *options = &run->options;
    struct layout layout;
    char extras[32];
    snprintf(extras, sizeof(extras), "%s,%s",
             options->multicast  ? ""
             : options->datagram ? "times,details,datagram"
             : options->details  ? "times,details"
                                 : "times",
             options->all_ports ? "ports" : "");
    layout_init(&layout, columns, (struct layout_style){.extras = extras});
    for (size_t i = 0; i < run->count; i++) {
        struct json_object *row = name_cells(&run->targets[i]);
        layout_fit(&layout, row);
        json_object_put(row);
    }
    if (failed || !options->quiet)
        layout_print(&layout, NULL, stdout);
    for (size_t i = 0; i < run->count; i++) {
        if (options->quiet && has_passed(&run->targets[i]))
            continue;
        struct json_object *row = table_row(&run->targets[i]);
        layout_print(&layout, row, stdout);
        json_object_put(row);
    }
}

static void print_summary(const struct ping_run *run, const struct findings *findings,
                          size_t failed, bool passed)
{
    char time[NUMBER_TEXT];
    if (run->options.paths && !run->options.quiet) {
        putchar('\n');
        path_report_print(&run->paths, stdout);
    }
    if (run->report->details || run->options.topology_path)
        findings_print(findings, stdout);
    if (run->report->details || run->options.quiet)
        printf("%zu of %zu %s passed in %s%s\n%s\n", run->count - failed, run->count,
               run->options.all_ports ? "ports" : "hosts",
               number_duration_text(run->duration_ns, time),
               failed || passed ? "" : ", but not every path did", passed ? "PASS" : "FAIL");
}

static void write_json_rows(const struct ping_run *run)
{
    struct ping_result result;
    for (size_t i = 0; i < run->count; i++) {
        const struct ping_target *target = &run->targets[i];
        if (run->options.quiet && has_passed(target))
            continue;
        ping_result_of(&result, target_pinged(target));
        struct json_object *line = ping_summary_line(run->report, &result);
        jsonl_add_string(line, "type", "host");
        jsonl_add_string(line, "host", target->host);
        if (run->options.all_ports) {
            jsonl_add_string(line, "port", target->port);
            jsonl_add_string(line, "local_port", target->local_port);
        }
        ping_report_json(run->report, line);
    }
}

/* Programs take an empty list of suspects to mean that all is well. So a host that fails is also a
 * suspect if there was no other to compare it with, and its finding could only name the pair. */
static bool is_suspect(const struct ping_run *run, const struct findings *findings,
                       const char *host)
{
    for (size_t i = 0; i < findings->count && !run->options.all_ports; i++) {
        const struct finding *finding = &findings->of[i];
        for (size_t j = 0; finding->kind == FINDING_PAIR && j < finding->host_count; j++)
            if (strcmp(finding->hosts[j], host) == 0)
                return true;
    }
    return findings_suspect(findings, host);
}

/* Lists each host that has a failed target once, or only those of them that are suspects. */
static void add_failed_hosts(struct json_object *names, const struct ping_run *run,
                             const struct findings *findings)
{
    const char *own_name = findings ? ping_own_name(run) : "";
    bool has_own_name = false;
    size_t last_added = SIZE_MAX;
    for (const struct ping_target *target = run->targets; target < run->targets + run->count;
         target++) {
        if (has_passed(target) || target->host_index == last_added ||
            (findings && !is_suspect(run, findings, target_pinged(target)->host)))
            continue;
        jsonl_add_string(names, NULL, target->host);
        last_added = target->host_index;
        has_own_name |= strcmp(target->host, own_name) == 0;
    }
    if (findings && !has_own_name && findings_suspect(findings, own_name))
        jsonl_add_string(names, NULL, own_name);
}

static void write_json_summary(const struct ping_run *run, const struct ping_result *total,
                               const struct findings *findings)
{
    struct json_object *line = ping_summary_line(run->report, total);
    jsonl_add_uint(line, "hosts", run->host_count);
    add_failed_hosts(jsonl_add_array(line, "failed_hosts"), run, NULL);
    add_failed_hosts(jsonl_add_array(line, "suspects"), run, findings);
    if (run->options.paths)
        path_report_add_coverage(line, &run->paths);
    findings_write(line, findings);
    ping_report_json(run->report, line);
}

bool host_report_print(const struct ping_run *run)
{
    struct ping_result total = {0};
    struct findings findings = {0};
    findings_judge(&run->paths.findings, &total.verdict);
    size_t failed = add_up(run, &total);
    ping_find_faults(run, &findings);
    if (run->options.json) {
        write_json_rows(run);
        path_report_write(&run->paths, &run->report->json, run->options.quiet);
    } else {
        print_table(run, failed);
        if (!run->options.quiet)
            ping_report_clocks(&total);
        print_summary(run, &findings, failed, verdict_passed(&total.verdict));
    }
    ping_report_flush(run->report);
    verdict_warn(&total.verdict);
    if (run->options.json)
        write_json_summary(run, &total, &findings);
    findings_free(&findings);
    return verdict_passed(&total.verdict);
}
