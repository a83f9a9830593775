#include "stress/logreport/logged_switches.h"

#include <stdlib.h>

#include "common/output/json_read.h"
#include "common/topology/path.h"

static struct json_object *port_on(struct json_object *node, size_t subnet)
{
    struct json_object *ports = value_at(node, "ports");
    for (size_t i = 0; i < value_length(ports) && i < PAIRS_MAX_SUBNETS; i++)
        if (number_at(value_item(ports, i), "subnet_index") == (double)subnet)
            return value_item(ports, i);
    return NULL;
}

uint32_t logged_port(const struct placement *placement, const char *host, struct json_object *node,
                     size_t subnet)
{
    struct json_object *port = port_on(node, subnet);
    return placement_find(placement,
                          &(struct host_port){host, string_at(port, "port"),
                                              strtoull(string_at(port, "guid"), NULL, 16),
                                              flag_at(port, "ethernet")});
}

size_t logged_subnet_index(const struct record *record, size_t subnet)
{
    struct json_object *subnets = value_at(record->summary, "subnets");
    for (size_t i = 0; i < value_length(subnets) && i < PAIRS_MAX_SUBNETS; i++)
        if (pairs_subnet(record->pairs, string_at(value_item(subnets, i), "subnet")) == subnet)
            return i;
    return 0;
}

const char *logged_switch(const struct run *run, const struct logged_node *node, size_t subnet)
{
    size_t index = logged_subnet_index(run->lead, subnet);
    if (!run->placement)
        return string_at(port_on(node->entry, index), "switch");
    const struct topology *topology = placement_topology(run->placement);
    uint32_t found =
        path_first_switch(topology, logged_port(run->placement, node->name, node->entry, index));
    return found == TOPOLOGY_NONE ? "" : topology->nodes[found].name;
}

bool logged_hosts_are_placed(const struct run *run)
{
    const struct pairs *pairs = run->lead->pairs;
    for (size_t subnet = 0; pairs && subnet < (pairs->subnet_count ?: 1); subnet++) {
        size_t found = 0;
        for (size_t i = 0; i < pairs->node_count && found < 2; i++)
            found += logged_switch(run, &pairs->nodes[i], subnet)[0] != '\0';
        if (found == 2)
            return true;
    }
    return false;
}
