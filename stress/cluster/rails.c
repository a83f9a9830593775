#include "stress/cluster/rails.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/plan/address.h"

/* A run tests far fewer. The limit bounds the search where every port is alone on its subnet. */
#define MAX_RAILS 1024U

/* How surely a port belongs on the rail that another node's port has begun. */
enum rail_match {
    MATCH_NONE,
    MATCH_RATE, /* both are routed and equally fast, and their nodes name devices differently */
    MATCH_NAME, /* both are routed, and have the same name */
    MATCH_SUBNET,
};

static bool is_free(const struct rails *rails, size_t rank, size_t index)
{
    const struct node_port *port = &rails->cluster->nodes[rank].ports[index];
    return !rails->numbers[rank][index] && !address_is_any(&port->address) &&
           node_port_is_on_device(port, rails->cluster->options->endpoint.device);
}

static bool has_port_on_subnet(const struct cluster_node *node, const struct node_port *port)
{
    for (size_t i = 0; i < node->port_count; i++)
        if (node_ports_share_subnet(&node->ports[i], port))
            return true;
    return false;
}

static bool has_port_named(const struct cluster_node *node, const char *name)
{
    for (size_t i = 0; i < node->port_count; i++)
        if (strcmp(node->ports[i].name, name) == 0)
            return true;
    return false;
}

/* A port that shares a subnet with another port of the first node belongs on that port's rail. */
static enum rail_match match(const struct cluster_node *first_node, const struct node_port *first,
                             const struct node_port *port)
{
    if (node_ports_share_subnet(first, port))
        return MATCH_SUBNET;
    if (!first->is_routed || !port->is_routed || first->is_ethernet != port->is_ethernet ||
        urds_addr_is_ipv4(&first->address) != urds_addr_is_ipv4(&port->address) ||
        has_port_on_subnet(first_node, port))
        return MATCH_NONE;
    if (strcmp(first->name, port->name) == 0)
        return MATCH_NAME;
    return first->rate_mbps == port->rate_mbps && !has_port_named(first_node, port->name)
               ? MATCH_RATE
               : MATCH_NONE;
}

/* Of equal matches the first is taken, so two ports on one subnet make two rails. */
static size_t best_match(const struct rails *rails, const struct cluster_node *first_node,
                         const struct node_port *first, size_t rank)
{
    const struct cluster_node *node = &rails->cluster->nodes[rank];
    enum rail_match best = MATCH_NONE;
    size_t found = NO_INDEX;
    for (size_t i = 0; cluster_is_alive(rails->cluster, rank) && i < node->port_count; i++) {
        enum rail_match each =
            is_free(rails, rank, i) ? match(first_node, first, &node->ports[i]) : MATCH_NONE;
        if (each > best) {
            best = each;
            found = i;
        }
    }
    return found;
}

static int by_value(const void *a, const void *b)
{
    const uint64_t *x = a, *y = b;
    return (*x > *y) - (*x < *y);
}

/* The ranks before first_rank have no free port left. */
static void gather_rail(struct rails *rails, size_t first_rank, size_t first_index)
{
    const struct cluster_state *cluster = rails->cluster;
    const struct cluster_node *first_node = &cluster->nodes[first_rank];
    struct rail *rail = &rails->list[rails->count++];
    uint64_t rates[CLUSTER_MAX_NODES];
    size_t known = 0;
    rail->first = &first_node->ports[first_index];
    for (size_t rank = first_rank; rank < cluster->hosts.count; rank++) {
        size_t index =
            rank == first_rank ? first_index : best_match(rails, first_node, rail->first, rank);
        if (index == NO_INDEX)
            continue;
        rails->numbers[rank][index] = (uint16_t)rails->count;
        rail->members++;
        if (cluster->nodes[rank].ports[index].rate_mbps)
            rates[known++] = cluster->nodes[rank].ports[index].rate_mbps;
    }
    qsort(rates, known, sizeof(rates[0]), by_value);
    rail->rate_mbps = known ? rates[known / 2] : 0;
}

bool rails_find(struct rails *rails, const struct cluster_state *cluster)
{
    *rails = (struct rails){
        .cluster = cluster,
        .list = calloc(MAX_RAILS, sizeof(*rails->list)),
        .numbers = calloc(cluster->hosts.count, sizeof(*rails->numbers)),
    };
    if (!rails->list || !rails->numbers)
        return false;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        for (size_t i = 0; i < cluster->nodes[rank].port_count && rails->count < MAX_RAILS; i++)
            if (cluster_is_alive(cluster, rank) && is_free(rails, rank, i))
                gather_rail(rails, rank, i);
    return true;
}

void rails_free(struct rails *rails)
{
    free(rails->list);
    free(rails->numbers);
}

const struct node_port *rails_port(const struct rails *rails, size_t rail, size_t rank)
{
    const struct cluster_node *node = &rails->cluster->nodes[rank];
    for (size_t i = 0; i < node->port_count; i++)
        if (rails->numbers[rank][i] == rail + 1)
            return &node->ports[i];
    return NULL;
}

void rails_name(const struct rails *rails, size_t rail, char name[SUBNET_NAME_TEXT])
{
    const struct node_port *first = rails->list[rail].first;
    unsigned prefix = (unsigned)first->prefix, earlier = 0;
    bool is_routed = false;
    char text[SUBNET_TEXT], number[16] = "";
    for (size_t rank = 0; rank < rails->cluster->hosts.count; rank++) {
        const struct node_port *port = rails_port(rails, rail, rank);
        if (!port || node_ports_share_subnet(first, port))
            continue;
        is_routed = true;
        prefix = MIN(prefix, address_common_bits(&first->address, &port->address));
    }
    for (size_t i = 0; i < rail; i++) {
        const struct node_port *other = rails->list[i].first;
        earlier += is_routed ? other->is_routed && strcmp(other->name, first->name) == 0
                             : node_ports_share_subnet(other, first);
    }
    if (earlier)
        snprintf(number, sizeof(number), "#%u", earlier + 1);
    struct urds_addr network = address_network(&first->address, prefix);
    snprintf(name, SUBNET_NAME_TEXT, "%.44s%s%.36s%.6s",
             address_prefix_text(&network, prefix, text), is_routed ? " via " : "",
             is_routed ? first->name : "", number);
}
