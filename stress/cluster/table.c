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

static int widest_name(const struct roll *roll)
{
    size_t width = strlen("host");
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        width = MAX(width, strlen(roll->hosts.names[rank]));
    return (int)width;
}

static void print_cell(double value)
{
    if (isnan(value))
        printf(" %10s", "-");
    else
        printf(" %10.2f", value);
}

static void print_node(const struct roll *roll, size_t lane, size_t rank, int width)
{
    const struct node_port *port = lanes_port(roll, lane, rank);
    struct test medians = outliers_node_medians(roll, lane, rank);
    printf("%4zu  %-*s  %-10s", rank, width, roll->hosts.names[rank], port ? port->name : "-");
    print_cell(medians.rtt_us);
    if (roll->options->cluster.under_load)
        print_cell(medians.loaded_rtt_us);
    print_cell(medians.bytes_per_s / BYTES_PER_MB);
    printf("  %s\n", roll->nodes[rank].suspect && roll_is_alive(roll, rank)
                         ? "suspect"
                         : result_state(roll, rank));
}

static void print_yardstick(const char *label, const struct yardstick *stick, double unit,
                            const char *unit_name)
{
    if (isnan(stick->median))
        return;
    printf("%-11s median %.2f, good pairs %.2f", label, stick->median / unit,
           stick->reference / unit);
    if (isnan(stick->limit))
        printf(" %s; not judged with --rate, or where pairs share a port", unit_name);
    else
        printf(", limit %.2f %s", stick->limit / unit, unit_name);
    if (!isnan(stick->limit) && !isnan(stick->noise))
        printf(", which allows for %.0f%% noise between tests", 100 * stick->noise);
    putchar('\n');
}

static void print_lane(const struct roll *roll, size_t lane)
{
    struct yardstick sticks[MEASURES];
    bool under_load = roll->options->cluster.under_load;
    int width = widest_name(roll);
    putchar('\n');
    if (roll->lanes[lane].name[0])
        printf("subnet %s\n", roll->lanes[lane].name);
    printf("rank  %-*s  %-10s %10s%s %10s  state\n", width, "host", "port", "rtt us",
           under_load ? "  loaded us" : "", "MB/s");
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        print_node(roll, lane, rank, width);
    putchar('\n');
    outliers_measure(roll, lane, sticks);
    print_yardstick("latency:", &sticks[MEASURE_LATENCY], 1, "us");
    print_yardstick("bandwidth:", &sticks[MEASURE_BANDWIDTH], BYTES_PER_MB, "MB/s");
    double loaded = under_load ? outliers_loaded_median(roll, lane) : NAN;
    if (!isnan(loaded))
        printf("under load: median %.2f us, %.1f times that of the quiet fabric\n", loaded,
               loaded / sticks[MEASURE_LATENCY].median);
}

static void print_untested(const struct roll *roll)
{
    bool any = false;
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        const char *names[MAX_NODE_PORTS];
        size_t count = lanes_untested(roll, rank, names);
        if (count)
            printf("%s%s", any ? ", " : "untested:   ", roll->hosts.names[rank]);
        for (size_t i = 0; i < count; i++)
            printf(" %s", names[i]);
        any |= count > 0;
    }
    if (any)
        puts(roll->options->cluster.all_ports ? "" : " (--all-ports tests every port)");
}

static void print_suspects(const struct roll *roll)
{
    bool any = false;
    printf("suspects:  ");
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        if (roll->nodes[rank].suspect)
            printf(" %s", roll->hosts.names[rank]);
        any |= roll->nodes[rank].suspect;
    }
    puts(any ? "" : " none");
}

void result_print(const struct roll *roll, const struct worker *worker,
                  const struct grand_totals *grand)
{
    char text[SUMMARY_TEXT];
    const uint64_t *counts = grand->tally.of;
    printf("cluster:    %zu nodes, pattern %s\n", roll->hosts.count,
           pattern_name(roll->options->cluster.pattern));
    if (worker->path.transport)
        printf("path:       %s\n", summary_path_text(&worker->path, text));
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        print_lane(roll, lane);
    printf("\nrequests:   %" PRIu64 " sent, %" PRIu64 " answered%s\n", counts[COUNT_REQUESTS_SENT],
           counts[COUNT_ACKS_RECEIVED],
           roll->options->plan.verify ? ""
                                      : " (headers only were checked: -v checks payloads too)");
    print_untested(roll);
    print_suspects(roll);
    printf("verdict:    %s\n", verdict_passed(&roll->verdict) ? "pass" : "FAIL");
}
