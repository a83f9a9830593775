/* A cluster run with no processes: the real scheduler and verdict, on a made-up fabric. */
#pragma once

#include "stress/cluster/outliers.h"
#include "stress/cluster/verdict.h"

struct test {
    double rtt_us, bytes_per_s;
};

struct cluster_rig {
    struct cluster_settings options;
    struct cluster_state cluster;
    /* Turns a good result (2 us, 10 GB/s) into the one that this test of the pair gives. */
    void (*fabric)(struct cluster_rig *rig, size_t from, size_t to, struct test *test);
    size_t rounds, retests; /* that were run */
};

/* The hosts are n0, n1 and so on, at 10.0.x.y. arguments are options of rds-stress, or "". */
void cluster_rig_open(struct cluster_rig *rig, size_t nodes, const char *arguments);
/* Each phase takes 100 ms of made-up time. Ends with the verdict. */
struct cluster_totals cluster_rig_run(struct cluster_rig *rig);
