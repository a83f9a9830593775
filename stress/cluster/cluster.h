/* One rank of a run over many hosts. docs/user/cluster.md describes it. */
#pragma once

#include "stress/cluster/settings.h"

/* Returns the exit status. */
int cluster_run(const struct cluster_settings *options);
