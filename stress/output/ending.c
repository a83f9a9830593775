/* The result of a run. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/output/summary.h"
#include "common/paths/path_report.h"
#include "stress/output/report.h"

static uint64_t sum(const struct outcome *outcome, enum count count)
{
    return judge_sum(outcome->sides, outcome->side_count, count);
}

/* A count of 0 is reported only if it was measured. For lost messages, that means that every
 * message is accounted for. */
static uint64_t faults(const struct outcome *outcome, enum count count)
{
    bool complete = outcome->side_count == (outcome->stock_peer ? 1 : 2);
    for (size_t i = 0; i < outcome->side_count; i++)
        complete = complete && outcome->sides[i].totals.drained;
    uint64_t found = sum(outcome, count);
    bool measured = count == COUNT_LOST ? complete : outcome->first.time_ns && outcome->side_count;
    return found || measured ? found : SUMMARY_UNMEASURED;
}

static double per_second(const struct outcome *outcome, uint64_t count)
{
    int64_t ns = outcome->last.time_ns - outcome->first.time_ns;
    return ns > 0 ? (double)count * NS_PER_S / (double)ns : NAN;
}

static void add_sides(struct json_object *line, const struct outcome *outcome)
{
    struct json_object *sides = jsonl_add_array(line, "sides");
    for (const struct run_side *side = outcome->sides; side < outcome->sides + outcome->side_count;
         side++) {
        struct json_object *object = jsonl_add_object(sides, NULL);
        jsonl_add_string(object, "name", side->name);
        jsonl_add_string(object, "host", side->host);
        jsonl_add_double(object, "requests_per_s",
                         side->requests ? totals_rate(&side->totals) : NAN);
        jsonl_add_bool(object, "drained", side->totals.drained);
        for (enum count count = 0; count < COUNTS; count++)
            jsonl_add_uint(object, count_name(count), side->totals.counts.of[count]);
    }
}

/* With only two hosts, nothing tells which of them is slow. */
static void add_findings(struct json_object *line, const struct outcome *outcome)
{
    const char *hosts[] = {outcome->sides[0].host, outcome->sides[1].host};
    const struct finding slow = {.kind = FINDING_PAIR,
                                 .fault = FAULT_BANDWIDTH,
                                 .fails = true,
                                 .hosts = hosts,
                                 .host_count = 2};
    struct findings findings = {0};
    for (uint32_t i = 0; i < outcome->verdict.count && !findings.count; i++)
        if (outcome->verdict.codes[i] == REASON_BANDWIDTH)
            findings_add(&findings, &slow, "%s", outcome->verdict.reasons[i]);
    if (outcome->paths) {
        findings_merge(&findings, &outcome->paths->findings);
        path_report_add_coverage(line, outcome->paths);
    }
    findings_write(line, &findings);
    findings_free(&findings);
}

static void add_port(struct json_object *line, const struct outcome *outcome)
{
    struct json_object *ports = jsonl_add_array(line, "ports");
    struct port_total total = outcome_port_total(outcome);
    if (ports && outcome->port_measured)
        json_object_array_add(ports, port_total_to_json(&total, NULL));
}

