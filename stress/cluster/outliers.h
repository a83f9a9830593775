/* The figures in the matrix, and their limits. A run that cannot make follow-up tests, because some
 * rank is of the first release, judges by these alone: it repeats whole rounds that have a pair
 * past a limit, and takes each pair's best test. */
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

bool outliers_is_in_pattern(const struct cluster_state *cluster, size_t subnet, size_t from,
                            size_t to);
/* Adds a test of the round that this command names to the matrix, if it belongs there. */
void outliers_add_test(struct cluster_state *cluster, const struct command *command, size_t from,
                       size_t to, const float figures[METRICS]);

void outliers_measure(const struct cluster_state *cluster, size_t subnet,
                      struct threshold thresholds[JUDGED_METRICS]);
/* Marks the rounds with a pair that is past a limit and has a retest left. Returns whether there is
 * one; if not, it confirms the pairs that are past a limit. */
bool outliers_check(struct cluster_state *cluster, size_t subnet, bool rounds[CLUSTER_MAX_NODES]);
