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
    struct urds_addr subnet = {.ip = port->address.ip};
    for (uint64_t bit = port->prefix; bit < ADDRESS_BITS; bit++)
        subnet.ip.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    return subnet;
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

static bool read_address(const struct ifaddrs *from, const struct node *node,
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
static void add_port(struct node *node, size_t first, const struct node_port *port)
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

void lanes_read_ports(struct node *node)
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

static bool is_wanted(const struct roll *roll, const struct node_port *port)
{
    const char *device = roll->options->endpoint.device;
    size_t length = device ? strlen(device) : 0;
    return !device || (strncmp(port->name, device, length) == 0 &&
                       (!port->name[length] || port->name[length] == ':'));
}

/* An active and a standby port are often on one subnet: nth tells them apart. */
static const struct node_port *port_on(const struct roll *roll, size_t rank,
                                       const struct node_port *like, size_t nth)
{
    const struct node *node = &roll->nodes[rank];
    for (size_t i = 0; roll_is_alive(roll, rank) && i < node->port_count; i++)
        if (same_subnet(&node->ports[i], like) && is_wanted(roll, &node->ports[i]) && !nth--)
            return &node->ports[i];
    return NULL;
}

static bool is_on_lane(const struct roll *roll, size_t lane, size_t rank,
                       const struct node_port *port)
{
    return !address_is_any(&port->address) &&
           address_same_host(&roll->lanes[lane].addresses[rank], &port->address);
}

/* Adds the lane that this port would be on, if that many nodes have it. */
static void add_subnet(struct roll *roll, size_t rank, const struct node_port *port, size_t least)
{
    char text[URDS_ADDR_TEXT];
    size_t nth = 0, members = 0;
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        if (is_on_lane(roll, lane, rank, port))
            return;
    if (address_is_any(&port->address) || !is_wanted(roll, port))
        return;
    while (port_on(roll, rank, port, nth) != port)
        nth++;
    for (size_t each = 0; each < roll->hosts.count; each++)
        members += port_on(roll, each, port, nth) != NULL;
    struct lane *lane = members < least ? NULL : roll_make_lane(roll, roll->lane_count);
    if (!lane)
        return;
    for (size_t each = 0; each < roll->hosts.count; each++) {
        const struct node_port *found = port_on(roll, each, port, nth);
        if (found)
            lane->addresses[each] = found->address;
    }
    struct urds_addr subnet = subnet_of(port);
    int length = sprintf(lane->name, "%s/%u", urds_addr_host(&subnet, text),
                         (unsigned)port->prefix -
                             (urds_addr_is_ipv4(&subnet) ? ADDRESS_BITS - IPV4_BITS : 0));
    if (nth)
        sprintf(lane->name + length, "#%u", (unsigned)nth + 1);
}

static void add_subnets(struct roll *roll, size_t most, size_t least_members)
{
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        const struct node *node = &roll->nodes[rank];
        for (size_t i = 0; roll_is_alive(roll, rank) && i < node->port_count; i++)
            if (roll->lane_count < most)
                add_subnet(roll, rank, &node->ports[i], least_members);
    }
}

static bool lists_rdma_address(const struct roll *roll, size_t rank)
{
    const struct node *node = &roll->nodes[rank];
    for (size_t i = 0; i < node->port_count; i++)
        if (address_same_host(&node->ports[i].address, &node->address) &&
            is_wanted(roll, &node->ports[i]))
            return true;
    return false;
}

static void add_listed(struct roll *roll)
{
    struct lane *lane = roll_make_lane(roll, roll->lane_count);
    for (size_t rank = 0; lane && rank < roll->hosts.count; rank++)
        if (roll_is_alive(roll, rank))
            lane->addresses[rank] = roll->nodes[rank].address;
}

static bool is_rdma(uint64_t transport)
{
    return transport != URDS_TRANSPORT_TCP && transport != URDS_TRANSPORT_SHM;
}

/* As between two hosts, one side's choice holds for all: here the leader's. */
static uint64_t choose_transport(const struct roll *roll, const struct lane *lane)
{
    const struct urds_addr *own = &lane->addresses[roll->rank];
    if (roll->options->endpoint.transport != URDS_TRANSPORT_AUTO || address_is_any(own))
        return roll->options->endpoint.transport;
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        if (rank != roll->rank && !address_is_any(&lane->addresses[rank]))
            return urds_transport_for(own, &lane->addresses[rank]);
    return URDS_TRANSPORT_AUTO;
}

/* Host names, and so Slurm's list, often stand for a management network. The run then takes an
 * RDMA subnet: one that all nodes are on, or failing that most. */
void lanes_choose(struct roll *roll)
{
    size_t alive = 0, listed = 0;
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        alive += roll_is_alive(roll, rank);
        listed += roll_is_alive(roll, rank) && lists_rdma_address(roll, rank);
    }
    roll->lane_count = 0;
    if (roll->options->cluster.all_ports) {
        add_subnets(roll, MAX_LANES, 2);
    } else if (!listed && alive > 1 && is_rdma(roll->options->endpoint.transport)) {
        add_subnets(roll, 1, alive);
        add_subnets(roll, 1, alive / 2 + 1);
    }
    if (!roll->lane_count && !roll->options->cluster.all_ports)
        add_listed(roll);
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        roll->lanes[lane].transport = choose_transport(roll, &roll->lanes[lane]);
}

const struct node_port *lanes_port(const struct roll *roll, size_t lane, size_t rank)
{
    const struct node *node = &roll->nodes[rank];
    for (size_t i = 0; is_rdma(roll->lanes[lane].transport) && i < node->port_count; i++)
        if (is_on_lane(roll, lane, rank, &node->ports[i]))
            return &node->ports[i];
    return NULL;
}

static bool was_answered(const struct pair *pair)
{
    return pair && pair->rtt_us.best > 0;
}

static bool has_carried(const struct roll *roll, size_t rank, const struct node_port *port)
{
    for (size_t lane = 0; lane < roll->lane_count; lane++) {
        if (lanes_port(roll, lane, rank) != port)
            continue;
        for (size_t peer = 0; peer < roll->hosts.count; peer++)
            if (was_answered(roll_pair(roll, lane, rank, peer)) ||
                was_answered(roll_pair(roll, lane, peer, rank)))
                return true;
    }
    return false;
}

size_t lanes_untested(const struct roll *roll, size_t rank, const char *names[MAX_NODE_PORTS])
{
    const struct node *node = &roll->nodes[rank];
    size_t count = 0;
    for (size_t i = 0; i < node->port_count;) {
        const char *name = node->ports[i].name;
        bool tested = false;
        for (; i < node->port_count && strcmp(node->ports[i].name, name) == 0; i++)
            tested = tested || has_carried(roll, rank, &node->ports[i]);
        if (!tested)
            names[count++] = name;
    }
    return count;
}
