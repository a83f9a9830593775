#include "common/topology/inventory.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/text.h"

static const struct {
    const char *name, *in_sysfs;
} counters[LINK_COUNTERS] = {
    [LINK_SYMBOL_ERRORS] = {"SymbolErrorCounter", "symbol_error"},
    [LINK_RECOVERIES] = {"LinkErrorRecoveryCounter", "link_error_recovery"},
    [LINK_DOWNED] = {"LinkDownedCounter", "link_downed"},
    [LINK_RECEIVE_ERRORS] = {"PortRcvErrors", "port_rcv_errors"},
    [LINK_REMOTE_ERRORS] = {"PortRcvRemotePhysicalErrors", "port_rcv_remote_physical_errors"},
    [LINK_RELAY_ERRORS] = {"PortRcvSwitchRelayErrors", "port_rcv_switch_relay_errors"},
    [LINK_SEND_DISCARDS] = {"PortXmitDiscards", "port_xmit_discards"},
    [LINK_SEND_CONSTRAINT_ERRORS] = {"PortXmitConstraintErrors", "port_xmit_constraint_errors"},
    [LINK_RECEIVE_CONSTRAINT_ERRORS] = {"PortRcvConstraintErrors", "port_rcv_constraint_errors"},
    [LINK_INTEGRITY_ERRORS] = {"LocalLinkIntegrityErrors", "local_link_integrity_errors"},
    [LINK_OVERRUNS] = {"ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors"},
    [LINK_VL15_DROPPED] = {"VL15Dropped", "VL15_dropped"},
    [LINK_SEND_WAITS] = {"PortXmitWait", "port_xmit_wait"},
};

const char *const link_state_names[LINK_STATES] = {NULL, "down", "init", "armed", "active"};
const char *const physical_state_names[PHYSICAL_STATES] = {
    NULL, "sleep", "polling", "disabled", "training", "link_up", "recovery", "test"};
const char *const manager_state_names[MANAGER_STATES] = {NULL, "discovering", "standby", "master"};
const char *const node_role_names[NODE_ROLES] = {"switch", "host", "router", "built_in"};

const char *link_counter_name(enum link_counter counter)
{
    return counters[counter].name;
}

struct port_counter link_counter_make(enum link_counter counter, uint64_t value)
{
    return counter_make(COUNTER_STANDARD, counters[counter].in_sysfs, value);
}

uint32_t inventory_add_node(struct inventory *inventory, const struct topology_node *node,
                            const struct inventory_node *more)
{
    struct topology_node added = *node;
    struct inventory_node *nodes = array_grow(inventory->nodes, inventory->graph.node_count,
                                              TOPOLOGY_MAX_NODES, sizeof(*nodes));
    if (!nodes)
        return TOPOLOGY_NONE;
    inventory->nodes = nodes;
    added.kind = more->role == ROLE_SWITCH ? TOPOLOGY_SWITCH : TOPOLOGY_HOST;
    uint32_t index = topology_add_node(&inventory->graph, &added);
    if (index == TOPOLOGY_NONE)
        return index;
    nodes[index] = *more;
    text_safe(nodes[index].description, INVENTORY_DESCRIPTION_TEXT, more->description,
              INVENTORY_DESCRIPTION_TEXT - 1);
    return index;
}

uint32_t inventory_add_port(struct inventory *inventory, const struct topology_port *port,
                            const struct inventory_port *more)
{
    struct inventory_port *ports = array_grow(inventory->ports, inventory->graph.port_count,
                                              TOPOLOGY_MAX_PORTS, sizeof(*ports));
    if (!ports)
        return TOPOLOGY_NONE;
    inventory->ports = ports;
    uint32_t index = topology_add_port(&inventory->graph, port);
    if (index != TOPOLOGY_NONE)
        ports[index] = *more;
    return index;
}

static int by_guid(const void *first, const void *second, void *context)
{
    const struct topology_node *nodes = context;
    uint64_t a = nodes[*(const uint32_t *)first].guid, b = nodes[*(const uint32_t *)second].guid;
    return (a > b) - (a < b);
}

