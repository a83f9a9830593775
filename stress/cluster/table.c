/* The result of a cluster run, as the leader prints it. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/output/summary.h"
#include "common/output/table.h"
#include "common/paths/path_report.h"
#include "stress/cluster/cluster_loads.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/processor_limit.h"
#include "stress/cluster/result.h"
#include "stress/cluster/subnets.h"
#include "stress/output/load_tables.h"

#define BYTES_PER_MB 1e6

static void format_figure(struct json_object *value, char text[CELL_TEXT])
{
    snprintf(text, CELL_TEXT, "%.2f", json_object_get_double(value));
}

/* The columns of text begin with a space, to stand further from their neighbours. */
static const struct column node_columns[] = {
    {"rank", "rank", .width = 4},
    {" host", "host", WIDTH_FITTED, .left = true},
    {" port", "port", 11, .left = true},
    {"idle rtt us", "rtt_us", 12, .format = format_figure},
    {"loaded rtt us", "loaded_rtt_us", 14, .format = format_figure, .extra = "loaded"},
    {"MB/s", "mb_per_s", 10, .format = format_figure},
    {" state", "state", WIDTH_FITTED, .left = true},
    {0},
};

static void add_text_cell(struct json_object *row, const char *key, const char *text)
{
    char padded[HOSTS_MAX_NAME + 2];
    snprintf(padded, sizeof(padded), " %s", text);
    jsonl_add_string(row, key, padded);
}

static struct json_object *node_row(const struct cluster_state *cluster, size_t subnet, size_t rank,
                                    const struct node_medians *medians)
{
    const struct node_port *port = subnets_port(cluster, subnet, rank);
    bool suspect = cluster->nodes[rank].suspect && cluster_is_alive(cluster, rank);
    bool untested = cluster_is_alive(cluster, rank) && isnan(medians->of[METRIC_RTT]);
    struct json_object *row = json_object_new_object();
    jsonl_add_uint(row, "rank", rank);
    add_text_cell(row, "host", cluster->hosts.names[rank]);
    add_text_cell(row, "port", port ? port->name : "-");
    jsonl_add_double(row, "rtt_us", medians->of[METRIC_RTT]);
    jsonl_add_double(row, "loaded_rtt_us", medians->of[METRIC_LOADED_RTT]);
    jsonl_add_double(row, "mb_per_s", medians->of[METRIC_BANDWIDTH] / BYTES_PER_MB);
    add_text_cell(row, "state",
                  suspect    ? "suspect"
                  : untested ? "untested"
                             : result_state(cluster, rank));
    return row;
}

static void print_nodes(const struct cluster_state *cluster, size_t subnet)
{
    struct node_medians *medians =
        matrix_node_medians(&cluster->matrix, subnet, cluster->hosts.count);
    struct json_object *rows = json_object_new_array();
    struct layout layout;
    layout_init(&layout, node_columns,
                (struct layout_style){.all_extras = cluster->options->cluster.under_load});
    for (size_t rank = 0; medians && rows && rank < cluster->hosts.count; rank++) {
        json_object_array_add(rows, node_row(cluster, subnet, rank, &medians[rank]));
        layout_fit(&layout, value_item(rows, rank));
    }
    layout_print(&layout, NULL, stdout);
    for (size_t rank = 0; rank < value_length(rows); rank++)
        layout_print(&layout, value_item(rows, rank), stdout);
    json_object_put(rows);
    free(medians);
}

static void print_threshold(const char *label, const struct threshold *threshold, double unit,
                            const char *unit_name)
{
    if (isnan(threshold->median))
        return;
    printf("%-11s median %.2f, good pairs %.2f", label, threshold->median / unit,
           threshold->reference / unit);
    if (isnan(threshold->limit))
        printf(" %s; not judged with --rate, or where pairs share a port", unit_name);
    else
        printf(", limit %.2f %s", threshold->limit / unit, unit_name);
    if (!isnan(threshold->limit) && !isnan(threshold->noise))
        printf(", which allows for %.0f%% noise between tests", 100 * threshold->noise);
    putchar('\n');
}

