/* Joins the leader's diagnosis to the cluster: it gathers the nodes' results, and turns what the
 * diagnosis asks for into commands. */
#pragma once

#include "stress/cluster/state.h"

/* It starts zeroed, with no diagnosis. */
struct follow_ups {
    struct diagnosis *diagnosis; /* of the current subnet */
    struct cluster_state *cluster;
    bool *usable;
    size_t *failures_seen; /* by rank, in this step */
    struct pair_test *tests;
    size_t room;
    bool took_over; /* the round that is running was ordered by another leader */
};

/* Whether every rank can take part in follow-ups, and the options allow them. */
bool follow_ups_are_possible(const struct cluster_state *cluster);
/* Begins the diagnosis of the command's subnet, if follow-ups are enabled. */
void follow_ups_begin(struct follow_ups *follow_ups, struct cluster_state *cluster, bool took_over,
                      int64_t now_ns);
/* Leaves its conclusions in the cluster. It may be called with no diagnosis. */
void follow_ups_end(struct follow_ups *follow_ups);

/* Call at every turn. It passes failures on to both ends, and keeps the retries going. */
void follow_ups_turn(struct follow_ups *follow_ups, int64_t now_ns);
/* Gives the diagnosis the results of the step, and updates who is set aside. Returns whether that
 * has changed. */
bool follow_ups_end_round(struct follow_ups *follow_ups, uint64_t step);
/* For NEXT_FOLLOW_UP it sets up the command. */
enum next_round follow_ups_next(struct follow_ups *follow_ups, struct pattern_position position);
