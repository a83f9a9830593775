#include "common/paths/hop_graph.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* One path's step from a known router to the next. */
struct crossing {
    struct crossing_key {
        struct in6_addr far;
        uint32_t subnet, low_host, high_host;
        uint16_t place;     /* counted from the low host */
        uint16_t is_upward; /* it leads away from the low host */
    } key;
    struct in6_addr near;
    size_t path;
    unsigned hop; /* the far one */
};

struct builder {
    struct hop_graph *graph;
    const struct flow_path *paths;
    size_t path_count;
    struct crossing *crossings;
    size_t count;
    struct in6_addr *routers; /* unless they answer by port: those of the first nodes, in order */
    size_t router_count;
};

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct in6_addr));
}

static int by_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct crossing_key));
}

static int by_ends(const void *first, const void *second)
{
    const struct crossing *a = first, *b = second;
    return compare_addresses(&a->near, &b->near) ?: compare_addresses(&a->key.far, &b->key.far);
}

static void list_crossings(struct builder *builder)
{
    for (size_t path = 0; path < builder->path_count; path++) {
        const struct flow *flow = builder->paths[path].flows;
        bool is_upward = flow->from < flow->to;
        for (unsigned hop = 0; hop <= FLOW_MAX_HOPS; hop++)
            builder->graph->links[path][hop] = TOPOLOGY_NONE;
        for (unsigned hop = 1; hop < flow->hop_count; hop++)
            if (hop_is_known(&flow->hops[hop - 1]) && hop_is_known(&flow->hops[hop]))
                builder->crossings[builder->count++] = (struct crossing){
                    {flow->hops[hop].address, (uint32_t)flow->subnet,
                     (uint32_t)MIN(flow->from, flow->to), (uint32_t)MAX(flow->from, flow->to),
                     (uint16_t)(is_upward ? hop : flow->hop_count - hop), is_upward},
                    flow->hops[hop - 1].address,
                    path,
                    hop};
    }
    qsort(builder->crossings, builder->count, sizeof(struct crossing), by_key);
}

static const struct flow_hop *known_last_hop(const struct flow *flow)
{
    const struct flow_hop *last = flow->hop_count ? &flow->hops[flow->hop_count - 1] : NULL;
    return last && hop_is_known(last) ? last : NULL;
}

/* The paths of a pair end at one router. With an address for each port, they seem never to meet
 * again once they have parted. */
static bool do_routers_answer_by_port(const struct builder *builder)
{
    const struct flow *previous = NULL;
    for (size_t i = 1; i < builder->count; i++)
        if (by_key(&builder->crossings[i - 1], &builder->crossings[i]) == 0 &&
            by_ends(&builder->crossings[i - 1], &builder->crossings[i]) != 0)
            return false;
    for (size_t i = 0; i < builder->path_count; i++) {
        const struct flow *flow = builder->paths[i].flows;
        if (!known_last_hop(flow))
            continue;
        if (previous && flows_are_of_one_pair(previous, flow) &&
            !hop_is(known_last_hop(previous), &known_last_hop(flow)->address))
            return true;
        previous = flow;
    }
    return false;
}

/* The two ends of a cable share a /31, or have the two host addresses of a /30. The other end must
 * have answered the opposite direction of the same pair, at the same place. */
static const struct crossing *find_opposite(const struct builder *builder,
                                            const struct crossing *crossing, uint8_t differing_bits)
{
    struct crossing_key key = crossing->key;
    uint8_t *last = &key.far.s6_addr[sizeof(key.far) - 1];
    if (differing_bits == 3 && (*last & 3) % 3 == 0)
        return NULL;
    *last ^= differing_bits;
    key.is_upward = !key.is_upward;
    return bsearch(&key, builder->crossings, builder->count, sizeof(*crossing), by_key);
}

static struct in6_addr choose_near_end(const struct builder *builder, size_t first, size_t end)
{
    struct in6_addr lowest = builder->crossings[first].near;
    for (uint8_t bits = 1; bits <= 3; bits += 2) {
        for (size_t i = first; i < end; i++) {
            const struct crossing *opposite = find_opposite(builder, &builder->crossings[i], bits);
            if (opposite)
                return opposite->key.far;
            if (compare_addresses(&builder->crossings[i].near, &lowest) < 0)
                lowest = builder->crossings[i].near;
        }
    }
    return lowest;
}

static void give_each_port_one_link(struct builder *builder)
{
    struct crossing *all = builder->crossings;
    for (size_t first = 0, end = 0; first < builder->count; first = end) {
        while (end < builder->count && !compare_addresses(&all[end].key.far, &all[first].key.far))
            end++;
        struct in6_addr near = choose_near_end(builder, first, end);
        for (size_t i = first; i < end; i++)
            all[i].near = near;
    }
}

static uint32_t add_node(struct topology *topology, enum topology_kind kind, const char *name)
{
    return topology_add_node(topology, &(struct topology_node){.kind = kind, .name = name});
}

static uint32_t add_router(struct topology *topology, const struct in6_addr *address)
{
    char text[URDS_ADDR_TEXT];
    return add_node(topology, TOPOLOGY_SWITCH, hop_text(address, text));
}

