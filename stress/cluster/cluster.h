/* One rank of a run over many hosts. docs/cluster.md describes it. */
#ifndef STRESS_CLUSTER_CLUSTER_H
#define STRESS_CLUSTER_CLUSTER_H

#include "stress/options.h"

/* Returns the exit status. */
int cluster_run(const struct options *options);

#endif
