/* The result of a cluster run, as the leader prints it. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/output/summary.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/result.h"
#include "stress/cluster/subnets.h"
#include "stress/plan/address.h"

#define BYTES_PER_MB 1e6

static int widest_name(const struct cluster_state *cluster)
{
    size_t width = strlen("host");
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        width = MAX(width, strlen(cluster->hosts.names[rank]));
    return (int)width;
}

static void print_cell(double value)
{
    if (isnan(value))
        printf(" %10s", "-");
    else
        printf(" %10.2f", value);
}

static void print_node(const struct cluster_state *cluster, size_t subnet, size_t rank, int width)
{
    const struct node_port *port = subnets_port(cluster, subnet, rank);
    struct test medians = outliers_node_medians(cluster, subnet, rank);
    printf("%4zu  %-*s  %-10s", rank, width, cluster->hosts.names[rank], port ? port->name : "-");
    print_cell(medians.rtt_us);
    if (cluster->options->cluster.under_load)
        print_cell(medians.loaded_rtt_us);
    print_cell(medians.bytes_per_s / BYTES_PER_MB);
    printf("  %s\n", cluster->nodes[rank].suspect && cluster_is_alive(cluster, rank)
                         ? "suspect"
                         : result_state(cluster, rank));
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

static void print_subnet(const struct cluster_state *cluster, size_t subnet)
{
    struct threshold thresholds[MEASURES];
    bool under_load = cluster->options->cluster.under_load;
    int width = widest_name(cluster);
    putchar('\n');
    if (cluster->subnets[subnet].name[0])
        printf("subnet %s\n", cluster->subnets[subnet].name);
    printf("rank  %-*s  %-10s %10s%s %10s  state\n", width, "host", "port", "rtt us",
           under_load ? "  loaded us" : "", "MB/s");
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        print_node(cluster, subnet, rank, width);
    putchar('\n');
    outliers_measure(cluster, subnet, thresholds);
    print_threshold("latency:", &thresholds[MEASURE_LATENCY], 1, "us");
    print_threshold("bandwidth:", &thresholds[MEASURE_BANDWIDTH], BYTES_PER_MB, "MB/s");
    double loaded = under_load ? outliers_loaded_median(cluster, subnet) : NAN;
    if (!isnan(loaded))
        printf("under load: median %.2f us, %.1f times that of the quiet fabric\n", loaded,
               loaded / thresholds[MEASURE_LATENCY].median);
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
    char text[SUMMARY_TEXT];
    const uint64_t *counts = sum->counts.of;
    printf("cluster:    %zu nodes, pattern %s\n", cluster->hosts.count,
           pattern_name(cluster->options->cluster.pattern));
    if (worker->path.transport)
        printf("path:       %s\n", summary_path_text(&worker->path, text));
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        print_subnet(cluster, subnet);
    printf("\nrequests:   %" PRIu64 " sent, %" PRIu64 " answered%s\n", counts[COUNT_REQUESTS_SENT],
           counts[COUNT_ACKS_RECEIVED],
           cluster->options->plan.verify ? ""
                                         : " (headers only were checked: -v checks payloads too)");
    print_untested(cluster);
    print_suspects(cluster);
    printf("verdict:    %s\n", verdict_passed(&cluster->verdict) ? "pass" : "FAIL");
}
