/* Compares the cabling with a baseline's. Nodes are matched by GUID, so a new name is no change. */
#include <inttypes.h>
#include <stdlib.h>

#include "info/fabric/audit.h"

struct comparison {
    struct audit *audit;
    const struct topology *old, *new;
    uint32_t *successors; /* for each old node, the same one now, its replacement, or none */
    bool *known_nodes;    /* new nodes that are some old one's successor */
    bool *known_links;    /* new links that an old one accounts for */
};

/* The new port that has an old one's place, or TOPOLOGY_NONE. */
static uint32_t port_now(const struct comparison *comparison, uint32_t old_port)
{
    const struct topology_port *port = &comparison->old->ports[old_port];
    uint32_t node = comparison->successors[port->node];

    return node == TOPOLOGY_NONE ? node : topology_port_at(comparison->new, node, port->number);
}

/* A node that is gone was replaced if a new one of its role is at the end of one of its cables. */
static void find_replacement(struct comparison *comparison, uint32_t old_port)
{
    struct audit *audit = comparison->audit;
    uint32_t gone = comparison->old->ports[old_port].node;
    uint32_t neighbour = topology_peer(comparison->old, old_port);

    if (comparison->successors[gone] != TOPOLOGY_NONE || neighbour == TOPOLOGY_NONE)
        return;
    uint32_t port = topology_peer(comparison->new, port_now(comparison, neighbour));
    if (port == TOPOLOGY_NONE)
        return;
    uint32_t node = comparison->new->ports[port].node;
    const struct topology_node *was = &comparison->old->nodes[gone],
                               *is = &comparison->new->nodes[node];
    if (comparison->known_nodes[node] ||
        audit->inventory->nodes[node].role != audit->baseline->nodes[gone].role)
        return;
    comparison->successors[gone] = node;
    comparison->known_nodes[node] = true;
    if (is->kind != TOPOLOGY_SWITCH) {
        audit_link(audit, audit->inventory, port, FAULT_REPLACED, false,
                   "the adapter has taken the place of %s (0x%016" PRIx64 ")", was->name,
                   was->guid);
        return;
    }
    struct finding finding = {
        .kind = FINDING_SWITCH, .fault = FAULT_REPLACED, .ends = {{.name = is->name}}};
    audit_mark_node(audit, node,
                    audit_add(audit, &finding, "%s has taken the place of %s (0x%016" PRIx64 ")",
                              is->name, was->name, was->guid));
}

/* The second pass finds the new adapters of a switch that is new itself. */
static void match_nodes(struct comparison *comparison)
{
    for (uint32_t node = 0; node < comparison->old->node_count; node++) {
        uint32_t same =
            inventory_find(comparison->audit->inventory, comparison->old->nodes[node].guid);
        comparison->successors[node] = same;
        if (same != TOPOLOGY_NONE)
            comparison->known_nodes[same] = true;
    }
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t port = 0; port < comparison->old->port_count; port++)
            find_replacement(comparison, port);
}

static bool is_missing_switch(const struct comparison *comparison, uint32_t old_node)
{
    return comparison->old->nodes[old_node].kind == TOPOLOGY_SWITCH &&
           comparison->successors[old_node] == TOPOLOGY_NONE;
}

/* One finding stands for the switch and all its links. Returns false, and reports nothing, if its
 * neighbours are gone too, since the switch itself may then be well. */
static bool report_missing_switch(const struct comparison *comparison, uint32_t index)
{
    const struct topology_node *node = &comparison->old->nodes[index];
    const uint32_t *ports = comparison->old->ports_by_node + node->first_port;
    struct audit *audit = comparison->audit;
    size_t links = 0, silent = 0;
    char neighbour[PORT_TEXT] = "";

    for (uint32_t i = 0; i < node->port_count; i++) {
        uint32_t peer = topology_peer(comparison->old, ports[i]);
        uint32_t now = peer == TOPOLOGY_NONE ? peer : port_now(comparison, peer);
        links += peer != TOPOLOGY_NONE;
        silent += now != TOPOLOGY_NONE && inventory_peer_is_silent(audit->inventory, now);
        if (now != TOPOLOGY_NONE && !neighbour[0])
            port_text(comparison->new, now, neighbour);
    }
    if (!neighbour[0])
        return false;
    struct finding finding = {.kind = FINDING_SWITCH,
                              .fault = silent ? FAULT_SILENT : FAULT_MISSING,
                              .fails = true,
                              .ends = {{.name = node->name}}};
    struct mark mark =
        audit_add(audit, &finding, "%s, which had %zu link%s in the baseline, %s%s", node->name,
                  links, plural(links),
                  silent ? "does not answer. If that lasts, restart it"
                         : "is missing. Check its power, and its cables, such as that to ",
                  silent ? "" : neighbour);
    for (uint32_t i = 0; i < node->port_count; i++) {
        uint32_t peer = topology_peer(comparison->old, ports[i]);
        if (peer != TOPOLOGY_NONE && port_now(comparison, peer) != TOPOLOGY_NONE)
            audit_mark_port(audit, port_now(comparison, peer), mark);
    }
    return true;
}

