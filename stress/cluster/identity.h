/* Which hosts take part, and which of them this one is. */
#pragma once

#include "stress/cluster/state.h"

/* From --hosts, else from Slurm. */
bool identity_read_hosts(const struct cluster_settings *options, struct hosts *hosts,
                         struct verdict *why);
/* Sets the cluster's rank, and its own node's address. */
bool identity_find(struct cluster_state *cluster, struct verdict *why);
/* Looks up a rank's address, in the family of our own if it has one, and adds the control port. */
bool identity_resolve(const struct cluster_state *cluster, size_t rank, const struct urds_addr *own,
                      struct urds_addr *address);
