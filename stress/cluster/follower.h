/* A rank's connection to its leader: finding one, staying in touch with it, and losing it. */
#pragma once

#include "stress/cluster/search.h"
#include "stress/cluster/wire.h"

#define FOLLOWER_FDS 2U

struct follower {
    enum {
        FOLLOWER_RESTING, /* between two searches */
        FOLLOWER_SEARCHING,
        FOLLOWER_ASKING, /* it has sent its join, and awaits the answer */
        FOLLOWER_FOLLOWING,
    } state;
    struct leader_search search;
    int64_t rest_until_ns;
    int64_t searched_ns; /* when its first search since it last had a leader ended, or 0 */
    bool met_mismatch;   /* in this search, a rank with other options has refused it */

    size_t leader; /* the rank that it follows, or is asking */
    struct channel channel;
    struct channel redial; /* takes the place of the channel once the leader answers on it */
    int64_t heard_ns, redialled_ns;
    struct leader_reply reply;

    struct rank_progress sent;
    uint32_t reasons_sent;
    size_t flows_sent;
    bool totals_sent;
};

/* Returns false if memory runs out. Whatever the result, call follower_close. */
bool follower_open(struct follower *follower, const struct cluster_state *cluster);
/* Does nothing to a follower that is all zeros. */
void follower_close(struct follower *follower);
/* Ends all its connections, because this rank is going to lead or the run is over. */
void follower_hang_up(struct follower *follower);
void follower_poll_fds(const struct follower *follower, struct pollfd fds[FOLLOWER_FDS]);
/* Looks for a leader, or reads its commands. Returns true if the run is over for this rank, and
 * reply.ending then says how. */
bool follower_receive(struct follower *follower, struct cluster_state *cluster, int64_t now_ns);
/* Sends the leader whatever is new in this rank's own node. */
void follower_send(struct follower *follower, struct cluster_state *cluster, int64_t now_ns);
