/* The port totals of a live cluster run, and --min-bandwidth on them. Only the leader has them. */
#pragma once

#include "stress/cluster/state.h"
#include "stress/plan/loads.h"

enum port_use pattern_port_use(enum pattern pattern);

/* Without memory the result has no subnet. It points into the cluster, and needs loads_free. */
struct loads cluster_loads(const struct cluster_state *cluster);
/* Call it once the subnets are chosen. Fails the run, and returns false, if --min-bandwidth could
 * never be judged. */
bool cluster_can_judge_bandwidth(struct cluster_state *cluster);
/* Adds the findings, reasons and suspects of --min-bandwidth. */
void cluster_judge_bandwidth(struct cluster_state *cluster);
