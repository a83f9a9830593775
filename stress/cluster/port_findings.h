/* The findings that come from what the nodes say of their own ports, and not from measurements.
 *
 * A tested port is too slow if it is slower than its peers of the same model, and at most a
 * quarter of the ports, or just one, are like it. */
#pragma once

#include "stress/cluster/state.h"

/* Adds a finding for each fault that a node saw on its ports, for ports whose rate, MTU or firmware
 * differ from the rest of their rail, and for faster ports that the run left out. A port that is
 * too slow also gets a reason, and its node becomes a suspect. A node's own faults already have
 * reasons, among those that the node reported. */
void port_findings_add(struct cluster_state *cluster);
/* Whether the reasons that a node reported make it a suspect. They do not if they are only errors
 * that its port counted and that something else in the fabric caused. */
bool port_findings_blame_node(const struct cluster_node *node);
