#include "stress/cluster/cluster_loads.h"

#include <math.h>

#include "stress/cluster/subnets.h"
#include "stress/plan/address.h"
#include "stress/plan/min_bandwidth.h"

enum port_use pattern_port_use(enum pattern pattern)
{
    if (!pattern_shares_ports(pattern))
        return PORTS_ONE_PEER;
    return pattern == PATTERN_ALL_TO_ALL ? PORTS_ALL_PEERS : PORTS_HUB;
}

static double returned_share(const struct plan *plan)
{
    static const double written[] = {
        [RDMA_ALTERNATE] = 0.5, [RDMA_READ_ONLY] = 0, [RDMA_WRITE_ONLY] = 1};
    double transfer = (double)plan_transfer_bytes(plan);
    return transfer > 0
               ? written[plan->rdma_mode] * transfer / (transfer + (double)plan->request_size)
               : 0;
}

static void name_ports(const struct cluster_state *cluster, struct subnet_load *load)
{
    const struct subnet *subnet = &cluster->subnets[load->subnet];
    load->name = subnet->name;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct node_port *port = subnets_port(cluster, load->subnet, rank);
        if (address_is_any(&subnet->addresses[rank]))
            continue;
        load->ports[rank].host = cluster->hosts.names[rank];
        load->ports[rank].port = port ? port->name : NULL;
        if (port && port->rate_mbps)
            load->ports[rank].rate = (double)port->rate_mbps / MBPS_PER_GBPS * BYTES_PER_GBIT;
    }
}

struct loads cluster_loads(const struct cluster_state *cluster)
{
    struct loads loads = {.matrix = &cluster->matrix,
                          .use = pattern_port_use(cluster->options->cluster.pattern),
                          .returned_share = returned_share(&cluster->options->plan)};
    if (!loads_init(&loads, cluster->subnet_count, cluster->hosts.count) || !loads_measure(&loads))
        loads_free(&loads);
    for (size_t subnet = 0; subnet < loads.subnet_count; subnet++)
        name_ports(cluster, &loads.subnets[subnet]);
    return loads;
}

/* A port that is down has no rate, and is found by the run. It must not keep the others from being
 * judged, so it is given the rate of its fastest peer. */
static struct loads loads_to_judge(const struct cluster_state *cluster)
{
    struct loads loads = cluster_loads(cluster);
    for (size_t subnet = 0; subnet < loads.subnet_count; subnet++) {
        struct port_total *ports = loads.subnets[subnet].ports;
        double fastest = NAN;
        for (size_t rank = 0; rank < loads.node_count; rank++)
            fastest = fmax(fastest, ports[rank].rate);
        for (size_t rank = 0; rank < loads.node_count; rank++)
            if (ports[rank].port && subnets_port(cluster, subnet, rank)->is_down)
                ports[rank].rate = fastest;
    }
    return loads;
}

bool cluster_can_judge_bandwidth(struct cluster_state *cluster)
{
    const struct bandwidth_limit *limit = &cluster->options->plan.limits.min_bandwidth;
    if (!limit->share_ppm)
        return true;
    struct loads loads = loads_to_judge(cluster);
    bool applies = min_bandwidth_applies(limit, &loads, &cluster->verdict);
    loads_free(&loads);
    return applies;
}

void cluster_judge_bandwidth(struct cluster_state *cluster)
{
    const struct bandwidth_limit *limit = &cluster->options->plan.limits.min_bandwidth;
    if (!bandwidth_limit_is_given(limit))
        return;
    struct loads loads = loads_to_judge(cluster);
    min_bandwidth_judge(limit, &loads, &cluster->findings, &cluster->verdict);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        cluster->nodes[rank].suspect |=
            findings_suspect(&cluster->findings, cluster->hosts.names[rank]);
    loads_free(&loads);
}
