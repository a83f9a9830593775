#include "stress/cluster/switches.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/topology/path.h"
#include "common/topology/placement.h"
#include "common/topology/topology_file.h"
#include "stress/cluster/subnets.h"
#include "stress/plan/loads.h"

bool switches_read(struct cluster_state *cluster, struct verdict *why)
{
    char error[TOPOLOGY_ERROR_TEXT];
    const char *path = cluster->options->cluster.topology_path;
    if (!path || topology_read(path, &cluster->switches.inventory.graph, error) == 0)
        return true;
    verdict_fail(why, "%s", error);
    return false;
}

void switches_free(struct switches *switches)
{
    inventory_free(&switches->inventory);
    free(switches->counters);
    free(switches->ports);
    free(switches->coverage);
    free(switches->errors);
    *switches = (struct switches){0};
}

static uint32_t port_of(const struct cluster_state *cluster, size_t subnet, size_t rank)
{
    const uint32_t *ports = cluster->switches.ports;
    return ports ? ports[subnet * cluster->hosts.count + rank] : TOPOLOGY_NONE;
}

/* Returns how many hosts it found. */
static size_t place_subnet(struct cluster_state *cluster, const struct placement *placement,
                           size_t subnet)
{
    uint32_t *ports = cluster->switches.ports + subnet * cluster->hosts.count;
    size_t found = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct node_port *port = subnets_port(cluster, subnet, rank);
        struct host_port wanted = {.host = cluster->hosts.names[rank]};
        if (port)
            wanted = (struct host_port){wanted.host, port->name, port->guid, port->is_ethernet};
        ports[rank] = cluster_is_on_subnet(cluster, subnet, rank)
                          ? placement_find(placement, &wanted)
                          : TOPOLOGY_NONE;
        found += ports[rank] != TOPOLOGY_NONE;
    }
    return found;
}

static size_t count_alive(const struct cluster_state *cluster)
{
    size_t count = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        count += cluster_is_alive(cluster, rank);
    return count;
}

/* Tables lead to LIDs, so they are of no use once a subnet manager has given out others. */
static void drop_stale_routes(struct cluster_state *cluster)
{
    struct topology *graph = &cluster->switches.inventory.graph;
    bool is_stale = false;
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++) {
        for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
            const struct node_port *own = subnets_port(cluster, subnet, rank);
            uint32_t port = port_of(cluster, subnet, rank);
            is_stale |=
                own && own->lid && port != TOPOLOGY_NONE && graph->ports[port].lid != own->lid;
        }
    }
    for (uint32_t node = 0; is_stale && node < graph->node_count; node++)
        topology_set_routes(graph, node, NULL, 0);
}

bool switches_place(struct cluster_state *cluster)
{
    struct switches *switches = &cluster->switches;
    if (!switches_are_known(switches) || switches->coverage || !cluster->subnet_count)
        return switches->ports != NULL;
    struct placement *placement = placement_open(&switches->inventory.graph);
    bool has_pair = false;
    switches->coverage = calloc(switches->inventory.graph.link_count + 1, 1);
    switches->ports = calloc(cluster->subnet_count * cluster->hosts.count, sizeof(uint32_t));
    bool has_memory = placement && switches->coverage && switches->ports;
    for (size_t subnet = 0; has_memory && subnet < cluster->subnet_count; subnet++)
        has_pair |= place_subnet(cluster, placement, subnet) > 1;
    placement_close(placement);
    if (!has_memory)
        verdict_fail(&cluster->verdict, "out of memory for the topology");
    else if (!has_pair && count_alive(cluster) > 1)
        verdict_fail(
            &cluster->verdict,
            "the topology has no two of the hosts, such as %s: it must have their names, or "
            "the GUIDs of the ports that the run uses",
            cluster->hosts.names[0]);
    if (has_pair) {
        drop_stale_routes(cluster);
        return true;
    }
    free(switches->ports);
    switches->ports = NULL;
    return false;
}

static bool is_unplaced(const struct cluster_state *cluster, size_t subnet, size_t rank)
{
    return cluster_is_on_subnet(cluster, subnet, rank) &&
           port_of(cluster, subnet, rank) == TOPOLOGY_NONE;
}

static void note_unplaced(struct cluster_state *cluster, size_t subnet)
{
    const char *name = cluster->subnets[subnet].name, *first = NULL;
    size_t count = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (is_unplaced(cluster, subnet, rank) && !count++)
            first = cluster->hosts.names[rank];
    if (count)
        findings_add(
            &cluster->findings,
            &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_UNTESTED, .subnet = name},
            "the topology does not say which port %zu of the hosts use%s%s, such as %s, so "
            "their pairs say nothing of its links",
            count, name[0] ? " on " : "", name, first);
}

