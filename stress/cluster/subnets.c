#include "stress/cluster/subnets.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/transport_kind.h"
#include "stress/cluster/rails.h"
#include "stress/plan/address.h"

void subnets_read_ports(struct cluster_node *node)
{
    int count = node_ports_read(node->ports, &node->address);
    if (count < 0)
        verdict_fail(&node->reasons, "cannot list the RDMA ports and their addresses: %s",
                     strerror(-count));
    node->port_count = (size_t)MAX(count, 0);
}

static bool is_on_subnet(const struct cluster_state *cluster, size_t subnet, size_t rank,
                         const struct node_port *port)
{
    return !address_is_any(&port->address) &&
           address_same_host(&cluster->subnets[subnet].addresses[rank], &port->address);
}

static void add_rail(struct cluster_state *cluster, const struct rails *rails, size_t rail)
{
    struct subnet *subnet = cluster_make_subnet(cluster, cluster->subnet_count);
    if (!subnet)
        return;
    rails_name(rails, rail, subnet->name);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct node_port *port = rails_port(rails, rail, rank);
        if (port)
            subnet->addresses[rank] = port->address;
    }
}

/* The RDMA port that has the node's listed address, or NULL. */
static const struct node_port *listed_port(const struct cluster_state *cluster, size_t rank)
{
    const struct cluster_node *node = &cluster->nodes[rank];
    for (size_t i = 0; cluster_is_alive(cluster, rank) && i < node->port_count; i++)
        if (address_same_host(&node->ports[i].address, &node->address) &&
            node_port_is_on_device(&node->ports[i], cluster->options->endpoint.device))
            return &node->ports[i];
    return NULL;
}

/* Slurm's list says which nodes to test, and nothing about the network. A name in a hosts file may
 * be a management name if it leads to Ethernet. Anything else is the user's choice of network. */
static bool was_chosen_by_user(const struct cluster_state *cluster, size_t rank,
                               const struct node_port *port)
{
    const char *name = cluster->hosts.names[rank];
    bool is_literal = strchr(name, ':') || inet_pton(AF_INET, name, &(struct in_addr){0}) == 1;
    return cluster->options->cluster.hosts_path && (is_literal || !port->is_ethernet);
}

static bool has_idle_port(const struct cluster_node *node)
{
    for (size_t i = 0; i < node->port_count; i++)
        if (address_is_any(&node->ports[i].address) && !node->ports[i].is_unsupported)
            return true;
    return false;
}

/* A node that is not on the chosen rail fails the run. That is right if it has lost its port or its
 * address, and wrong if much of the cluster never had such an adapter. */
static bool is_meant_for_all(const struct cluster_state *cluster, const struct rails *rails,
                             size_t rail, size_t alive)
{
    size_t without_adapter = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        without_adapter += cluster_is_alive(cluster, rank) && !rails_port(rails, rail, rank) &&
                           !has_idle_port(&cluster->nodes[rank]);
    return without_adapter <= MAX(alive / 4, 1);
}

static bool is_in_listed_family(const struct cluster_state *cluster, const struct rail *rail)
{
    return urds_addr_is_ipv4(&rail->first->address) ==
           urds_addr_is_ipv4(&cluster->nodes[cluster->rank].address);
}

/* Among the rails that most nodes are on, the best is one that nearly all nodes have an adapter
 * for, then the fastest, then InfiniBand, since that is never a management network, then the
 * one with most nodes, and then one in the family of the listed addresses. */
static size_t best_rail(const struct cluster_state *cluster, const struct rails *rails,
                        size_t alive, bool *suits_all)
{
    size_t best = NO_INDEX;
    *suits_all = false;
    for (size_t index = 0; index < rails->count; index++) {
        const struct rail *rail = &rails->list[index];
        if (rail->members <= alive / 2)
            continue;
        const struct rail *other = best == NO_INDEX ? rail : &rails->list[best];
        bool suits = is_meant_for_all(cluster, rails, index, alive);
        int64_t gain = (int64_t)suits - *suits_all
                           ?: (int64_t)rail->rate_mbps - (int64_t)other->rate_mbps
                           ?: (int64_t)other->first->is_ethernet - rail->first->is_ethernet
                           ?: (int64_t)rail->members - (int64_t)other->members
 ?: (int64_t)is_in_listed_family(cluster, rail) - is_in_listed_family(cluster, other);
        if (best == NO_INDEX || gain > 0) {
            best = index;
            *suits_all = suits;
        }
    }
    return best;
}

