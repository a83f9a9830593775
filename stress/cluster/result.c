#include "stress/cluster/result.h"

#include <math.h>

#include "common/output/summary.h"
#include "common/paths/path_report.h"
#include "stress/cluster/cluster_loads.h"
#include "stress/cluster/evidence.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/processor_limit.h"
#include "stress/cluster/subnets.h"
#include "stress/plan/address.h"

static void add_node(struct json_object *nodes, const struct cluster_state *cluster, size_t rank)
{
    char text[URDS_ADDR_TEXT];
    const char *names[MAX_NODE_PORTS];
    const struct cluster_node *node = &cluster->nodes[rank];
    struct json_object *object = jsonl_add_object(nodes, NULL);
    jsonl_add_uint(object, "rank", rank);
    jsonl_add_string(object, "host", cluster->hosts.names[rank]);
    jsonl_add_string(object, "address",
                     address_is_any(&node->address) ? NULL : urds_addr_host(&node->address, text));
    jsonl_add_string(object, "state", result_state(cluster, rank));
    jsonl_add_double(object, "requests_per_s", totals_rate(&node->totals));
    switches_write_ports(object, cluster, rank);
    jsonl_add_double(object, "busy_percent",
                     node->busy_ppm ? 100.0 * (double)node->busy_ppm / PARTS_PER_MILLION : NAN);
    struct json_object *untested = jsonl_add_array(object, "untested_ports");
    for (size_t i = 0, count = subnets_untested(cluster, rank, names); i < count; i++)
        jsonl_add_string(untested, NULL, names[i]);
}

static void add_threshold(struct json_object *to, const char *key,
                          const struct threshold *threshold)
{
    struct json_object *object = jsonl_add_object(to, key);
    jsonl_add_double(object, "median", threshold->median);
    jsonl_add_double(object, "reference", threshold->reference);
    jsonl_add_double(object, "limit", threshold->limit);
    jsonl_add_double(object, "noise_percent", 100 * threshold->noise);
}

static void add_subnet(struct json_object *subnets, const struct cluster_state *cluster,
                       size_t subnet)
{
    struct threshold thresholds[JUDGED_METRICS];
    struct json_object *object = jsonl_add_object(subnets, NULL);
    outliers_measure(cluster, subnet, thresholds);
    jsonl_add_string(object, "subnet", cluster->subnets[subnet].name);
    add_threshold(object, "rtt_us", &thresholds[METRIC_RTT]);
    add_threshold(object, "bytes_per_s", &thresholds[METRIC_BANDWIDTH]);
    jsonl_add_double(object, "loaded_rtt_us",
                     matrix_median(&cluster->matrix, subnet, METRIC_LOADED_RTT));
}

static double whole_ns(double us)
{
    return us > 0 ? round(us * NS_PER_US) / NS_PER_US : NAN;
}

static struct json_object *pair_object(const struct cluster_state *cluster, size_t subnet,
                                       size_t from, size_t to)
{
    const struct matrix_pair *pair = cluster_pair(cluster, subnet, from, to);
    struct json_object *object = json_object_new_object();
    jsonl_add_string(object, "from", cluster->hosts.names[from]);
    jsonl_add_string(object, "to", cluster->hosts.names[to]);
    jsonl_add_double(object, "rtt_us", whole_ns(pair->of[METRIC_RTT]));
    jsonl_add_nonzero(object, "bytes_per_s", (uint64_t)fmaxf(ceilf(pair->of[METRIC_BANDWIDTH]), 0));
    if (cluster->subnets[subnet].name[0])
        jsonl_add_string(object, "subnet", cluster->subnets[subnet].name);
    if (cluster->options->cluster.under_load)
        jsonl_add_double(object, "loaded_rtt_us", whole_ns(pair->of[METRIC_LOADED_RTT]));
    if (pair->tests > 1)
        jsonl_add_bool(object, "retested", true);
    if (pair->outliers)
        jsonl_add_bool(object, "outlier", true);
    if (pair->breaks)
        jsonl_add_uint(object, "reconnects", pair->breaks);
    if (pair->error)
        jsonl_add_string(object, "error", pair->error);
    return object;
}

