/* Which hosts take part, and which of them this one is. */
#pragma once

#include "stress/cluster/state.h"

/* From --hosts, else from Slurm. */
bool identity_read_hosts(const struct cluster_settings *options, struct hosts *hosts,
                         struct verdict *why);
/* Sets the cluster's rank, and its own node's address. */
bool identity_find(struct cluster_state *cluster, struct verdict *why);
