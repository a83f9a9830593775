/* What every rank does: it starts the tasks of each round, takes them through the phases that the
 * leader commands, and keeps the node's totals. */
#pragma once

#include <poll.h>

#include "stress/cluster/meter.h"
#include "stress/cluster/paths.h"
#include "stress/cluster/retry.h"
#include "stress/cluster/together.h"

struct rank_worker {
    struct cluster_state *cluster;
    struct run_report *report; /* which has the plan */
    struct command command;    /* the one that it is at, which may lag behind the cluster's */
    int64_t entered_ns;        /* when it entered that command's phase */
    struct task_group task_groups[TASK_GROUPS];
    enum {
        TASKS_NONE,
        TASKS_WORKING,
        TASKS_PAUSED,   /* the round is over, and the next may use the same tasks */
        TASKS_DRAINING, /* the next round does not use them */
        TASKS_DRAINED,
        TASKS_CLOSING,
    } state;
    struct meter meter;
    struct retry_worker retry;
    struct together together;
    struct rank_paths paths;
    bool loading;          /* the load is running, and being measured */
    uint64_t earlier_acks; /* the acks that its tasks had when the load began */

    struct totals totals;  /* of the rounds so far */
    struct histogram rtt;  /* of the loads of the pattern's rounds */
    struct urds_path path; /* the first, once its transport is set */
    struct pool no_pool;   /* what the report reads between rounds */
    int64_t finished_ns;
};
void worker_init(struct rank_worker *worker, struct cluster_state *cluster,
                 struct run_report *report);
/* Call at least ten times a second. Returns how long it can wait, in milliseconds. */
int worker_turn(struct rank_worker *worker, int64_t now_ns);
void worker_poll_fds(const struct rank_worker *worker, struct pollfd fds[TASK_GROUPS]);
/* Ends what is left at once, and completes the node's totals. */
void worker_stop(struct rank_worker *worker);