/* Host names, and so Slurm's list, often stand for a management network, whose adapters may have
 * RoCE too. Adds the best rail, unless the listed addresses are the better choice. */
static void add_best_rail(struct cluster_state *cluster, const struct rails *rails)
{
    size_t alive = 0, listed = 0;
    uint64_t listed_mbps = 0;
    bool suits_all, listed_ethernet = true;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct node_port *port = listed_port(cluster, rank);
        alive += cluster_is_alive(cluster, rank);
        if (!port)
            continue;
        if (was_chosen_by_user(cluster, rank, port))
            return;
        listed++;
        listed_mbps = MAX(listed_mbps, port->rate_mbps);
        listed_ethernet &= port->is_ethernet;
    }
    size_t best = alive > 1 ? best_rail(cluster, rails, alive, &suits_all) : NO_INDEX;
    if (best == NO_INDEX)
        return;
    const struct rail *rail = &rails->list[best];
    bool is_better =
        rail->rate_mbps > listed_mbps ||
        (rail->rate_mbps == listed_mbps && listed_ethernet && !rail->first->is_ethernet);
    if (!listed || (suits_all && (is_better || listed <= alive / 2)))
        add_rail(cluster, rails, best);
}

static void add_listed(struct cluster_state *cluster)
{
    struct subnet *subnet = cluster_make_subnet(cluster, cluster->subnet_count);
    for (size_t rank = 0; subnet && rank < cluster->hosts.count; rank++)
        if (cluster_is_alive(cluster, rank))
            subnet->addresses[rank] = cluster->nodes[rank].address;
}

static bool is_rdma(uint64_t transport)
{
    return !transport_uses_sockets(transport);
}

/* All nodes must use the same transport, so the leader's choice holds for all. */
static uint64_t choose_transport(const struct cluster_state *cluster, const struct subnet *subnet)
{
    const struct urds_addr *own = &subnet->addresses[cluster->rank];
    if (cluster->options->endpoint.transport != URDS_TRANSPORT_AUTO || address_is_any(own))
        return cluster->options->endpoint.transport;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (rank != cluster->rank && !address_is_any(&subnet->addresses[rank]))
            return urds_transport_for(own, &subnet->addresses[rank]);
    return URDS_TRANSPORT_AUTO;
}

void subnets_choose(struct cluster_state *cluster)
{
    struct rails rails;
    cluster->subnet_count = 0;
    if (!rails_find(&rails, cluster))
        verdict_fail(&cluster->verdict, "out of memory for the list of subnets");
    if (cluster->options->cluster.all_ports) {
        for (size_t rail = 0; rail < rails.count && cluster->subnet_count < MAX_SUBNETS; rail++)
            if (rails.list[rail].members > 1)
                add_rail(cluster, &rails, rail);
    } else if (is_rdma(cluster->options->endpoint.transport)) {
        add_best_rail(cluster, &rails);
    }
    rails_free(&rails);
    if (!cluster->subnet_count && !cluster->options->cluster.all_ports)
        add_listed(cluster);
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        cluster->subnets[subnet].transport = choose_transport(cluster, &cluster->subnets[subnet]);
}

const struct node_port *subnets_port(const struct cluster_state *cluster, size_t subnet,
                                     size_t rank)
{
    const struct cluster_node *node = &cluster->nodes[rank];
    for (size_t i = 0; is_rdma(cluster->subnets[subnet].transport) && i < node->port_count; i++)
        if (is_on_subnet(cluster, subnet, rank, &node->ports[i]))
            return &node->ports[i];
    return NULL;
}

