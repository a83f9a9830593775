/* Sorts the ports of all nodes into rails. A rail has at most one port of each node, and its ports
 * should be able to reach one another. They are on one subnet or, on a routed fabric, they are the
 * corresponding ports of their nodes. A run calls each rail that it tests a subnet. */
#pragma once

#include "stress/cluster/state.h"

struct rail {
    const struct node_port *first; /* the port of the lowest rank */
    size_t members;
    uint64_t rate_mbps; /* the median of the members whose rate is known, or 0 */
};

struct rails {
    const struct cluster_state *cluster;
    struct rail *list; /* in the order of the first node's ports */
    size_t count;
    uint16_t (*numbers)[MAX_NODE_PORTS]; /* by rank and port: its rail's index plus 1, or 0 */
};

/* Uses the live nodes' ports that --device allows. Returns false, with no rails, if memory runs
 * out. Call rails_free in either case. */
bool rails_find(struct rails *rails, const struct cluster_state *cluster);
void rails_free(struct rails *rails);

/* Returns NULL if the node is not on the rail. */
const struct node_port *rails_port(const struct rails *rails, size_t rail, size_t rank);
/* Writes "192.0.2.0/24"; "192.0.2.0/24#2" for a second rail on that subnet; or for a routed rail
 * "192.0.2.0/22 via mlx5_0:1", with the longest prefix that covers it. */
void rails_name(const struct rails *rails, size_t rail, char name[SUBNET_NAME_TEXT]);
