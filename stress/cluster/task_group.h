/* A pool of tasks for one round, and the peers that they have in it. A rank has two: one probes the
 * latency, and one makes the load. */
#pragma once

#include "stress/cluster/state.h"
#include "stress/pool/pool.h"

struct peer {
    size_t rank;
    bool requested, served;
    bool dropped;
    double answers_per_s; /* of the load */
};

struct crew {
    struct plan plan;
    struct task_setup setup;
    struct remote_spec *remotes;
    struct pool pool;
};

/* The plan of the load, with a cluster's defaults. False if this host cannot run it. */
bool crew_plan(struct plan *plan, const struct roll *roll, struct verdict *why);
/* Lists the rank's peers in the round that is ordered. Returns how many. */
size_t crew_find_peers(const struct roll *roll, struct peer peers[CLUSTER_MAX_NODES]);
/* Whatever the result, call crew_stop. */
bool crew_start(struct crew *crew, const struct roll *roll, const struct plan *plan, bool probing,
                const struct peer *peers, size_t count, struct verdict *why);
void crew_stop(struct crew *crew, struct verdict *why);

/* What the tasks together know of the peer with this index. */
struct peer_news {
    const char *failure; /* or NULL */
    double answers_per_s;
    uint64_t breaks;
    bool held; /* it is abandoned, and a task has yet to let it go */
};

struct peer_news crew_news(const struct crew *crew, size_t peer);