void report_summary_line(struct run_report *report, const struct outcome *outcome)
{
    const struct totals *own = &outcome->sides[0].totals;
    struct reconnects reconnects = judge_reconnects(outcome->sides, outcome->side_count);
    bool ran = own->measured_ns;
    struct json_object *line = summary_line(&(struct summary){
        .verdict = &outcome->verdict,
        .path = outcome->path.transport ? &outcome->path : NULL,
        .sent = own->counts.of[COUNT_REQUESTS_SENT],
        .received = own->counts.of[COUNT_ACKS_RECEIVED],
        .lost = faults(outcome, COUNT_LOST),
        .duplicated = faults(outcome, COUNT_DUPLICATED),
        .reordered = faults(outcome, COUNT_REORDERED),
        .corrupt = faults(outcome, COUNT_CORRUPT),
        .reconnects = ran ? reconnects.all : SUMMARY_UNMEASURED,
        .rtt = &outcome->rtt,
        .requests_per_s = outcome->sides[0].requests ? totals_rate(own) : NAN,
    });
    report_add_times(report, line);
    jsonl_add_double(line, "duration_s", ran ? (double)own->measured_ns / NS_PER_S : NAN);
    if (ran)
        jsonl_add_uint(line, "unrequested_reconnects", reconnects.unrequested);
    else
        jsonl_add_null(line, "unrequested_reconnects");
    jsonl_add_double(line, "slowest_task_per_s", per_second(outcome, outcome->slowest_task));
    jsonl_add_double(line, "fastest_task_per_s", per_second(outcome, outcome->fastest_task));
    jsonl_add_bool(line, "pack", ran && report->plan.pack);
    jsonl_add_bool(line, "stock_peer", outcome->stock_peer);
    add_sides(line, outcome);
    add_port(line, outcome);
    add_findings(line, outcome);
    jsonl_write(&report->json, line);
}

static void print_details(const struct run_report *report, const struct outcome *outcome)
{
    char text[SUMMARY_TEXT];
    const uint64_t *own = outcome->sides[0].totals.counts.of;
    struct reconnects reconnects = judge_reconnects(outcome->sides, outcome->side_count);
    printf("\nrequests:   %" PRIu64 " sent, %" PRIu64 " answered, %" PRIu64 " served\n",
           own[COUNT_REQUESTS_SENT], own[COUNT_ACKS_RECEIVED], own[COUNT_ACKS_SENT]);
    printf("round trip: %s%s\n", summary_rtt_text(&outcome->rtt, text),
           outcome->rtt.count ? " (loaded)" : "");
    struct port_total total = outcome_port_total(outcome);
    printf("bandwidth:  %s\n", port_total_text(&total, (char[PORT_TOTAL_TEXT]){0}));
    printf("tasks:      slowest %.0f, fastest %.0f requests/s\n",
           per_second(outcome, outcome->slowest_task), per_second(outcome, outcome->fastest_task));
    printf("messages:  ");
    for (enum count fault = COUNT_LOST; fault <= COUNT_CORRUPT; fault++) {
        if (faults(outcome, fault) == SUMMARY_UNMEASURED)
            printf(" unknown");
        else
            printf(" %" PRIu64, faults(outcome, fault));
        printf(" %s%s", count_name(fault), fault < COUNT_CORRUPT ? "," : "");
    }
    puts(report->plan.verify ? "" : " (headers only: -v checks payloads too)");
    printf("reconnects: %" PRIu64 ", of which nobody asked for %" PRIu64 "\n", reconnects.all,
           reconnects.unrequested);
    for (size_t i = 0; i < report->health.count; i++)
        printf("port:       %s\n", health_text(&report->health, i, (char[HEALTH_TEXT]){0}));
    if (outcome->stock_peer)
        puts("peer:       the stock rds-stress, so these figures cover this side only");
}

int report_outcome(struct run_report *report, const struct outcome *outcome)
{
    bool passed = verdict_passed(&outcome->verdict);
    progress_clear(&report->progress);
    if (report->kept) {
        *report->kept = *outcome;
        return passed ? EXIT_PASS : EXIT_FAIL;
    }
    /* Scripts written for the stock tool may take the average row to mean that nothing broke. */
    if (report->started && report->text && !outcome->cut_short)
        report_average(report, outcome);
    if (outcome->paths && (report->text || report->details)) {
        putchar('\n');
        path_report_print(outcome->paths, stdout);
    }
    if (outcome->paths)
        path_report_write(outcome->paths, &report->json, false);
    if (report->started && report->details) {
        print_details(report, outcome);
        printf("verdict:    %s\n", passed ? "pass" : "FAIL");
    }
    report->started = false;
    if (report->warnings)
        verdict_warn(&outcome->verdict);
    report_summary_line(report, outcome);
    return passed ? EXIT_PASS : EXIT_FAIL;
}

int report_no_run(struct run_report *report, const struct verdict *why)
{
    return report_outcome(report, &(struct outcome){.verdict = *why});
}