bool inventory_index(struct inventory *inventory)
{
    struct topology *graph = &inventory->graph;
    free(inventory->by_guid);
    inventory->by_guid = calloc(graph->node_count + 1, sizeof(uint32_t));
    if (!inventory->by_guid)
        return false;
    for (uint32_t node = 0; node < graph->node_count; node++)
        inventory->by_guid[node] = node;
    qsort_r(inventory->by_guid, graph->node_count, sizeof(uint32_t), by_guid, graph->nodes);
    return topology_index(graph);
}

uint32_t inventory_find(const struct inventory *inventory, uint64_t guid)
{
    uint32_t low = 0, high = inventory->graph.node_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2, node = inventory->by_guid[middle];
        if (inventory->graph.nodes[node].guid == guid)
            return node;
        if (inventory->graph.nodes[node].guid < guid)
            low = middle + 1;
        else
            high = middle;
    }
    return TOPOLOGY_NONE;
}

struct topology inventory_take_graph(struct inventory *inventory)
{
    struct topology graph = inventory->graph;
    free(inventory->nodes);
    free(inventory->ports);
    free(inventory->by_guid);
    *inventory = (struct inventory){0};
    return graph;
}

void inventory_free(struct inventory *inventory)
{
    struct topology graph = inventory_take_graph(inventory);
    topology_free(&graph);
}

bool inventory_link_is_active(const struct inventory *inventory, uint32_t link)
{
    const uint32_t *ends = inventory->graph.links[link].ports;
    enum link_state one = inventory->ports[ends[0]].state, other = inventory->ports[ends[1]].state;
    return (!one || one == STATE_ACTIVE) && (!other || other == STATE_ACTIVE);
}

/* The ends agree, unless one did not answer, or cannot tell FDR10 from QDR. */
struct link_rate inventory_link_rate(const struct inventory *inventory, uint32_t link)
{
    const uint32_t *ends = inventory->graph.links[link].ports;
    struct link_rate one = inventory->ports[ends[0]].rate, other = inventory->ports[ends[1]].rate;
    return other.speed > one.speed ? other : one;
}

struct link_rate inventory_link_best(const struct inventory *inventory, uint32_t link)
{
    const uint32_t *ends = inventory->graph.links[link].ports;
    return link_rate_best(inventory->ports[ends[0]].supported, inventory->ports[ends[1]].supported);
}

bool inventory_peer_is_silent(const struct inventory *inventory, uint32_t port)
{
    return inventory->ports[port].physical == PHYSICAL_LINK_UP &&
           inventory->graph.ports[port].link == TOPOLOGY_NONE;
}

bool inventory_leads_to_host(const struct inventory *inventory, uint32_t port)
{
    uint32_t peer = topology_peer(&inventory->graph, port);
    if (peer == TOPOLOGY_NONE)
        return false;
    enum node_role role = inventory->nodes[inventory->graph.ports[peer].node].role;
    return role == ROLE_HOST || role == ROLE_ROUTER;
}

bool inventory_route_is_unknown(const struct inventory *inventory, const struct route *route)
{
    if (route->end == ROUTE_NO_TABLE || route->end == ROUTE_WRONG_HOST)
        return route->end == ROUTE_NO_TABLE || inventory->nodes[route->last_node].silent;
    if (route->end != ROUTE_NO_LINK || !route->count)
        return false;
    uint32_t last = route->exits[route->count - 1];
    return inventory_peer_is_silent(inventory, last) || !inventory->ports[last].state;
}

uint32_t inventory_inactive_exit(const struct inventory *inventory, const struct route *route)
{
    for (size_t i = 0; i < route->count; i++) {
        uint32_t link = inventory->graph.ports[route->exits[i]].link;
        if (link != TOPOLOGY_NONE && !inventory_link_is_active(inventory, link))
            return route->exits[i];
    }
    return TOPOLOGY_NONE;
}