static void report_missing_switches(const struct comparison *comparison)
{
    const char *first = NULL;
    size_t hidden = 0;

    for (uint32_t node = 0; node < comparison->old->node_count; node++)
        if (is_missing_switch(comparison, node) && !report_missing_switch(comparison, node) &&
            !hidden++)
            first = comparison->old->nodes[node].name;
    if (hidden)
        audit_add(
            comparison->audit,
            &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_UNTESTED, .fails = true},
            "the scan cannot reach %zu more of the baseline's switches, such as %s, which lie "
            "only behind those that are gone. Mend those first, and scan again",
            hidden, first);
}

void check_slowed(struct audit *audit, uint32_t port, uint32_t old_link)
{
    uint32_t link = audit->inventory->graph.ports[port].link;
    struct link_rate was = inventory_link_rate(audit->baseline, old_link),
                     is = inventory_link_rate(audit->inventory, link);
    char before[LINK_RATE_TEXT], now[LINK_RATE_TEXT];

    if (link_rate_is_below(is, was) && link_rate_gbps(is) <= link_rate_gbps(was))
        audit_link(audit, audit->inventory, port, FAULT_SLOWED, true,
                   "the link has slowed from %s to %s. Reseat or replace the cable",
                   link_rate_text(was, before), link_rate_text(is, now));
}

static void compare_rates(struct comparison *comparison, uint32_t old_link, uint32_t port)
{
    comparison->known_links[comparison->new->ports[port].link] = true;
    check_slowed(comparison->audit, port, old_link);
}

static bool is_unchanged(const struct comparison *comparison, const uint32_t ends[2])
{
    uint32_t peer = topology_peer(comparison->new, port_now(comparison, ends[0]));

    return peer != TOPOLOGY_NONE && peer == port_now(comparison, ends[1]);
}

/* The end that has stayed, as a new port, if the link's other end has moved. A cable to a host
 * belongs to the host, so another host in its place is no move. */
static uint32_t end_that_stayed(const struct comparison *comparison, uint32_t old_link)
{
    bool between_switches = topology_joins_switches(comparison->old, old_link);

    for (size_t i = 0; i < 2; i++) {
        uint32_t end = comparison->old->links[old_link].ports[i], port = port_now(comparison, end);
        if (port == TOPOLOGY_NONE ||
            (!between_switches && topology_node_of(comparison->old, end)->kind == TOPOLOGY_SWITCH))
            continue;
        uint32_t link = comparison->new->ports[port].link;
        if (link != TOPOLOGY_NONE && !comparison->known_links[link] &&
            topology_joins_switches(comparison->new, link) == between_switches)
            return port;
    }
    return TOPOLOGY_NONE;
}

static void report_changed_link(struct comparison *comparison, uint32_t old_link)
{
    struct audit *audit = comparison->audit;
    const uint32_t *ends = comparison->old->links[old_link].ports;
    uint32_t port = end_that_stayed(comparison, old_link);
    char near[PORT_TEXT], far[PORT_TEXT];

    if (port != TOPOLOGY_NONE) {
        audit_link(audit, audit->inventory, port, FAULT_MOVED, true,
                   "the cable has moved. In the baseline it joined %s to %s",
                   port_text(comparison->old, ends[0], near),
                   port_text(comparison->old, ends[1], far));
        compare_rates(comparison, old_link, port);
        return;
    }
    if (is_missing_switch(comparison, comparison->old->ports[ends[0]].node) ||
        is_missing_switch(comparison, comparison->old->ports[ends[1]].node))
        return;
    struct mark mark = audit_link(audit, audit->baseline, ends[0], FAULT_MISSING, true,
                                  "the link was in the baseline, and is missing. Check the cable, "
                                  "and that both ends are on");
    for (size_t i = 0; i < 2; i++)
        if (port_now(comparison, ends[i]) != TOPOLOGY_NONE)
            audit_mark_port(audit, port_now(comparison, ends[i]), mark);
}

static void compare(struct comparison *comparison)
{
    const struct topology *old = comparison->old, *new = comparison->new;

    match_nodes(comparison);
    report_missing_switches(comparison);
    for (uint32_t link = 0; link < old->link_count; link++) {
        if (is_unchanged(comparison, old->links[link].ports))
            compare_rates(comparison, link, port_now(comparison, old->links[link].ports[0]));
        else
            report_changed_link(comparison, link);
    }
    for (uint32_t link = 0; link < new->link_count; link++)
        if (!comparison->known_links[link])
            audit_link(comparison->audit, comparison->audit->inventory, new->links[link].ports[0],
                       FAULT_ADDED, false, "the link was not in the baseline");
}

bool check_changes(struct audit *audit)
{
    const struct topology *old = &audit->baseline->graph, *new = &audit->inventory->graph;
    struct comparison comparison = {
        .audit = audit,
        .old = old,
        .new = new,
        .successors = calloc(old->node_count + 1, sizeof(uint32_t)),
        .known_nodes = calloc(new->node_count + 1, sizeof(bool)),
        .known_links = calloc(new->link_count + 1, sizeof(bool)),
    };
    bool has_room = comparison.successors && comparison.known_nodes && comparison.known_links;

    if (has_room)
        compare(&comparison);
    free(comparison.successors);
    free(comparison.known_nodes);
    free(comparison.known_links);
    return has_room;
}
