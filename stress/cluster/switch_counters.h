/* A leader that may use its port's management device reads the InfiniBand subnet before the rounds,
 * for the routes and counters of the moment, and reads the counters again after them. */
#pragma once

#include "stress/cluster/state.h"

/* A switch that does not answer takes seconds, in which the members must still hear from their
 * leader. So the subnet is read in a thread, and this is called until that ends. */
struct meanwhile {
    void (*turn)(void *context);
    void *context;
};

/* Replaces the file's graph with the fabric's, if that is the same fabric. */
void switch_counters_begin(struct cluster_state *cluster, struct meanwhile meanwhile);
/* Sets the counters, and from them the errors of each link. */
void switch_counters_end(struct cluster_state *cluster, struct meanwhile meanwhile);
/* Adds a finding for each link between switches whose counters rose by more than a run allows,
 * unless a finding names that link already. It fails the run if the run's traffic could take the
 * link. */
void switch_counters_judge(struct cluster_state *cluster);
