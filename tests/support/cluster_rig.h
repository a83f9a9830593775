/* A cluster run with no processes: the real scheduler, diagnosis and verdict, on a made-up fabric
 * and a made-up clock. The rig stands in for the ranks' workers. */
#pragma once

#include "stress/cluster/outliers.h"
#include "stress/cluster/round.h"
#include "stress/cluster/verdict.h"

/* In seconds since the run began. */
struct time_span {
    double from_s, until_s;
};

/* Each hook may be NULL. */
struct cluster_rig {
    struct cluster_settings options;
    struct cluster_state cluster;
    /* Sees all the meetings of a round before any is tested. */
    void (*begin_round)(struct cluster_rig *rig, const struct meeting *meetings, size_t count);
    /* Turns a good result (2 us, 10 GB/s) into the one that this test of the pair gives. */
    void (*fabric)(struct cluster_rig *rig, size_t from, size_t to, struct pair_test *test);
    /* When nothing gets through between two nodes. All zeros is never. */
    struct time_span (*outage)(struct cluster_rig *rig, size_t a, size_t b);
    void *context;
    bool first_release;     /* the ranks cannot make follow-up tests */
    double new_leader_s;    /* unless 0: the scheduler forgets all that it knows at this time */
    double now_s;           /* since the run began */
    size_t rounds, retests; /* that were run: all, and those that followed up */
    size_t restarts;        /* rounds for which the links were brought up anew */
};

/* The hosts are n0, n1 and so on, at 10.0.x.y. arguments are options of rds-stress, or "". */
void cluster_rig_open(struct cluster_rig *rig, size_t nodes, const char *arguments);
/* A round takes a quarter of a second more than its probes and its load. Ends with the verdict. */
struct cluster_totals cluster_rig_run(struct cluster_rig *rig);
