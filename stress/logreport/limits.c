#include "stress/logreport/limits.h"

#include <math.h>

#include "common/base/clock.h"
#include "common/measure/thresholds.h"
#include "common/output/json_read.h"
#include "stress/logreport/units.h"
#include "stress/plan/min_bandwidth.h"

static void apply_min_rate(const struct report_request *request, const char *name,
                           struct json_object *figures, struct verdict *verdict)
{
    double rate = number_at(figures, "requests_per_s");
    if (request->min_rate && !(rate >= (double)request->min_rate))
        verdict_fail(verdict, "the requests a second of %s are %s, against --min-rate %s", name,
                     isnan(rate) ? "unknown" : units_rate(rate).text,
                     units_count((double)request->min_rate).text);
}

static void apply_max_p99(const struct report_request *request, const struct record *record,
                          struct verdict *verdict)
{
    double p99_us = number_at(value_at(record->summary, "rtt_us"), "p99");
    double limit_us = (double)request->max_p99_ns / NS_PER_US;
    if (p99_exceeds_limit(p99_us * NS_PER_US, request->max_p99_ns))
        verdict_fail(verdict, "the 99th percentile of %s is %s, against --max-p99 %s",
                     record_name(record), isnan(p99_us) ? "unknown" : units_us(p99_us).text,
                     units_us(limit_us).text);
}

/* The first rank's log has every node's rate. Returns whether it had any. */
static bool apply_min_rate_to_nodes(const struct report_request *request, struct json_object *nodes,
                                    struct verdict *verdict)
{
    bool found = false;
    for (size_t i = 0; i < value_length(nodes); i++) {
        struct json_object *node = value_item(nodes, i);
        if (isnan(number_at(node, "requests_per_s")))
            continue;
        found = true;
        apply_min_rate(request, string_at(node, "host"), node, verdict);
    }
    return found;
}

/* A cluster's rank that only answers in the pattern may have sent requests in a follow-up. */
static bool has_sent(const struct record *record)
{
    return number_at(record->summary, "sent") > 0 &&
           (!value_at(record->summary, "pattern") || value_at(record->summary, "requests_per_s"));
}

/* A side that only answered has no figures, but the run as a whole must have some. */
static void apply_rate_and_p99(const struct report_request *request, const struct run *run,
                               struct verdict *verdict)
{
    struct json_object *nodes = value_at(run->lead->summary, "nodes");
    bool by_node = apply_min_rate_to_nodes(request, nodes, verdict), any_sent = false;
    for (size_t i = 0; i < run->count; i++)
        any_sent |= has_sent(&run->records[i]);
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        if (any_sent ? !has_sent(record) : record != run->lead)
            continue;
        if (!by_node)
            apply_min_rate(request, record_name(record), record->summary, verdict);
        apply_max_p99(request, record, verdict);
    }
    if (request->max_p99_ns && run->count < value_length(nodes))
        verdict_fail(verdict, "--max-p99 needs the logs of all %zu nodes, and has %zu",
                     value_length(nodes), run->count);
}

static void apply_min_bandwidth(const struct report_request *request, struct run *run,
                                struct verdict *verdict)
{
    if (!bandwidth_limit_is_given(&request->min_bandwidth) || !run->lead->summary)
        return;
    run->min_bandwidth = request->min_bandwidth;
    if (value_at(run->lead->summary, "pattern") && !run->lead->pairs)
        verdict_fail(
            verdict,
            "--min-bandwidth needs the log of the cluster's leader, which alone has the pairs");
    else
        min_bandwidth_judge(&request->min_bandwidth, &run->loads, &run->findings, verdict);
}

void report_apply_limits(const struct report_request *request, struct run *run,
                         struct verdict *verdict)
{
    apply_min_bandwidth(request, run, verdict);
    apply_rate_and_p99(request, run, verdict);
}
