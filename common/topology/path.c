#include "common/topology/path.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CACHED_BYTES (32U << 20)

struct path_finder {
    const struct topology *topology;
    /* By switch, once it is asked for: from each node, the switches up to and including that one.
     * It is 0 for a host, and for a switch from which no way leads there. */
    uint8_t **distances;
    size_t cached_bytes;
    uint32_t *queue;
    float *flows;     /* by node: the share of the paths that reach it. All 0 between calls. */
    uint32_t *places; /* by link: its place in steps, counted from 1. All 0 between calls. */
    struct path_exit *exits;
    struct path_step *steps;
};

uint32_t path_first_switch(const struct topology *topology, uint32_t port)
{
    uint32_t peer = topology_peer(topology, port);
    return peer != TOPOLOGY_NONE && topology_node_of(topology, peer)->kind == TOPOLOGY_SWITCH
               ? topology->ports[peer].node
               : TOPOLOGY_NONE;
}

void topology_route(const struct topology *topology, uint32_t from, uint32_t to,
                    struct route *route)
{
    topology_follow(topology, from, topology_lid_of(topology, to), route);
}

struct path_finder *path_finder_open(const struct topology *topology)
{
    struct path_finder *finder = malloc(sizeof(*finder));
    size_t nodes = topology->node_count + 1;
    if (!finder)
        return NULL;
    *finder =
        (struct path_finder){.topology = topology,
                             .distances = calloc(nodes, sizeof(uint8_t *)),
                             .queue = calloc(nodes, sizeof(uint32_t)),
                             .flows = calloc(nodes, sizeof(float)),
                             .places = calloc(topology->link_count + 1, sizeof(uint32_t)),
                             .exits = calloc(topology->port_count + 1, sizeof(struct path_exit)),
                             .steps = calloc(topology->link_count + 1, sizeof(struct path_step))};
    if (finder->distances && finder->queue && finder->flows && finder->places && finder->exits &&
        finder->steps)
        return finder;
    path_finder_close(finder);
    return NULL;
}

static void forget_distances(struct path_finder *finder)
{
    for (uint32_t node = 0; finder->distances && node < finder->topology->node_count; node++) {
        free(finder->distances[node]);
        finder->distances[node] = NULL;
    }
    finder->cached_bytes = 0;
}

void path_finder_close(struct path_finder *finder)
{
    if (!finder)
        return;
    forget_distances(finder);
    free((void *)finder->distances);
    free(finder->queue);
    free(finder->flows);
    free(finder->places);
    free(finder->exits);
    free(finder->steps);
    free(finder);
}

static const uint32_t *ports_of(const struct topology *topology, uint32_t node)
{
    return topology->ports_by_node + topology->nodes[node].first_port;
}

static void measure_distances(struct path_finder *finder, uint32_t last, uint8_t *distances)
{
    const struct topology *topology = finder->topology;
    size_t queued = 1;
    finder->queue[0] = last;
    distances[last] = 1;
    for (size_t i = 0; i < queued && distances[finder->queue[i]] < PATH_MAX_SWITCHES; i++) {
        uint32_t node = finder->queue[i];
        for (uint32_t j = 0; j < topology->nodes[node].port_count; j++) {
            uint32_t next = path_first_switch(topology, ports_of(topology, node)[j]);
            if (next == TOPOLOGY_NONE || distances[next])
                continue;
            distances[next] = (uint8_t)(distances[node] + 1);
            finder->queue[queued++] = next;
        }
    }
}

/* NULL if the port is on no switch, or memory has run out. */
static const uint8_t *distances_to(struct path_finder *finder, uint32_t port)
{
    uint32_t last = path_first_switch(finder->topology, port);
    if (last == TOPOLOGY_NONE || finder->distances[last])
        return last == TOPOLOGY_NONE ? NULL : finder->distances[last];
    if (finder->cached_bytes > MAX_CACHED_BYTES)
        forget_distances(finder);
    finder->distances[last] = calloc(finder->topology->node_count, 1);
    finder->cached_bytes += finder->topology->node_count;
    if (finder->distances[last])
        measure_distances(finder, last, finder->distances[last]);
    return finder->distances[last];
}

