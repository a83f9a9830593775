/* Judges each pair of a lane against the others. docs/user/cluster.md gives the method. */
#pragma once

#include "stress/cluster/state.h"

enum measure {
    MEASURE_LATENCY,   /* in microseconds */
    MEASURE_BANDWIDTH, /* in bytes a second */
    MEASURES
};

/* NAN stands for what was not measured, or is not judged. */
struct yardstick {
    double median, reference;
    double noise; /* how far a typical pair's worst test was from its best: 0.1 is 10% */
    double limit;
};

/* One test of a pair. What was not measured is 0. */
struct test {
    double rtt_us, loaded_rtt_us, bytes_per_s;
};

/* The test is that of the round which the roll's order names. */
void pair_add_test(struct pair *pair, const struct roll *roll, const struct test *test);

void outliers_measure(const struct roll *roll, size_t lane, struct yardstick sticks[MEASURES]);
/* The median of the round trips under load, or NAN. */
double outliers_loaded_median(const struct roll *roll, size_t lane);
/* Over the pairs that a node is in, in either direction. What was not measured is NAN. */
struct test outliers_node_medians(const struct roll *roll, size_t lane, size_t rank);
/* Marks the rounds with a pair that is past a limit and has a retest left. Returns whether there is
 * one; if not, it confirms the pairs that are past a limit. */
bool outliers_review(struct roll *roll, size_t lane, bool rounds[CLUSTER_MAX_NODES]);
