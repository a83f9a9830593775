/* Which addresses a cluster run goes over, and which RDMA ports that leaves out. */
#pragma once

#include "stress/cluster/state.h"

/* Fills in this host's ports, with their addresses in the family of the node's own. */
void lanes_read_ports(struct node *node);
/* Sets the lanes, from the ports of the nodes that are there. */
void lanes_choose(struct roll *roll);
/* The RDMA port that a node uses on a lane, or NULL. */
const struct node_port *lanes_port(const struct roll *roll, size_t lane, size_t rank);
/* Lists the ports of a node that no answered request of the run went over. Returns how many. */
size_t lanes_untested(const struct roll *roll, size_t rank, const char *names[MAX_NODE_PORTS]);