static bool add_routers(struct builder *builder)
{
    struct in6_addr *all = builder->routers = calloc(2 * builder->count + 1, sizeof(*all));
    if (!all)
        return false;
    for (size_t i = 0; i < builder->count; i++) {
        all[2 * i] = builder->crossings[i].near;
        all[2 * i + 1] = builder->crossings[i].key.far;
    }
    qsort(all, 2 * builder->count, sizeof(*all), compare_addresses);
    for (size_t i = 0; i < 2 * builder->count; i++) {
        if (builder->router_count && !compare_addresses(&all[builder->router_count - 1], &all[i]))
            continue;
        all[builder->router_count++] = all[i];
        if (add_router(&builder->graph->topology, &all[i]) == TOPOLOGY_NONE)
            return false;
    }
    return true;
}

/* Which ports belong to one router is not known, so each end is then a node of its own. */
static uint32_t node_for(struct builder *builder, const struct in6_addr *address)
{
    if (builder->graph->by_port)
        return add_router(&builder->graph->topology, address);
    const struct in6_addr *found = bsearch(address, builder->routers, builder->router_count,
                                           sizeof(*address), compare_addresses);
    return (uint32_t)(found - builder->routers);
}

static uint32_t join_nodes(struct topology *topology, uint32_t first, uint32_t second)
{
    if (first == TOPOLOGY_NONE || second == TOPOLOGY_NONE)
        return TOPOLOGY_NONE;
    uint32_t port = topology_add_port(topology, &(struct topology_port){.node = first});
    return topology_connect(topology, port,
                            topology_add_port(topology, &(struct topology_port){.node = second}));
}

static bool add_router_links(struct builder *builder)
{
    struct hop_graph *graph = builder->graph;
    qsort(builder->crossings, builder->count, sizeof(struct crossing), by_ends);
    for (size_t i = 0; i < builder->count; i++) {
        const struct crossing *crossing = &builder->crossings[i];
        const struct flow_path *path = &builder->paths[crossing->path];
        if (!i || by_ends(crossing - 1, crossing) != 0) {
            uint32_t near = node_for(builder, &crossing->near);
            if (join_nodes(&graph->topology, near, node_for(builder, &crossing->key.far)) ==
                TOPOLOGY_NONE)
                return false;
            graph->covered[graph->covered_count++].ends[0] = crossing->near;
        }
        struct covered_link *link = &graph->covered[graph->covered_count - 1];
        link->ends[1] = crossing->key.far;
        link->flows += path->count;
        link->sent += path->sent;
        link->lost += path->outbound.count;
        graph->links[crossing->path][crossing->hop] = (uint32_t)graph->covered_count - 1;
    }
    return true;
}

/* known holds the link plus one. A host's link ends at a node of its own, since it is the same link
 * whatever its router answers, and even if that does not. */
static uint32_t host_link(struct topology *topology, uint32_t *known)
{
    if (!*known) {
        uint32_t host = add_node(topology, TOPOLOGY_HOST, "a host");
        *known = join_nodes(topology, host, add_node(topology, TOPOLOGY_SWITCH, "its router")) + 1;
    }
    return *known - 1;
}

static bool add_host_links(struct builder *builder, size_t host_count, size_t subnet_count)
{
    struct topology *topology = &builder->graph->topology;
    uint32_t(*known)[2] = calloc(host_count * subnet_count + 1, sizeof(*known));
    bool is_whole = known != NULL;
    for (size_t i = 0; is_whole && i < builder->path_count; i++) {
        const struct flow *flow = builder->paths[i].flows;
        uint32_t *links = builder->graph->links[i], *last = &links[hop_graph_length(flow) - 1];
        links[0] = host_link(topology, &known[flow->subnet * host_count + flow->from][0]);
        *last = host_link(topology, &known[flow->subnet * host_count + flow->to][1]);
        is_whole = links[0] != TOPOLOGY_NONE && *last != TOPOLOGY_NONE;
    }
    free(known);
    return is_whole;
}

bool hop_graph_build(struct hop_graph *graph, const struct flow_path *paths, size_t count,
                     size_t host_count, size_t subnet_count)
{
    struct builder builder = {.graph = graph, .paths = paths, .path_count = count};
    size_t room = 1;
    for (size_t i = 0; i < count; i++)
        room += paths[i].flows->hop_count;
    *graph = (struct hop_graph){.covered = calloc(room, sizeof(*graph->covered)),
                                .links = calloc(count + 1, sizeof(*graph->links))};
    builder.crossings = calloc(room, sizeof(*builder.crossings));
    bool is_whole = graph->covered && graph->links && builder.crossings;
    if (is_whole) {
        list_crossings(&builder);
        graph->by_port = do_routers_answer_by_port(&builder);
        if (graph->by_port)
            give_each_port_one_link(&builder);
        is_whole = (graph->by_port || add_routers(&builder)) && add_router_links(&builder) &&
                   add_host_links(&builder, host_count, subnet_count) &&
                   topology_index(&graph->topology);
    }
    free(builder.routers);
    free(builder.crossings);
    return is_whole;
}

void hop_graph_free(struct hop_graph *graph)
{
    topology_free(&graph->topology);
    free(graph->covered);
    free(graph->links);
    *graph = (struct hop_graph){0};
}
