/* Judges each pair of a subnet against the others. docs/user/cluster.md gives the method. */
#pragma once

#include "stress/cluster/state.h"

/* The loaded round trip, which comes last, is only reported. */
#define JUDGED_METRICS METRIC_LOADED_RTT

/* NAN stands for what was not measured, or is not judged. */
struct threshold {
    double median, reference;
    double noise; /* how far a typical pair's worst test was from its best: 0.1 is 10% */
    double limit;
};

/* Adds a test of the round that the cluster's command names. */
void outliers_add_test(struct matrix_pair *pair, const struct cluster_state *cluster,
                       const float figures[METRICS]);

void outliers_measure(const struct cluster_state *cluster, size_t subnet,
                      struct threshold thresholds[JUDGED_METRICS]);
/* Marks the rounds with a pair that is past a limit and has a retest left. Returns whether there is
 * one; if not, it confirms the pairs that are past a limit. */
bool outliers_check(struct cluster_state *cluster, size_t subnet, bool rounds[CLUSTER_MAX_NODES]);
