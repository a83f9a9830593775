/* The leader's verdict on a cluster run. */
#pragma once

#include "stress/cluster/state.h"

/* What the nodes that sent their totals add up to. */
struct cluster_totals {
    struct counts counts;
    uint64_t reconnects, unrequested_reconnects;
    bool complete; /* every message of every node is accounted for */
};

/* Fills in the cluster's verdict, and marks its suspects. */
struct cluster_totals cluster_judge(struct cluster_state *cluster);
