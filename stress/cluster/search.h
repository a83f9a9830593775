/* The search for a leader: it dials the lower ranks, and offers those that accept, lowest first.
 *
 * Lower ranks whose hosts are switched off delay it by 1.5 s for one, 6 s for 64, and 1.5 s for
 * each 64 more. */
#pragma once

#include "stress/cluster/state.h"
#include "stress/control/channel.h"

struct leader_search {
    struct channel *dials;       /* a ring, indexed by rank */
    struct urds_addr *addresses; /* of the lower ranks. The port is 0 until one is looked up */
    size_t first, end;           /* the ranks that are being dialled */
    size_t width;                /* how many may be dialled at once */
};

enum search_result {
    SEARCH_WAITING,
    SEARCH_CONNECTED,
    SEARCH_EXHAUSTED,
};

/* Returns false if memory runs out. Whatever the result, call search_close. */
bool search_open(struct leader_search *search, const struct cluster_state *cluster);
void search_close(struct leader_search *search);
/* Abandons all dials. The search will begin again with rank 0. */
void search_restart(struct leader_search *search);
struct pollfd search_poll_fd(const struct leader_search *search);
/* With SEARCH_CONNECTED it sets the channel and the rank, and a later call goes on with the next
 * rank. During a run, a rank whose port refuses the connection is marked as dead. */
enum search_result search_advance(struct leader_search *search, struct cluster_state *cluster,
                                  struct channel *channel, size_t *rank);
