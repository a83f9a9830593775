/* A pool of tasks for one round, and the peers that they have in it. A rank has two: one probes the
 * latency, and one makes the load. */
#pragma once

#include "stress/cluster/state.h"
#include "stress/pool/pool.h"

struct round_peer {
    size_t rank;
    bool requested, served;
    bool dropped;
    double answers_per_s; /* of the load */
};

struct task_group {
    struct plan plan;
    struct task_setup setup;
    struct remote_spec *remotes;
    struct pool pool;
};

/* The plan of the load, with a cluster's defaults. False if this host cannot run it. */
bool task_group_plan(struct plan *plan, const struct cluster_state *cluster, struct verdict *why);
/* Lists the rank's peers in the round that is ordered. Returns how many. */
size_t task_group_find_peers(const struct cluster_state *cluster,
                             struct round_peer peers[CLUSTER_MAX_NODES]);
/* Whatever the result, call task_group_stop. */
bool task_group_start(struct task_group *task_group, const struct cluster_state *cluster,
                      const struct plan *plan, bool probing, const struct round_peer *peers,
                      size_t count, struct verdict *why);
void task_group_stop(struct task_group *task_group, struct verdict *why);

/* What the tasks together know of the peer with this index. */
struct peer_status {
    const char *failure; /* or NULL */
    double answers_per_s;
    uint64_t breaks;
    bool held; /* it is abandoned, and a task has yet to let it go */
};

struct peer_status task_group_peer_status(const struct task_group *task_group, size_t peer);
