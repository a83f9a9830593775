/* Who meets whom in the round that the cluster's command names. Every rank works this out for
 * itself, and all must agree.
 *
 * A probe is the smallest message, and a pair's round trip is the median of at least five.
 * Probes count against --rate. A node with no peer in a round is still probed. */
#pragma once

#include "stress/cluster/state.h"

/* from sends requests to to. */
struct meeting {
    size_t from, to;
    bool watch; /* only a few probes, so that a node with nothing to do is not left unwatched */
};

typedef void meeting_visitor(void *context, struct meeting meeting);

/* Visits the meetings that one rank is in, or with NO_INDEX all of them. A check may list a meeting
 * twice. */
void round_visit(const struct cluster_state *cluster, size_t subnet, size_t only_rank,
                 meeting_visitor *visit, void *context);

/* What this rank does with one peer. */
struct round_peer {
    size_t rank;
    bool requested, served; /* the load goes to it, or comes from it */
    bool watched, watching; /* the same for the probes of a watch */
};

/* Lists this rank's peers. Returns how many there are. */
size_t round_find_peers(const struct cluster_state *cluster, size_t subnet,
                        struct round_peer peers[CLUSTER_MAX_NODES]);
