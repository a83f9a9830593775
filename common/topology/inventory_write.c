#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/topology/inventory_json.h"

static void add_guid(struct json_object *to, uint64_t guid)
{
    char text[sizeof("0x0123456789abcdef")];
    snprintf(text, sizeof(text), "0x%016" PRIx64, guid);
    jsonl_add_string(to, "guid", text);
}

void inventory_add_end(struct json_object *to, const struct topology *graph, uint32_t port)
{
    jsonl_add_string(to, "name", topology_node_of(graph, port)->name);
    add_guid(to, topology_node_of(graph, port)->guid);
    jsonl_add_uint(to, "port", graph->ports[port].number);
}

void inventory_add_rate(struct json_object *to, struct link_rate rate)
{
    jsonl_add_nonzero(to, "width", rate.lanes);
    jsonl_add_string(to, "speed", lane_speed_name(rate.speed));
    jsonl_add_double(to, "rate_gbps", link_rate_gbps(rate) > 0 ? link_rate_gbps(rate) : NAN);
}

void inventory_add_counters(struct json_object *to, const char *key,
                            const struct link_counters *counters)
{
    if (!counters->known) {
        jsonl_add_null(to, key);
        return;
    }
    struct json_object *object = jsonl_add_object(to, key);
    for (enum link_counter counter = 0; counter < LINK_COUNTERS; counter++)
        if (counters->values[counter])
            jsonl_add_uint(object, link_counter_name(counter), counters->values[counter]);
}

static void add_port(struct json_object *to, const struct inventory *inventory, uint32_t index)
{
    const struct topology_port *port = &inventory->graph.ports[index];
    const struct inventory_port *more = &inventory->ports[index];

    jsonl_add_uint(to, "port", port->number);
    if (inventory->nodes[port->node].role != ROLE_SWITCH) {
        add_guid(to, port->guid);
        jsonl_add_nonzero(to, "lid", port->lid);
        jsonl_add_uint(to, "lmc", port->lmc);
    }
    jsonl_add_string(to, "state", link_state_names[more->state]);
    jsonl_add_string(to, "physical_state", physical_state_names[more->physical]);
    inventory_add_counters(to, "counters", &more->counters);
}

static void add_routes(struct json_object *to, const struct topology_node *node)
{
    static const char digits[] = "0123456789abcdef";
    char *text = node->route_count ? calloc(node->route_count + 1, 2) : NULL;

    for (size_t lid = 0; text && lid < node->route_count; lid++) {
        text[2 * lid] = digits[node->routes[lid] >> 4];
        text[2 * lid + 1] = digits[node->routes[lid] & 0xf];
    }
    json_object_object_add(to, "routes", text ? json_object_new_string(text) : NULL);
    free(text);
}

static struct json_object *node_line(const struct inventory *inventory, uint32_t index)
{
    const struct topology_node *node = &inventory->graph.nodes[index];
    const struct inventory_node *more = &inventory->nodes[index];
    struct json_object *line = jsonl_line("fabric_node");

    jsonl_add_string(line, "role", node_role_names[more->role]);
    jsonl_add_string(line, "name", node->name);
    jsonl_add_string(line, "description", more->description);
    add_guid(line, node->guid);
    jsonl_add_bool(line, "silent", more->silent);
    jsonl_add_string(line, "manager", manager_state_names[more->manager]);
    struct json_object *ports = jsonl_add_array(line, "ports");
    for (uint32_t i = 0; i < node->port_count; i++)
        add_port(jsonl_add_object(ports, NULL), inventory,
                 inventory->graph.ports_by_node[node->first_port + i]);
    if (line && more->role == ROLE_SWITCH) {
        jsonl_add_nonzero(line, "lid", node->lid);
        add_routes(line, node);
    }
    return line;
}

static struct json_object *link_line(const struct inventory *inventory, uint32_t link)
{
    struct json_object *line = jsonl_line("fabric_link"), *ends = jsonl_add_array(line, "ends");

    for (size_t i = 0; i < 2; i++)
        inventory_add_end(jsonl_add_object(ends, NULL), &inventory->graph,
                          inventory->graph.links[link].ports[i]);
    jsonl_add_bool(line, "active", inventory_link_is_active(inventory, link));
    inventory_add_rate(line, inventory_link_rate(inventory, link));
    inventory_add_rate(jsonl_add_object(line, "supported"), inventory_link_best(inventory, link));
    return line;
}

void inventory_write(const struct inventory *inventory, struct jsonl *out)
{
    struct json_object *line = jsonl_line("fabric");

    jsonl_add_uint(line, "format", INVENTORY_FORMAT);
    jsonl_add_double(line, "time_s", inventory->time_s);
    jsonl_add_string(line, "device", inventory->device);
    jsonl_add_uint(line, "port", inventory->device_port);
    jsonl_add_string(line, "routing", routing_names[inventory->graph.routing]);
    jsonl_add_uint(line, "nodes", inventory->graph.node_count);
    jsonl_add_uint(line, "links", inventory->graph.link_count);
    jsonl_write(out, line);
    for (uint32_t node = 0; node < inventory->graph.node_count; node++)
        jsonl_write(out, node_line(inventory, node));
    for (uint32_t link = 0; link < inventory->graph.link_count; link++)
        jsonl_write(out, link_line(inventory, link));
}
