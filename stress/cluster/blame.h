/* Finds the fewest nodes that explain the bad pairs of a subnet. */
#pragma once

#include "stress/cluster/state.h"

/* Marks the suspects, and adds a reason for each and for every bad pair that none explains. A link
 * that broke counts as bad only if breaks_count. */
void blame_subnet(struct cluster_state *cluster, size_t subnet, bool breaks_count);
