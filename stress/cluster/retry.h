/* A rank's part in a retry, as the helper or as the node that is set aside. A retry has a task of
 * its own, and takes no notice of the rounds. */
#pragma once

#include "stress/cluster/task_group.h"

struct retry_worker {
    struct task_group *group;
    struct retry retry; /* the last one that was begun */
    struct round_peer peer;
    enum {
        RETRY_IDLE,
        RETRY_BINDING,
        RETRY_GREETING,
        RETRY_SENDING,
        RETRY_CLOSING,
    } state;
    int64_t began_ns, entered_ns;
};

/* Call at every turn. A node that is set aside uses the port of its probe task, so has_round says
 * whether a round's tasks still hold that. */
void retry_turn(struct retry_worker *worker, struct cluster_state *cluster, const struct plan *plan,
                bool has_round, int64_t now_ns);

static inline bool retry_holds_probe_port(const struct retry_worker *worker, size_t rank)
{
    return worker->state != RETRY_IDLE && worker->retry.node == rank;
}

/* Ends it at once. */
void retry_stop(struct retry_worker *worker);
