/* Finds the port of a topology that a host of a run uses. docs/user/topology.md has the rules.
 */
#pragma once

#include "common/topology/topology.h"

/* What is not known is 0 or NULL. */
struct host_port {
    const char *host;
    const char *name; /* "mlx5_0:1" */
    uint64_t guid;
    bool is_ethernet;
};

/* The topology must outlive it. NULL without memory. */
struct placement *placement_open(const struct topology *topology);
void placement_close(struct placement *placement);
const struct topology *placement_topology(const struct placement *placement);
/* TOPOLOGY_NONE unless just one port that is on a switch fits. */
uint32_t placement_find(const struct placement *placement, const struct host_port *wanted);
