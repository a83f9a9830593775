#include "common/topology/topology.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/text.h"

const char *const routing_names[ROUTINGS] = {NULL, "static", "adaptive"};

bool topology_set_routes(struct topology *topology, uint32_t node, const uint8_t *routes,
                         size_t count)
{
    if (count > TOPOLOGY_MAX_LID + 1)
        count = TOPOLOGY_MAX_LID + 1;
    uint8_t *copy = count ? malloc(count) : NULL;
    if (count && !copy)
        return false;
    if (count)
        memcpy(copy, routes, count);
    free((void *)topology->nodes[node].routes);
    topology->nodes[node].routes = copy;
    topology->nodes[node].route_count = count;
    return true;
}

uint32_t topology_add_node(struct topology *topology, const struct topology_node *node)
{
    char safe[TOPOLOGY_NAME_TEXT];
    struct topology_node added = *node;
    uint32_t index = topology->node_count;
    struct topology_node *nodes =
        array_grow(topology->nodes, index, TOPOLOGY_MAX_NODES, sizeof(*nodes));
    if (!nodes)
        return TOPOLOGY_NONE;
    topology->nodes = nodes;
    nodes[index] = (struct topology_node){
        .kind = added.kind,
        .name = strdup(text_safe(safe, sizeof(safe), added.name ?: "", SIZE_MAX)),
        .guid = added.guid,
        .lid = added.lid,
    };
    if (nodes[index].name && topology_set_routes(topology, index, added.routes, added.route_count))
        return topology->node_count++;
    free((void *)nodes[index].name);
    return TOPOLOGY_NONE;
}

uint32_t topology_add_port(struct topology *topology, const struct topology_port *port)
{
    struct topology_port added = *port;
    if (added.node >= topology->node_count)
        return TOPOLOGY_NONE;
    struct topology_port *ports =
        array_grow(topology->ports, topology->port_count, TOPOLOGY_MAX_PORTS, sizeof(*ports));
    if (!ports)
        return TOPOLOGY_NONE;
    added.link = TOPOLOGY_NONE;
    topology->ports = ports;
    ports[topology->port_count] = added;
    return topology->port_count++;
}

static bool is_free(const struct topology *topology, uint32_t port)
{
    return port < topology->port_count && topology->ports[port].link == TOPOLOGY_NONE;
}

uint32_t topology_connect(struct topology *topology, uint32_t port, uint32_t other)
{
    if (port == other || !is_free(topology, port) || !is_free(topology, other))
        return TOPOLOGY_NONE;
    struct topology_link *links =
        array_grow(topology->links, topology->link_count, TOPOLOGY_MAX_PORTS, sizeof(*links));
    if (!links)
        return TOPOLOGY_NONE;
    topology->links = links;
    links[topology->link_count] = (struct topology_link){{port, other}};
    topology->ports[port].link = topology->ports[other].link = topology->link_count;
    return topology->link_count++;
}

static int by_node_and_number(const void *first, const void *second, void *context)
{
    const struct topology_port *ports = context;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    if (ports[a].node != ports[b].node)
        return ports[a].node < ports[b].node ? -1 : 1;
    if (ports[a].number != ports[b].number)
        return ports[a].number < ports[b].number ? -1 : 1;
    return (a > b) - (a < b);
}

bool topology_index(struct topology *topology)
{
    uint32_t *sorted = calloc(topology->port_count + 1, sizeof(*sorted));
    if (!sorted)
        return false;
    for (uint32_t i = 0; i < topology->port_count; i++)
        sorted[i] = i;
    qsort_r(sorted, topology->port_count, sizeof(*sorted), by_node_and_number, topology->ports);
    for (uint32_t i = 0; i < topology->node_count; i++)
        topology->nodes[i].first_port = topology->nodes[i].port_count = 0;
    for (uint32_t i = 0; i < topology->port_count; i++) {
        struct topology_node *node = &topology->nodes[topology->ports[sorted[i]].node];
        if (!node->port_count++)
            node->first_port = i;
    }
    free(topology->ports_by_node);
    topology->ports_by_node = sorted;
    return true;
}

void topology_free(struct topology *topology)
{
    for (uint32_t i = 0; i < topology->node_count; i++) {
        free((void *)topology->nodes[i].name);
        free((void *)topology->nodes[i].routes);
    }
    free(topology->nodes);
    free(topology->ports);
    free(topology->links);
    free(topology->ports_by_node);
    *topology = (struct topology){0};
}

uint32_t topology_port_at(const struct topology *topology, uint32_t node, unsigned number)
{
    uint32_t low = topology->nodes[node].first_port, high = low + topology->nodes[node].port_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2, port = topology->ports_by_node[middle];
        if (topology->ports[port].number == number)
            return port;
        if (topology->ports[port].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return TOPOLOGY_NONE;
}

uint32_t topology_peer(const struct topology *topology, uint32_t port)
{
    if (port == TOPOLOGY_NONE || topology->ports[port].link == TOPOLOGY_NONE)
        return TOPOLOGY_NONE;
    const uint32_t *ends = topology->links[topology->ports[port].link].ports;
    return ends[ends[0] == port];
}

bool topology_joins_switches(const struct topology *topology, uint32_t link)
{
    const uint32_t *ends = topology->links[link].ports;
    return topology_node_of(topology, ends[0])->kind == TOPOLOGY_SWITCH &&
           topology_node_of(topology, ends[1])->kind == TOPOLOGY_SWITCH;
}

bool topology_uses_tables(const struct topology *topology)
{
    for (uint32_t node = 0; node < topology->node_count; node++)
        if (topology->nodes[node].routes)
            return topology->routing != ROUTING_ADAPTIVE;
    return false;
}
