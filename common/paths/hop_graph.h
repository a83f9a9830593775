/* The graph that traces reveal. Each direction of a cable is a link of its own, since loss is
 * often in one direction only. The link between two hops is named by their addresses.
 *
 * A router answers either from one address of its own, or from that of the port by which the packet
 * came in. In the second case the far address alone stands for the link, whichever address the
 * router before it gave; and where the opposite direction was traced too, the link is named by the
 * two addresses of the cable. */
#pragma once

#include "common/paths/flow_path.h"
#include "common/topology/topology.h"

/* A link between two routers, and the flows that crossed it from the first end to the second. */
struct covered_link {
    struct in6_addr ends[2];
    uint64_t flows, sent, lost;
};

struct hop_graph {
    struct topology topology;
    struct covered_link *covered; /* they are the topology's first links */
    size_t covered_count;
    bool by_port; /* routers answer from the port by which a packet came in */
    /* For each path: the link into each hop, and then the one into the destination. It is
     * TOPOLOGY_NONE between routers of which one is not known. */
    uint32_t (*links)[FLOW_MAX_HOPS + 1];
};

/* How many of a path's entries in links are set. */
static inline unsigned hop_graph_length(const struct flow *flow)
{
    return flow->hop_count ? flow->hop_count + 1 : 2;
}

/* The flows' hosts and subnets are below the given counts. Returns false without memory, or if the
 * graph is too large. Call hop_graph_free in either case. */
bool hop_graph_build(struct hop_graph *graph, const struct flow_path *paths, size_t count,
                     size_t host_count, size_t subnet_count);
void hop_graph_free(struct hop_graph *graph);
