#include <string.h>

#include "info/fabric/audit.h"

static void check_managers(struct audit *audit, bool is_configured)
{
    const struct inventory *inventory = audit->inventory;
    struct finding finding = {.kind = FINDING_FABRIC, .fails = true};
    char names[VERDICT_REASON_TEXT / 2] = "";
    size_t masters = 0;

    for (uint32_t node = 0; node < inventory->graph.node_count; node++)
        if (inventory->nodes[node].manager == MANAGER_MASTER)
            snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
                     masters++ ? ", " : "", inventory->graph.nodes[node].name);
    finding.fault = masters ? FAULT_TWO_MASTERS : FAULT_NO_MANAGER;
    if (!masters)
        audit_add(audit, &finding,
                  "no subnet manager answers as master, so %s. Start one, such as opensm",
                  is_configured ? "new connections cannot find a path, and no route is mended"
                                : "no port is active, and counters and routes cannot be checked");
    if (masters < 2)
        return;
    struct mark mark = audit_add(audit, &finding,
                                 "%zu subnet managers are master: %s. Stop all but one, or give "
                                 "them the same SM_Key",
                                 masters, names);
    for (uint32_t node = 0; node < inventory->graph.node_count; node++)
        if (inventory->nodes[node].manager == MANAGER_MASTER)
            audit_mark_node(audit, node, mark);
}

/* A port that is polling cannot be told from one with no cable, so only a baseline finds that. */
static void check_port_state(struct audit *audit, uint32_t port)
{
    const struct inventory *inventory = audit->inventory;
    const struct inventory_port *near = &inventory->ports[port];
    uint32_t peer = topology_peer(&inventory->graph, port);

    if (peer != TOPOLOGY_NONE) {
        if (!inventory_link_is_active(inventory, inventory->graph.ports[port].link))
            audit_link(audit, inventory, port, FAULT_DOWN, true,
                       "the link is up but not active: its ports are in the states %s and %s. "
                       "The subnet manager has not set it up, so see its log",
                       link_state_names[near->state] ?: "unknown",
                       link_state_names[inventory->ports[peer].state] ?: "unknown");
    } else if (near->physical == PHYSICAL_DISABLED) {
        audit_link(audit, inventory, port, FAULT_DOWN, false, "the port is disabled");
    } else if (near->physical == PHYSICAL_TRAINING || near->physical == PHYSICAL_RECOVERY) {
        audit_link(audit, inventory, port, FAULT_DOWN, true,
                   "the port is not active, and is in %s. If that lasts, reseat or replace its "
                   "cable",
                   physical_state_names[near->physical]);
    }
}

void check_states(struct audit *audit)
{
    const struct inventory *inventory = audit->inventory;
    const struct topology *graph = &inventory->graph;
    bool is_configured = false;

    for (uint32_t port = 0; port < graph->port_count; port++)
        is_configured |= inventory->ports[port].state == STATE_ACTIVE;
    check_managers(audit, is_configured);
    if (!is_configured)
        audit_add(audit,
                  &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_DOWN, .fails = true},
                  "none of the %u links is active, because no subnet manager has set them up",
                  graph->link_count);
    for (uint32_t port = 0; port < graph->port_count; port++) {
        uint32_t peer = topology_peer(graph, port);
        if (peer == TOPOLOGY_NONE || (is_configured && port < peer))
            check_port_state(audit, port);
    }
}
