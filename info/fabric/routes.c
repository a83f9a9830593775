/* Follows the route from each switch that has hosts to each LID of a host. Other routes are left
 * alone, since the usual routing engines give none between the top switches of a tree. */
#include <stdlib.h>

#include "info/fabric/audit.h"

/* The routes that a switch is the last to handle. */
struct dead_end {
    unsigned lids, last_lid;
    uint32_t from, to; /* the ends of the first */
    unsigned first_lid;
};

/* Routes enter a loop at different switches, and it should still be one finding. */
static uint32_t first_of_loop(const struct topology *graph, const struct route *route)
{
    uint32_t first = route->last_node;

    for (size_t i = route->count; i-- && graph->ports[route->exits[i]].node != route->last_node;)
        if (graph->ports[route->exits[i]].node < first)
            first = graph->ports[route->exits[i]].node;
    return first;
}

uint32_t route_culprit(const struct inventory *inventory, const struct route *route)
{
    uint32_t exit = inventory_inactive_exit(inventory, route);

    if (exit != TOPOLOGY_NONE)
        return inventory->graph.ports[exit].node;
    if (route->end == ROUTE_ARRIVES || inventory_route_is_unknown(inventory, route))
        return TOPOLOGY_NONE;
    if (route->end == ROUTE_WRONG_HOST)
        return inventory->graph.ports[route->exits[route->count - 1]].node;
    return route->end == ROUTE_LOOPS ? first_of_loop(&inventory->graph, route) : route->last_node;
}

const char *route_fault_text(const struct inventory *inventory, const struct route *route,
                             char text[VERDICT_REASON_TEXT])
{
    const struct topology *graph = &inventory->graph;
    const char *last = graph->nodes[route->last_node].name;
    uint32_t inactive = inventory_inactive_exit(inventory, route);
    char exit[PORT_TEXT] = "";

    if (route->count)
        port_text(graph, inactive == TOPOLOGY_NONE ? route->exits[route->count - 1] : inactive,
                  exit);
    if (inactive != TOPOLOGY_NONE)
        snprintf(text, VERDICT_REASON_TEXT, "leaves by %s, which is not active", exit);
    else if (inventory_route_is_unknown(inventory, route))
        snprintf(text, VERDICT_REASON_TEXT, "cannot be followed past %s, for want of an answer",
                 route->end == ROUTE_NO_LINK ? exit : last);
    else if (route->end == ROUTE_NO_LINK)
        snprintf(text, VERDICT_REASON_TEXT, "leaves by %s, which has no link", exit);
    else if (route->end == ROUTE_WRONG_HOST)
        snprintf(text, VERDICT_REASON_TEXT, "leaves by %s, and so ends at %s", exit, last);
    else if (route->end == ROUTE_LOOPS)
        snprintf(text, VERDICT_REASON_TEXT, "goes round in a loop through %s", last);
    else
        snprintf(text, VERDICT_REASON_TEXT, "ends at %s, whose table has no port for it", last);
    return text;
}

/* Whether this is a switch's port with an active link to a host. */
static bool serves_host(const struct inventory *inventory, uint32_t port)
{
    return topology_node_of(&inventory->graph, port)->kind == TOPOLOGY_SWITCH &&
           inventory_leads_to_host(inventory, port) &&
           inventory_link_is_active(inventory, inventory->graph.ports[port].link);
}

/* Lists one port of each switch that has hosts. Returns their number. */
static size_t list_sources(const struct inventory *inventory, uint32_t *sources)
{
    const struct topology *graph = &inventory->graph;
    uint32_t last_switch = TOPOLOGY_NONE;
    size_t count = 0;

    for (uint32_t i = 0; i < graph->port_count; i++) {
        uint32_t port = graph->ports_by_node[i];
        if (graph->ports[port].node != last_switch && serves_host(inventory, port)) {
            last_switch = graph->ports[port].node;
            sources[count++] = port;
        }
    }
    return count;
}