static void write_with_pairs(struct jsonl *out, const struct cluster_state *cluster,
                             struct json_object *line)
{
    static struct jsonl_stream stream;
    char limit[PROCESSOR_LIMIT_TEXT];
    struct json_object *nodes = jsonl_add_array(line, "nodes"),
                       *subnets = jsonl_add_array(line, "subnets");
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        add_node(nodes, cluster, rank);
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        add_subnet(subnets, cluster, subnet);
    struct loads loads = cluster_loads(cluster);
    loads_write(line, &loads);
    loads_free(&loads);
    switches_write(line, cluster);
    jsonl_add_string(line, "processor_warning", processor_limit_text(cluster, limit));
    evidence_write(line, cluster);
    if (cluster->options->plan.paths)
        path_report_add_coverage(line, &cluster->paths);
    path_report_write(&cluster->paths, out, false);
    jsonl_stream_begin(&stream, out, line, "pairs");
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        for (size_t from = 0; from < cluster->hosts.count; from++)
            for (size_t to = 0; to < cluster->hosts.count; to++)
                if (cluster_pair(cluster, subnet, from, to))
                    jsonl_stream_add(&stream, pair_object(cluster, subnet, from, to));
    jsonl_stream_end(&stream);
}

/* "None" can be said only of messages that were sent, and "none lost" only of all of them. */
static uint64_t known(uint64_t count, bool measured)
{
    return count || measured ? count : SUMMARY_UNMEASURED;
}

void result_write(struct jsonl *out, const struct cluster_state *cluster,
                  const struct rank_worker *worker, const struct cluster_totals *sum)
{
    const struct totals *own = &cluster->nodes[cluster->rank].totals;
    const uint64_t *faults = sum ? sum->counts.of : own->counts.of;
    uint64_t breaks = own->counts.of[COUNT_BREAKS];
    bool ran = faults[COUNT_LINKS],
         complete = sum ? sum->complete : verdict_passed(&cluster->verdict);
    if (!jsonl_enabled(out))
        return;
    struct json_object *line = summary_line(&(struct summary){
        .verdict = &cluster->verdict,
        .path = worker->path.transport ? &worker->path : NULL,
        .sent = own->counts.of[COUNT_REQUESTS_SENT],
        .received = own->counts.of[COUNT_ACKS_RECEIVED],
        .lost = known(faults[COUNT_LOST], ran && complete),
        .duplicated = known(faults[COUNT_DUPLICATED], ran),
        .reordered = known(faults[COUNT_REORDERED], ran),
        .corrupt = known(faults[COUNT_CORRUPT], ran),
        .reconnects = known(sum ? sum->reconnects : breaks, ran),
        .rtt = &worker->rtt,
        .requests_per_s = totals_rate(own),
    });
    const struct run_report *report = worker->report;
    report_add_times(report, line);
    jsonl_add_double(line, "duration_s",
                     report->started ? (double)(worker->finished_ns - report->began_ns) / NS_PER_S
                                     : NAN);
    jsonl_add_string(line, "host", cluster->hosts.names[cluster->rank]);
    jsonl_add_uint(line, "rank", cluster->rank);
    jsonl_add_string(line, "pattern", pattern_name(cluster->options->cluster.pattern));
    jsonl_add_bool(line, "together", cluster->options->cluster.together);
    struct json_object *suspects = jsonl_add_array(line, "suspects");
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (cluster->nodes[rank].suspect)
            jsonl_add_string(suspects, NULL, cluster->hosts.names[rank]);
    findings_write(line, &cluster->findings);
    if (sum)
        write_with_pairs(out, cluster, line);
    else
        jsonl_write(out, line);
}
