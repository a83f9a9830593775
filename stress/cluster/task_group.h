/* A pool of tasks for one round, and the peers that they have in it. */
#pragma once

#include "stress/cluster/round.h"
#include "stress/pool/pool.h"

enum task_role {
    TASKS_PROBE, /* one task, which measures the round trip of small messages */
    TASKS_LOAD,
    TASKS_RETRY, /* one task, which tries to reach a node that is set aside */
    TASK_GROUPS
};

struct task_group {
    struct plan plan;
    struct cpus cpus;
    struct task_setup setup;
    struct remote_spec *remotes;
    struct pool pool;
};

struct task_group_spec {
    enum task_role role;
    size_t subnet;
    const struct plan *plan; /* of the load */
    const struct round_peer *peers;
    size_t count;
    const struct retry *retry; /* of TASKS_RETRY */
};

/* The plan of the load, with a cluster's defaults. False if this host cannot run it. */
bool task_group_plan(struct plan *plan, const struct cluster_state *cluster, struct verdict *why);
/* The size of the requests with which a check or a retry tests for a small MTU. */
uint64_t task_group_check_bytes(const struct plan *plan);
/* Whatever the result, call task_group_stop. */
bool task_group_start(struct task_group *group, const struct cluster_state *cluster,
                      const struct task_group_spec *spec, struct verdict *why);
void task_group_stop(struct task_group *group, struct verdict *why);

/* What the tasks together know of the peer with this index. struct peer_stats has the details. */
struct peer_status {
    const char *failure; /* or NULL */
    bool linked;
    bool held; /* it is abandoned, and a task has yet to let it go */
    double answers_per_s;
    uint64_t answers, breaks, packets, lost_packets;
    int64_t link_ns, fastest_ns, longest_wait_ns, waiting_since_ns;
};

struct peer_status task_group_peer_status(const struct task_group *group, size_t peer);
