/* Nodes that do not answer. One that answers nothing at all has no name, and shows only as the
 * trained links of its neighbours. */
#include <stdlib.h>
#include <string.h>

#include "info/fabric/audit.h"

#define MOST_PORTS_NAMED 8U

enum beyond {
    BEYOND_NOTHING_SILENT,
    BEYOND_ADAPTER,
    BEYOND_SWITCH,
    BEYOND_EITHER,
};

/* An adapter has one block of LIDs, so a port through which more are routed leads to a switch. */
static enum beyond what_is_beyond(const struct inventory *inventory, uint32_t port)
{
    const struct topology *graph = &inventory->graph;
    const struct topology_node *node = topology_node_of(graph, port);
    unsigned lids = 0;

    if (!inventory_peer_is_silent(inventory, port))
        return BEYOND_NOTHING_SILENT;
    if (node->kind != TOPOLOGY_SWITCH)
        return BEYOND_SWITCH;
    for (size_t lid = 1; lid < node->route_count; lid++)
        lids += node->routes[lid] == graph->ports[port].number;
    if (!lids)
        return BEYOND_EITHER;
    return lids > 1U << graph->ports[inventory->origin].lmc ? BEYOND_SWITCH : BEYOND_ADAPTER;
}

/* A subnet manager takes a silent node out of the tables. Silent ports of several switches are then
 * all that points at a switch. */
static bool suggests_switch(const struct topology *graph, const enum beyond *beyond, bool *is_sure)
{
    uint32_t first = TOPOLOGY_NONE;
    bool several = false;

    for (uint32_t port = 0; port < graph->port_count; port++) {
        *is_sure |= beyond[port] == BEYOND_SWITCH;
        if (beyond[port] != BEYOND_EITHER)
            continue;
        if (first == TOPOLOGY_NONE)
            first = graph->ports[port].node;
        several |= graph->ports[port].node != first;
    }
    return *is_sure || several;
}

static void report_unnamed_switch(struct audit *audit, const enum beyond *beyond, bool is_sure)
{
    const struct topology *graph = &audit->inventory->graph;
    char list[VERDICT_REASON_TEXT / 2] = "", text[PORT_TEXT];
    size_t count = 0;

    for (uint32_t port = 0; port < graph->port_count; port++)
        if (beyond[port] >= BEYOND_SWITCH && count++ < MOST_PORTS_NAMED)
            snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s", list[0] ? ", " : "",
                     port_text(graph, port, text));
    struct mark mark = audit_add(
        audit, &(struct finding){.kind = FINDING_SWITCH, .fault = FAULT_SILENT, .fails = true},
        "%s does not answer, and whatever lies only behind it is not listed. It is at the far end "
        "of %zu link%s: %s%s. Follow one of those cables%s",
        is_sure ? "at least one switch" : "a switch, or else several adapters,", count,
        plural(count), list, count > MOST_PORTS_NAMED ? " and more" : "",
        audit->baseline ? "" : ", or give a --baseline to learn its name");
    for (uint32_t port = 0; port < graph->port_count; port++)
        if (beyond[port] >= BEYOND_SWITCH)
            audit_mark_port(audit, port, mark);
}

static void report_named_node(struct audit *audit, uint32_t index)
{
    const struct topology *graph = &audit->inventory->graph;
    const struct topology_node *node = &graph->nodes[index];
    struct finding finding = {.kind = FINDING_SWITCH,
                              .fault = FAULT_SILENT,
                              .fails = true,
                              .ends = {{.name = node->name}}};

    if (node->kind == TOPOLOGY_SWITCH)
        audit_mark_node(audit, index,
                        audit_add(audit, &finding,
                                  "%s leaves queries unanswered, so some of its ports, routes or "
                                  "counters are not known. If that lasts, restart it",
                                  node->name));
    else if (node->port_count)
        audit_link(audit, audit->inventory, graph->ports_by_node[node->first_port], FAULT_SILENT,
                   false, "%s leaves queries unanswered, so only the other end is checked",
                   node->name);
}

void check_skipped(struct audit *audit, const bool *wanted)
{
    const struct inventory *inventory = audit->inventory;
    const struct topology *graph = &inventory->graph;
    uint32_t last = TOPOLOGY_NONE;
    size_t count = 0;

    for (uint32_t i = 0; i < graph->port_count; i++) {
        const struct topology_port *port = &graph->ports[graph->ports_by_node[i]];
        if (port->node == last || !inventory->nodes[port->node].skipped ||
            (wanted && (port->link == TOPOLOGY_NONE || !wanted[port->link])))
            continue;
        last = port->node;
        count++;
    }
    if (count)
        audit_add(
            audit,
            &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_UNTESTED, .fails = true},
            "the scan stopped asking after 20 s of queries that had no answer, so it lacks the "
            "routes, counters or subnet manager of %zu node%s, such as %s. Mend the nodes that do "
            "not answer, and scan again",
            count, plural(count), graph->nodes[last].name);
}

bool check_silence(struct audit *audit)
{
    const struct inventory *inventory = audit->inventory;
    const struct topology *graph = &inventory->graph;
    enum beyond *beyond = calloc(graph->port_count + 1, sizeof(*beyond));
    bool is_sure = false;

    if (!beyond)
        return false;
    for (uint32_t port = 0; port < graph->port_count; port++)
        beyond[port] = what_is_beyond(inventory, port);
    bool is_switch = suggests_switch(graph, beyond, &is_sure);
    if (is_switch)
        report_unnamed_switch(audit, beyond, is_sure);
    for (uint32_t port = 0; port < graph->port_count; port++)
        if (beyond[port] == BEYOND_ADAPTER || (beyond[port] == BEYOND_EITHER && !is_switch))
            audit_link(audit, inventory, port, FAULT_SILENT, true,
                       "the link is up, but the %s at its far end does not answer",
                       beyond[port] == BEYOND_ADAPTER ? "adapter" : "switch or adapter");
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (inventory->nodes[node].silent)
            report_named_node(audit, node);
    check_skipped(audit, NULL);
    free(beyond);
    return true;
}
