/* Which hosts take part, and which of them this one is. */
#ifndef STRESS_CLUSTER_IDENTITY_H
#define STRESS_CLUSTER_IDENTITY_H

#include "stress/cluster/roll.h"

/* From --hosts, else from Slurm. */
bool identity_read_hosts(const struct options *options, struct hosts *hosts, struct verdict *why);
/* Sets the roll's rank, and its own node's address. */
bool identity_find(struct roll *roll, struct verdict *why);

#endif
