/* Judges each pair of a subnet against the others. docs/user/cluster.md gives the method. */
#pragma once

#include "stress/cluster/state.h"

enum measure {
    MEASURE_LATENCY,   /* in microseconds */
    MEASURE_BANDWIDTH, /* in bytes a second */
    MEASURES
};

/* NAN stands for what was not measured, or is not judged. */
struct threshold {
    double median, reference;
    double noise; /* how far a typical pair's worst test was from its best: 0.1 is 10% */
    double limit;
};

/* One test of a pair. What was not measured is 0. */
struct test {
    double rtt_us, loaded_rtt_us, bytes_per_s;
};

/* The test is that of the round which the cluster's order names. */
void pair_add_test(struct cluster_pair *pair, const struct cluster_state *cluster,
                   const struct test *test);

void outliers_measure(const struct cluster_state *cluster, size_t subnet,
                      struct threshold thresholds[MEASURES]);
/* The median of the round trips under load, or NAN. */
double outliers_loaded_median(const struct cluster_state *cluster, size_t subnet);
/* Over the pairs that a node is in, in either direction. What was not measured is NAN. */
struct test outliers_node_medians(const struct cluster_state *cluster, size_t subnet, size_t rank);
/* Marks the rounds with a pair that is past a limit and has a retest left. Returns whether there is
 * one; if not, it confirms the pairs that are past a limit. */
bool outliers_check(struct cluster_state *cluster, size_t subnet, bool rounds[CLUSTER_MAX_NODES]);