static void print_subnet(const struct cluster_state *cluster, const struct loads *loads,
                         size_t subnet)
{
    struct threshold thresholds[JUDGED_METRICS];
    bool under_load = cluster->options->cluster.under_load;
    putchar('\n');
    if (cluster->subnets[subnet].name[0])
        printf("subnet %s\n", cluster->subnets[subnet].name);
    print_nodes(cluster, subnet);
    putchar('\n');
    if (subnet < loads->subnet_count)
        load_tables_print(loads, subnet, stdout);
    putchar('\n');
    outliers_measure(cluster, subnet, thresholds);
    print_threshold("latency:", &thresholds[METRIC_RTT], 1, "us (idle)");
    print_threshold("bandwidth:", &thresholds[METRIC_BANDWIDTH], BYTES_PER_MB, "MB/s");
    double loaded = under_load ? matrix_median(&cluster->matrix, subnet, METRIC_LOADED_RTT) : NAN;
    if (!isnan(loaded))
        printf("under load: median %.2f us, %.1f times that of the quiet fabric\n", loaded,
               loaded / thresholds[METRIC_RTT].median);
}

static void print_untested(const struct cluster_state *cluster)
{
    bool any = false;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const char *names[MAX_NODE_PORTS];
        size_t count = subnets_untested(cluster, rank, names);
        if (count)
            printf("%s%s", any ? ", " : "untested:   ", cluster->hosts.names[rank]);
        for (size_t i = 0; i < count; i++)
            printf(" %s", names[i]);
        any |= count > 0;
    }
    if (any)
        puts(cluster->options->cluster.all_ports ? "" : " (--all-ports tests every port)");
}

static void print_suspects(const struct cluster_state *cluster)
{
    bool any = false;
    printf("suspects:  ");
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        if (cluster->nodes[rank].suspect)
            printf(" %s", cluster->hosts.names[rank]);
        any |= cluster->nodes[rank].suspect;
    }
    puts(any ? "" : " none");
}

void result_print(const struct cluster_state *cluster, const struct rank_worker *worker,
                  const struct cluster_totals *sum)
{
    char text[SUMMARY_TEXT], skipped[SKIPPED_TEXT], total[PORT_TOTAL_TEXT];
    char limit[PROCESSOR_LIMIT_TEXT];
    const uint64_t *counts = sum->counts.of;
    printf("cluster:    %zu nodes, pattern %s%s\n", cluster->hosts.count,
           pattern_name(cluster->options->cluster.pattern),
           cluster->options->cluster.together ? ", all rails at once" : "");
    if (worker->path.transport)
        printf("path:       %s\n", summary_path_text(&worker->path, text));
    if (cluster->command.tasks)
        printf("tasks:      %" PRIu64 " on each node, paired (-t sets the number)\n",
               cluster->command.tasks);
    struct loads loads = cluster_loads(cluster);
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        print_subnet(cluster, &loads, subnet);
    putchar('\n');
    if (loads_total_text(&loads, total))
        printf("total:      %s\n", total);
    loads_free(&loads);
    if (processor_limit_text(cluster, limit))
        printf("processor:  %s\n", limit);
    printf("requests:   %" PRIu64 " sent, %" PRIu64 " answered%s\n", counts[COUNT_REQUESTS_SENT],
           counts[COUNT_ACKS_RECEIVED],
           cluster->options->plan.verify ? ""
                                         : " (headers only were checked: -v checks payloads too)");
    switches_print(cluster);
    print_untested(cluster);
    if (cluster->options->plan.paths) {
        putchar('\n');
        path_report_print(&cluster->paths, stdout);
    }
    findings_print(&cluster->findings, stdout);
    print_suspects(cluster);
    if (subnets_describe_skipped(cluster, skipped))
        printf("warning:    %s\n", skipped);
    printf("verdict:    %s\n", verdict_passed(&cluster->verdict) ? "pass" : "FAIL");
}
