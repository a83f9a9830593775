#include "common/topology/path.h"

uint16_t topology_lid_of(const struct topology *topology, uint32_t port)
{
    const struct topology_node *node = topology_node_of(topology, port);
    return node->kind == TOPOLOGY_SWITCH ? node->lid : topology->ports[port].lid;
}

static bool has_lid(const struct topology *topology, uint32_t port, unsigned lid)
{
    unsigned first = topology_lid_of(topology, port);
    return first && lid >= first && lid - first < 1U << topology->ports[port].lmc;
}

/* Returns the port by which the switch sends to the LID, or else says why there is none. */
static uint32_t look_up(const struct topology *topology, unsigned lid, struct route *route)
{
    const struct topology_node *node = &topology->nodes[route->last_node];
    route->end = node->route_count ? ROUTE_NO_ENTRY : ROUTE_NO_TABLE;
    if (lid >= node->route_count || !node->routes[lid] || node->routes[lid] == TOPOLOGY_NO_ROUTE)
        return TOPOLOGY_NONE;
    return topology_port_at(topology, route->last_node, node->routes[lid]);
}

static bool has_left_by(const struct route *route, uint32_t port)
{
    for (size_t i = 0; i < route->count; i++)
        if (route->exits[i] == port)
            return true;
    return false;
}

void topology_follow(const struct topology *topology, uint32_t from, unsigned lid,
                     struct route *route)
{
    route->count = 0;
    for (uint32_t at = from; at != TOPOLOGY_NONE; at = topology_peer(topology, at)) {
        bool is_switch = topology_node_of(topology, at)->kind == TOPOLOGY_SWITCH;
        route->last_node = topology->ports[at].node;
        if (has_lid(topology, at, lid) || (!is_switch && route->count)) {
            route->end = has_lid(topology, at, lid) ? ROUTE_ARRIVES : ROUTE_WRONG_HOST;
            return;
        }
        if (is_switch && (at = look_up(topology, lid, route)) == TOPOLOGY_NONE)
            return;
        route->end = ROUTE_LOOPS;
        if (route->count > PATH_MAX_SWITCHES || has_left_by(route, at))
            return;
        route->exits[route->count++] = at;
    }
    route->end = ROUTE_NO_LINK;
}
