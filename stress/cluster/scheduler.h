/* The leader's part: which act of which round comes next. It does no I/O. */
#pragma once

#include "stress/cluster/state.h"

/* All else that it needs is in the order, so a new leader begins with all zeros. */
struct conductor {
    int64_t lane_began_ns, ordered_ns;
    bool retest[CLUSTER_MAX_NODES];     /* by round */
    uint8_t repeats[CLUSTER_MAX_NODES]; /* of each round, in this lap */
};

/* Begins the run, or takes it up where the roll's order says. */
void conductor_begin(struct conductor *conductor, struct roll *roll, int64_t now_ns);
/* Updates the order. Returns true once every living rank has finished the run. */
bool conductor_advance(struct conductor *conductor, struct roll *roll, int64_t now_ns);
