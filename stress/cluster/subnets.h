/* Which addresses a cluster run goes over, and which RDMA ports that leaves out.
 *
 * A faster subnet is passed over if more than a quarter of the nodes have no adapter for it, and
 * the listed addresses are kept if they are on RDMA ports as fast. Addresses on bonds,
 * partitions, VLANs and macvlans all count. */
#pragma once

#include "stress/cluster/state.h"
#include "stress/plan/port_health.h"

#define SKIPPED_TEXT 640

/* Fills in this host's ports and their addresses. */
void subnets_read_ports(struct cluster_node *node);
/* Sets the subnets, from the ports of the nodes that are there. */
void subnets_choose(struct cluster_state *cluster);
/* Returns the RDMA port that a node uses on a subnet, or NULL if it uses none. */
const struct node_port *subnets_port(const struct cluster_state *cluster, size_t subnet,
                                     size_t rank);
/* Adds the RDMA port that this host uses on the subnet, if any, to those whose health is judged. */
void subnets_watch_port(const struct cluster_state *cluster, size_t subnet, struct health *health);
/* A port that the run leaves out, although it is faster than every port that the node does use, or
 * has an address and is down. Returns NULL if the node has no such port. */
const struct node_port *subnets_skipped_port(const struct cluster_state *cluster, size_t rank);
/* Writes one sentence about the skipped ports of all nodes. Returns false if there are none. */
bool subnets_describe_skipped(const struct cluster_state *cluster, char text[SKIPPED_TEXT]);
/* Lists the ports of a node that no answered request of the run went over. Returns how many. */
size_t subnets_untested(const struct cluster_state *cluster, size_t rank,
                        const char *names[MAX_NODE_PORTS]);