/* Returns false unless the tables give the one path that the traffic takes. */
static bool find_fixed_route(const struct topology *topology, uint32_t from, uint32_t to,
                             struct route *route)
{
    if (topology->routing == ROUTING_ADAPTIVE)
        return false;
    topology_route(topology, from, to, route);
    return route->end == ROUTE_ARRIVES && route->count &&
           topology_peer(topology, route->exits[route->count - 1]) == to;
}

unsigned path_distance(struct path_finder *finder, uint32_t from, uint32_t to)
{
    struct route route;
    if (from == TOPOLOGY_NONE || to == TOPOLOGY_NONE || from == to)
        return 0;
    if (find_fixed_route(finder->topology, from, to, &route))
        return (unsigned)route.count - 1;
    const uint8_t *distances = distances_to(finder, to);
    uint32_t first = path_first_switch(finder->topology, from);
    return distances && first != TOPOLOGY_NONE ? distances[first] : 0;
}

/* Divides what reaches the switch evenly between its links to nearer switches, and queues those. */
static size_t spread_flow(struct path_finder *finder, const uint8_t *distances, uint32_t node,
                          size_t count, size_t *queued)
{
    const struct topology *topology = finder->topology;
    size_t first = count;
    for (uint32_t i = 0; distances[node] > 1 && i < topology->nodes[node].port_count; i++) {
        uint32_t port = ports_of(topology, node)[i], next = path_first_switch(topology, port);
        if (next != TOPOLOGY_NONE && distances[next] + 1 == distances[node])
            finder->exits[count++].port = port;
    }
    for (size_t i = first; i < count; i++) {
        uint32_t next = path_first_switch(topology, finder->exits[i].port);
        if (!(finder->flows[next] > 0))
            finder->queue[(*queued)++] = next;
        /* Rounding must neither lose a path, nor make a link that all paths cross uncertain. */
        float share = finder->flows[node] / (float)(count - first);
        finder->exits[i].share = share > 0.999F ? 1 : share < 1e-9F ? 1e-9F : share;
        finder->flows[next] += finder->exits[i].share;
    }
    finder->flows[node] = 0;
    return count;
}

static size_t find_shortest_paths(struct path_finder *finder, uint32_t from, uint32_t to)
{
    const uint8_t *distances = distances_to(finder, to);
    uint32_t first = path_first_switch(finder->topology, from);
    size_t count = 1, queued = 1;
    if (!distances || first == TOPOLOGY_NONE || !distances[first])
        return 0;
    finder->exits[0] = (struct path_exit){from, 1};
    finder->queue[0] = first;
    finder->flows[first] = 1;
    for (size_t i = 0; i < queued; i++)
        count = spread_flow(finder, distances, finder->queue[i], count, &queued);
    finder->exits[count] = (struct path_exit){topology_peer(finder->topology, to), 1};
    return count + 1;
}

size_t path_exits(struct path_finder *finder, uint32_t from, uint32_t to,
                  const struct path_exit **exits)
{
    struct route route;
    *exits = finder->exits;
    if (from == TOPOLOGY_NONE || to == TOPOLOGY_NONE || from == to)
        return 0;
    if (!find_fixed_route(finder->topology, from, to, &route))
        return find_shortest_paths(finder, from, to);
    for (size_t i = 0; i < route.count; i++)
        finder->exits[i] = (struct path_exit){route.exits[i], 1};
    return route.count;
}

static size_t add_steps(struct path_finder *finder, uint32_t from, uint32_t to, size_t count)
{
    const struct path_exit *exits;
    for (size_t i = 0, length = path_exits(finder, from, to, &exits); i < length; i++) {
        uint32_t link = finder->topology->ports[exits[i].port].link;
        if (!finder->places[link]) {
            finder->steps[count] = (struct path_step){link, 0};
            finder->places[link] = (uint32_t)++count;
        }
        struct path_step *step = &finder->steps[finder->places[link] - 1];
        step->share = exits[i].share > step->share ? exits[i].share : step->share;
    }
    return count;
}

size_t path_find(struct path_finder *finder, uint32_t from, uint32_t to, bool both_ways,
                 const struct path_step **steps)
{
    size_t count = add_steps(finder, from, to, 0);
    if (both_ways)
        count = add_steps(finder, to, from, count);
    for (size_t i = 0; i < count; i++)
        finder->places[finder->steps[i].link] = 0;
    *steps = finder->steps;
    return count;
}
