/* How the ranks find their leader, who is the lowest rank alive, and stay in touch with it.
 *
 * A rank that follows nobody does two things: it takes in higher ranks, and it dials the lower ones
 * in turn. When one of those takes it in, it sends its own members away to do the same. When it has
 * every rank, or has waited long enough, it leads the run. The loss of a leader starts this again.
 */
#pragma once

#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/cluster/line.h"
#include "stress/cluster/wire.h"

#define HEARTBEAT_NS NS_PER_S
#define MAX_PENDING 128U

static inline int64_t group_silence_limit_ns(const struct cluster_state *cluster)
{
    return MAX(limits_outage_ns(&cluster->options->plan.limits), 10 * NS_PER_S);
}

/* uplink.c: the way to the leader. */
struct follower {
    struct line line;
    enum {
        FOLLOWER_RESTING,
        FOLLOWER_DIALLING,
        FOLLOWER_ASKING,
        FOLLOWER_FOLLOWING,
    } state;
    size_t leader; /* or the rank that is being tried */
    int64_t rest_until_ns;
    bool searched;               /* every lower rank has been tried since the last leader */
    struct urds_addr *addresses; /* of the lower ranks, once they have been looked up */
    struct rank_progress sent;
    uint32_t reasons_sent;
    bool totals_sent, has_verdict;
};

bool follower_open(struct follower *follower, const struct cluster_state *cluster);
void follower_close(struct follower *follower);
struct pollfd follower_poll_fd(const struct follower *follower);
/* Seeks a leader, or takes its orders. Returns true if the run is over for this rank. */
bool follower_receive(struct follower *follower, struct cluster_state *cluster, int64_t now_ns);
/* Sends the leader what is new of the rank's own node. */
void follower_send(struct follower *follower, struct cluster_state *cluster, int64_t now_ns);

/* members.c: the ranks that follow this one, and callers that have yet to say who they are. */
struct members {
    int listener;
    struct line *pending[MAX_PENDING];
    struct line **lines; /* by rank */
    int64_t joined_ns;   /* when the last one did */
    struct command sent;
};

bool members_open(struct members *members, const struct cluster_state *cluster,
                  struct verdict *why);
void members_close(struct members *members, const struct cluster_state *cluster);

static inline size_t members_fd_count(const struct cluster_state *cluster)
{
    return 1 + MAX_PENDING + cluster->hosts.count;
}

void members_poll_fds(const struct members *members, const struct cluster_state *cluster,
                      struct pollfd *fds);
/* fds has the result of the poll. If busy, this rank follows another, and sends all away. */
void members_receive(struct members *members, struct cluster_state *cluster,
                     const struct pollfd *fds, bool busy, int64_t now_ns);
/* Whether every rank that is alive has joined, or has been refused. */
bool members_are_complete(const struct members *members, const struct cluster_state *cluster);
/* Gives up on those that have not joined. */
void members_give_up_on_absent(struct members *members, struct cluster_state *cluster);
void members_send_subnets(struct members *members, const struct cluster_state *cluster);
/* Sends heartbeats, and if leading the order, where it has changed. */
void members_send(struct members *members, const struct cluster_state *cluster, bool leading,
                  int64_t now_ns);
/* Waits a few seconds at most for each member to take it. */
void members_send_verdict(struct members *members, const struct cluster_state *cluster);
