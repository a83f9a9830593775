/* The leader's part: which phase of which round comes next. It does no I/O. */
#pragma once

#include "stress/cluster/follow_ups.h"

/* All else that it needs is in the command, so a new leader begins with all zeros. */
struct scheduler {
    int64_t subnet_began_ns, commanded_ns;
    struct follow_ups follow_ups;
    /* For a run without follow-ups: */
    bool retest[CLUSTER_MAX_NODES];     /* by round */
    uint8_t repeats[CLUSTER_MAX_NODES]; /* of each round, in this lap */
};

/* Begins the run, or takes it up where the cluster's command says. */
void scheduler_begin(struct scheduler *scheduler, struct cluster_state *cluster, int64_t now_ns);
/* Updates the command. Returns true once every living rank has finished the run. */
bool scheduler_advance(struct scheduler *scheduler, struct cluster_state *cluster, int64_t now_ns);
/* Needed only if the run was not brought to its end. */
void scheduler_free(struct scheduler *scheduler);