static void follow_all_to(const struct inventory *inventory, uint32_t to, unsigned lid,
                          const uint32_t *sources, size_t count, struct dead_end *dead_ends)
{
    struct route route;

    for (size_t i = 0; i < count; i++) {
        topology_follow(&inventory->graph, sources[i], lid, &route);
        uint32_t culprit = route_culprit(inventory, &route);
        if (culprit == TOPOLOGY_NONE || dead_ends[culprit].last_lid == lid)
            continue;
        if (!dead_ends[culprit].lids)
            dead_ends[culprit] = (struct dead_end){.from = sources[i], .to = to, .first_lid = lid};
        dead_ends[culprit].lids++;
        dead_ends[culprit].last_lid = lid;
    }
}

static void report_dead_end(struct audit *audit, uint32_t node, const struct dead_end *dead_end)
{
    const struct topology *graph = &audit->inventory->graph;
    struct finding finding = {.kind = FINDING_SWITCH,
                              .fault = FAULT_NO_ROUTE,
                              .fails = true,
                              .ends = {{.name = graph->nodes[node].name}}};
    char why[VERDICT_REASON_TEXT];
    struct route route;

    topology_follow(graph, dead_end->from, dead_end->first_lid, &route);
    audit_mark_node(audit, node,
                    audit_add(audit, &finding,
                              "at %s the routes to %u LID%s lead nowhere. For example, the route "
                              "from %s to %s (LID %u) %s. "
                              "Make the subnet manager sweep, and see its log",
                              graph->nodes[node].name, dead_end->lids, plural(dead_end->lids),
                              topology_node_of(graph, dead_end->from)->name,
                              topology_node_of(graph, dead_end->to)->name, dead_end->first_lid,
                              route_fault_text(audit->inventory, &route, why)));
}

/* Routes to a LID that two ports have arrive, and yet one of the two gets nothing. */
static void claim_lids(struct audit *audit, uint32_t port, uint32_t *owners)
{
    const struct topology *graph = &audit->inventory->graph;
    unsigned first = graph->ports[port].lid, end = first + (1U << graph->ports[port].lmc);
    bool is_reported = false;
    char other[PORT_TEXT];

    for (unsigned lid = first; lid < end && lid <= TOPOLOGY_MAX_LID; lid++) {
        if (!owners[lid]) {
            owners[lid] = port + 1;
        } else if (!is_reported) {
            audit_link(audit, audit->inventory, port, FAULT_NO_ROUTE, true,
                       "%s has the same LID, %u. Make the subnet manager sweep, and see its log",
                       port_text(graph, owners[lid] - 1, other), lid);
            is_reported = true;
        }
    }
}

bool check_routes(struct audit *audit)
{
    const struct inventory *inventory = audit->inventory;
    const struct topology *graph = &inventory->graph;
    struct dead_end *dead_ends = calloc(graph->node_count + 1, sizeof(*dead_ends));
    uint32_t *sources = calloc(graph->node_count + 1, sizeof(*sources));
    uint32_t *owners = calloc(TOPOLOGY_MAX_LID + 1, sizeof(*owners));
    bool has_room = dead_ends && sources && owners;
    size_t count = has_room ? list_sources(inventory, sources) : 0;

    for (uint32_t port = 0; has_room && port < graph->port_count; port++) {
        uint32_t to = topology_peer(graph, port);
        if (!serves_host(inventory, port) || !graph->ports[to].lid)
            continue;
        claim_lids(audit, to, owners);
        for (unsigned i = 0; i < 1U << graph->ports[to].lmc; i++)
            follow_all_to(inventory, to, graph->ports[to].lid + i, sources, count, dead_ends);
    }
    for (uint32_t node = 0; has_room && node < graph->node_count; node++)
        if (dead_ends[node].lids)
            report_dead_end(audit, node, &dead_ends[node]);
    free(dead_ends);
    free(sources);
    free(owners);
    return has_room;
}