static void count_coverage(const struct switches *switches, size_t counts[LINK_COVERAGES])
{
    for (size_t i = 0; i < LINK_COVERAGES; i++)
        counts[i] = 0;
    for (uint32_t link = 0; switches->coverage && link < switches->inventory.graph.link_count;
         link++)
        counts[switches->coverage[link]] +=
            topology_joins_switches(&switches->inventory.graph, link);
}

static size_t count_used(const size_t counts[LINK_COVERAGES])
{
    return counts[LINK_UNTESTED] + counts[LINK_LIKELY_TESTED] + counts[LINK_TESTED];
}

void switches_note_gaps(struct cluster_state *cluster)
{
    size_t counts[LINK_COVERAGES];
    for (size_t subnet = 0; cluster->switches.ports && subnet < cluster->subnet_count; subnet++)
        note_unplaced(cluster, subnet);
    count_coverage(&cluster->switches, counts);
    if (counts[LINK_UNTESTED])
        findings_add(
            &cluster->findings, &(struct finding){.kind = FINDING_LINK, .fault = FAULT_UNTESTED},
            "%zu of the %zu links between the hosts' switches may have had no test of their own",
            counts[LINK_UNTESTED], count_used(counts));
}

static const char *source_of_routes(const struct switches *switches)
{
    return !topology_uses_tables(&switches->inventory.graph) ? NULL
           : switches->is_live                               ? "fabric"
                                                             : "file";
}

void switches_print(const struct cluster_state *cluster)
{
    const struct switches *switches = &cluster->switches;
    size_t counts[LINK_COVERAGES];
    if (!switches->ports)
        return;
    count_coverage(switches, counts);
    printf("links:      %zu of %zu between switches were tested", counts[LINK_TESTED],
           count_used(counts) + counts[LINK_UNUSED]);
    if (counts[LINK_LIKELY_TESTED])
        printf(", and probably %zu more", counts[LINK_LIKELY_TESTED]);
    if (counts[LINK_UNUSED] && cluster->command.follow_up.enabled)
        printf("; no route between these hosts takes %zu", counts[LINK_UNUSED]);
    const char *source = source_of_routes(switches);
    if (source)
        printf("; the routes are from the %s", source);
    if (switches->inventory.graph.routing == ROUTING_ADAPTIVE)
        printf("; routing is adaptive");
    else if (source && switches->inventory.graph.routing == ROUTING_UNSTATED)
        printf(", and hold only if routing is static");
    putchar('\n');
    if (switches->why_not_live[0])
        printf("warning:    the switches' counters were not read: %s\n", switches->why_not_live);
}

void switches_write(struct json_object *summary, const struct cluster_state *cluster)
{
    const struct switches *switches = &cluster->switches;
    size_t counts[LINK_COVERAGES];
    if (!switches->ports)
        return;
    count_coverage(switches, counts);
    struct json_object *object = jsonl_add_object(summary, "topology");
    jsonl_add_uint(object, "links", count_used(counts) + counts[LINK_UNUSED]);
    jsonl_add_uint(object, "links_tested", counts[LINK_TESTED]);
    jsonl_add_uint(object, "links_likely_tested", counts[LINK_LIKELY_TESTED]);
    jsonl_add_uint(object, "links_untested", counts[LINK_UNTESTED]);
    jsonl_add_string(object, "routes", source_of_routes(switches));
    jsonl_add_string(object, "routing", routing_names[switches->inventory.graph.routing]);
    jsonl_add_bool(object, "counters_read", switches->counters != NULL);
    jsonl_add_string(object, "error", switches->why_not_live);
}

void switches_write_ports(struct json_object *node, const struct cluster_state *cluster,
                          size_t rank)
{
    const struct topology *graph = &cluster->switches.inventory.graph;
    struct json_object *ports = jsonl_add_array(node, "ports");
    char guid[24];
    /* A log's line has a limit, which the ports of the largest clusters would pass. */
    size_t subnets = MIN(cluster->subnet_count, LOADS_MAX_WRITTEN / cluster->hosts.count);
    for (size_t subnet = 0; subnet < subnets; subnet++) {
        const struct node_port *own = subnets_port(cluster, subnet, rank);
        uint32_t peer = topology_peer(graph, port_of(cluster, subnet, rank));
        if (!own && peer == TOPOLOGY_NONE)
            continue;
        struct json_object *port = jsonl_add_object(ports, NULL);
        jsonl_add_uint(port, "subnet_index", subnet);
        if (own) {
            snprintf(guid, sizeof(guid), "0x%016" PRIx64, own->guid);
            jsonl_add_string(port, "port", own->name);
            jsonl_add_string(port, "guid", own->guid ? guid : NULL);
            jsonl_add_nonzero(port, "lid", own->lid);
        }
        if (own && own->is_ethernet)
            jsonl_add_bool(port, "ethernet", true);
        if (peer != TOPOLOGY_NONE)
            jsonl_add_string(port, "switch", topology_node_of(graph, peer)->name);
    }
}
