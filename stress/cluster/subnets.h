/* Which addresses a cluster run goes over, and which RDMA ports that leaves out. */
#pragma once

#include "stress/cluster/state.h"

/* Fills in this host's ports, with their addresses in the family of the node's own. */
void subnets_read_ports(struct cluster_node *node);
/* Sets the subnets, from the ports of the nodes that are there. */
void subnets_choose(struct cluster_state *cluster);
/* The RDMA port that a node uses on a subnet, or NULL. */
const struct node_port *subnets_port(const struct cluster_state *cluster, size_t subnet,
                                     size_t rank);
/* Lists the ports of a node that no answered request of the run went over. Returns how many. */
size_t subnets_untested(const struct cluster_state *cluster, size_t rank,
                        const char *names[MAX_NODE_PORTS]);
