/* What every rank does: it carries out the roll's order, and notes the results in its own node. */
#pragma once

#include <poll.h>

#include "stress/cluster/task_group.h"
#include "stress/output/report.h"

enum {
    CREW_PROBE,
    CREW_LOAD,
    CREWS
};

struct worker {
    struct roll *roll;
    struct report *report; /* which has the plan */
    struct order order;    /* the one that it is at, which may lag behind the roll's */
    int64_t entered_ns;    /* that act */
    struct crew crews[CREWS];
    enum {
        CREWS_NONE,
        CREWS_WORKING,
        CREWS_DRAINED,
        CREWS_CLOSING,
    } state;
    struct peer peers[CLUSTER_MAX_NODES];
    size_t peer_count;
    bool loading; /* and measuring it */

    struct totals totals;  /* of the rounds so far */
    struct histogram rtt;  /* of their loads */
    struct urds_path path; /* the first, once its transport is set */
    struct pool no_pool;   /* what the report reads between rounds */
    int64_t finished_ns;
};

void worker_init(struct worker *worker, struct roll *roll, struct report *report);
/* Call at least ten times a second. Returns how long it can wait, in milliseconds. */
int worker_turn(struct worker *worker, int64_t now_ns);
void worker_poll_fds(const struct worker *worker, struct pollfd fds[CREWS]);
/* Ends what is left at once, and completes the node's totals. */
void worker_stop(struct worker *worker);
