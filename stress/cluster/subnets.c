#include "stress/cluster/subnets.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>

#include "common/fabric/ports.h"
#include "stress/plan/address.h"

#define ADDRESS_BITS 128U
#define IPV4_BITS 32U

/* An IPv4 prefix counts from the start of the mapped form. */
static struct urds_addr subnet_of(const struct node_port *port)
{
    struct urds_addr network = {.ip = port->address.ip};
    for (uint64_t bit = port->prefix; bit < ADDRESS_BITS; bit++)
        network.ip.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    return network;
}

static bool same_subnet(const struct node_port *a, const struct node_port *b)
{
    struct urds_addr first = subnet_of(a), second = subnet_of(b);
    return !address_is_any(&a->address) && a->prefix == b->prefix &&
           address_same_host(&first, &second);
}

/* "ib0:1" is a second address of ib0, and a VLAN has GIDs of its own. */
static bool is_interface_of(const struct port *port, const char *label)
{
    char name[IF_NAMESIZE];
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(label, ":"), label);
    for (size_t i = 0; i < port->gid_count; i++)
        if (strcmp(port->gids[i].interface, name) == 0)
            return true;
    return strcmp(port->interface, name) == 0;
}

static bool read_address(const struct ifaddrs *from, const struct cluster_node *node,
                         struct node_port *into)
{
    struct urds_addr mask;
    int family = urds_addr_is_ipv4(&node->address) ? AF_INET : AF_INET6;
    if (!from->ifa_addr || !from->ifa_netmask || from->ifa_addr->sa_family != family ||
        urds_addr_from_sockaddr(&into->address, from->ifa_addr) < 0 ||
        urds_addr_from_sockaddr(&mask, from->ifa_netmask) < 0)
        return false;
    into->prefix = family == AF_INET ? ADDRESS_BITS - IPV4_BITS : 0;
    for (size_t word = family == AF_INET ? 3 : 0; word < 4; word++)
        into->prefix += (uint64_t)__builtin_popcount(mask.ip.s6_addr32[word]);
    return !IN6_IS_ADDR_LINKLOCAL(&into->address.ip);
}

/* Of a port's addresses on one subnet, the listed one stands for all, or else the first. */
static void add_port(struct cluster_node *node, size_t first, const struct node_port *port)
{
    for (size_t i = first; i < node->port_count; i++) {
        if (!same_subnet(&node->ports[i], port))
            continue;
        if (address_same_host(&port->address, &node->address))
            node->ports[i] = *port;
        return;
    }
    if (node->port_count < MAX_NODE_PORTS)
        node->ports[node->port_count++] = *port;
}

void subnets_read_ports(struct cluster_node *node)
{
    struct ports ports = {0};
    struct ifaddrs *interfaces = NULL;
    if (ports_read(&ports) < 0 || getifaddrs(&interfaces) < 0)
        verdict_fail(&node->reasons, "cannot list the RDMA ports and their addresses");
    for (const struct port *port = ports.list; port < ports.list + ports.count; port++) {
        struct node_port bare = {0};
        size_t first = node->port_count;
        snprintf(bare.name, sizeof(bare.name), "%s:%u", port->device, port->number);
        for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
            struct node_port found = bare;
            if (is_interface_of(port, each->ifa_name) && read_address(each, node, &found))
                add_port(node, first, &found);
        }
        if (node->port_count == first)
            add_port(node, first, &bare);
    }
    if (interfaces)
        freeifaddrs(interfaces);
    ports_free(&ports);
}

static bool is_wanted(const struct cluster_state *cluster, const struct node_port *port)
{
    const char *device = cluster->options->endpoint.device;
    size_t length = device ? strlen(device) : 0;
    return !device || (strncmp(port->name, device, length) == 0 &&
                       (!port->name[length] || port->name[length] == ':'));
}

/* An active and a standby port are often on one subnet: nth tells them apart. */
static const struct node_port *port_on(const struct cluster_state *cluster, size_t rank,
                                       const struct node_port *like, size_t nth)
{
    const struct cluster_node *node = &cluster->nodes[rank];
    for (size_t i = 0; cluster_is_alive(cluster, rank) && i < node->port_count; i++)
        if (same_subnet(&node->ports[i], like) && is_wanted(cluster, &node->ports[i]) && !nth--)
            return &node->ports[i];
    return NULL;
}

static bool is_on_subnet(const struct cluster_state *cluster, size_t subnet, size_t rank,
                         const struct node_port *port)
{
    return !address_is_any(&port->address) &&
           address_same_host(&cluster->subnets[subnet].addresses[rank], &port->address);
}

/* Adds the subnet that this port would be on, if that many nodes have it. */
static void add_subnet(struct cluster_state *cluster, size_t rank, const struct node_port *port,
                       size_t least)
{
    char text[URDS_ADDR_TEXT];
    size_t nth = 0, members = 0;
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        if (is_on_subnet(cluster, subnet, rank, port))
            return;
    if (address_is_any(&port->address) || !is_wanted(cluster, port))
        return;
    while (port_on(cluster, rank, port, nth) != port)
        nth++;
    for (size_t each = 0; each < cluster->hosts.count; each++)
        members += port_on(cluster, each, port, nth) != NULL;
    struct subnet *subnet =
        members < least ? NULL : cluster_make_subnet(cluster, cluster->subnet_count);
    if (!subnet)
        return;
    for (size_t each = 0; each < cluster->hosts.count; each++) {
        const struct node_port *found = port_on(cluster, each, port, nth);
        if (found)
            subnet->addresses[each] = found->address;
    }
    struct urds_addr network = subnet_of(port);
    int length = sprintf(subnet->name, "%s/%u", urds_addr_host(&network, text),
                         (unsigned)port->prefix -
                             (urds_addr_is_ipv4(&network) ? ADDRESS_BITS - IPV4_BITS : 0));
    if (nth)
        sprintf(subnet->name + length, "#%u", (unsigned)nth + 1);
}

static void add_subnets(struct cluster_state *cluster, size_t most, size_t least_members)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct cluster_node *node = &cluster->nodes[rank];
        for (size_t i = 0; cluster_is_alive(cluster, rank) && i < node->port_count; i++)
            if (cluster->subnet_count < most)
                add_subnet(cluster, rank, &node->ports[i], least_members);
    }
}

static bool lists_rdma_address(const struct cluster_state *cluster, size_t rank)
{
    const struct cluster_node *node = &cluster->nodes[rank];
    for (size_t i = 0; i < node->port_count; i++)
        if (address_same_host(&node->ports[i].address, &node->address) &&
            is_wanted(cluster, &node->ports[i]))
            return true;
    return false;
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
    return transport != URDS_TRANSPORT_TCP && transport != URDS_TRANSPORT_SHM;
}

/* As between two hosts, one side's choice holds for all: here the leader's. */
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

/* Host names, and so Slurm's list, often stand for a management network. The run then takes an
 * RDMA subnet: one that all nodes are on, or failing that most. */
void subnets_choose(struct cluster_state *cluster)
{
    size_t alive = 0, listed = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        alive += cluster_is_alive(cluster, rank);
        listed += cluster_is_alive(cluster, rank) && lists_rdma_address(cluster, rank);
    }
    cluster->subnet_count = 0;
    if (cluster->options->cluster.all_ports) {
        add_subnets(cluster, MAX_SUBNETS, 2);
    } else if (!listed && alive > 1 && is_rdma(cluster->options->endpoint.transport)) {
        add_subnets(cluster, 1, alive);
        add_subnets(cluster, 1, alive / 2 + 1);
    }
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