void subnets_watch_port(const struct cluster_state *cluster, size_t subnet, struct health *health)
{
    const struct node_port *port = subnets_port(cluster, subnet, cluster->rank);
    if (!port)
        return;
    struct urds_path path = {.port = (uint8_t)port->number};
    snprintf(path.device, sizeof(path.device), "%s", port->device);
    health_watch(health, &path);
}

const struct node_port *subnets_skipped_port(const struct cluster_state *cluster, size_t rank)
{
    const struct cluster_node *node = &cluster->nodes[rank];
    const struct node_port *fastest = NULL, *down = NULL, *unsupported = NULL;
    uint64_t used_mbps = 0;
    if (!is_rdma(cluster->options->endpoint.transport))
        return NULL;
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++) {
        const struct node_port *used = subnets_port(cluster, subnet, rank);
        if (used && used->is_down)
            return NULL; /* its rate is unknown, and the run fails anyway */
        used_mbps = MAX(used_mbps, used ? used->rate_mbps : 0);
    }
    uint64_t best_mbps = used_mbps;
    for (const struct node_port *port = node->ports; port < node->ports + node->port_count;
         port++) {
        if (port->is_unsupported) {
            unsupported = port->rate_mbps > used_mbps ? port : unsupported;
        } else if (port->rate_mbps > best_mbps) {
            fastest = port;
            best_mbps = port->rate_mbps;
        } else if (port->is_down && !address_is_any(&port->address) && !down) {
            down = port;
        }
    }
    return fastest ?: down ?: unsupported;
}

static bool needs_repair(const struct node_port *port)
{
    return !port->is_unsupported && (port->is_down || address_is_any(&port->address));
}

static const char *skipped_remedy(const struct cluster_state *cluster, const struct node_port *port)
{
    if (port->is_unsupported)
        return "urds cannot use that kind of adapter";
    if (needs_repair(port))
        return "rds-info --check on that host says what it lacks";
    if (cluster->options->cluster.all_ports)
        return "it shares no subnet or route with a port of another host";
    return "test it with --device or --all-ports";
}

/* A port that needs repair is the one to name, since it may be why the others were left out. */
bool subnets_describe_skipped(const struct cluster_state *cluster, char text[SKIPPED_TEXT])
{
    size_t count = 0, first = 0;
    char state[48] = "is down", others[64] = "";
    const struct node_port *port = NULL;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct node_port *each = subnets_skipped_port(cluster, rank);
        count += each != NULL;
        if (each && (!port || (needs_repair(each) && !needs_repair(port)))) {
            port = each;
            first = rank;
        }
    }
    if (!port)
        return false;
    if (!port->is_down)
        snprintf(state, sizeof(state), "is a faster port, at %g Gb/s,",
                 (double)port->rate_mbps / MBPS_PER_GBPS);
    if (count > 1)
        snprintf(others, sizeof(others), " (%zu hosts have such a port)", count);
    snprintf(text, SKIPPED_TEXT, "%s of %s %s and was not tested%s: %s", port->name,
             cluster->hosts.names[first], state, others, skipped_remedy(cluster, port));
    return true;
}

static bool was_answered(const struct matrix_pair *pair)
{
    return pair && pair->of[METRIC_RTT] > 0;
}

static bool has_carried(const struct cluster_state *cluster, size_t rank,
                        const struct node_port *port)
{
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++) {
        if (subnets_port(cluster, subnet, rank) != port)
            continue;
        for (size_t peer = 0; peer < cluster->hosts.count; peer++)
            if (was_answered(cluster_pair(cluster, subnet, rank, peer)) ||
                was_answered(cluster_pair(cluster, subnet, peer, rank)))
                return true;
    }
    return false;
}

size_t subnets_untested(const struct cluster_state *cluster, size_t rank,
                        const char *names[MAX_NODE_PORTS])
{
    const struct cluster_node *node = &cluster->nodes[rank];
    size_t count = 0;
    for (size_t i = 0; i < node->port_count;) {
        const char *name = node->ports[i].name;
        bool tested = false;
        for (; i < node->port_count && strcmp(node->ports[i].name, name) == 0; i++)
            tested = tested || has_carried(cluster, rank, &node->ports[i]);
        if (!tested)
            names[count++] = name;
    }
    return count;
}
