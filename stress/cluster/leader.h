/* A rank's connections to its members, the ranks that follow it. leader.c admits them and reads
 * from them, and broadcast.c writes to them.
 *
 * The leader holds a connection to each rank, and 64 bytes for each pair and subnet. Up to 16
 * MiB of messages may wait for one rank, and 128 callers may wait to join, for 10 s each. A rank
 * counts as dead about 3 s after its limit of silence, or at once if its connection has closed
 * and its control port refuses new ones. A rank of the first release is lost if its connection
 * breaks. */
#pragma once

#include "stress/cluster/broadcast.h"
#include "stress/control/listener.h"

#define MEMBERS_MAX_CALLERS 128U

struct member {
    /* While the member is detached, this is a dial to its port, to learn whether it has died. */
    struct channel channel;
    struct broadcast_position position;
    int64_t heard_ns, checked_ns;
    bool detached;    /* its connection has ended, and it may yet redial */
    int detach_error; /* the errno that ended it */
    bool finished;    /* it has the verdict, or will never get it */
};

struct members {
    struct control_listener listener;
    struct member **by_rank; /* NULL for a rank that is no member */
    int64_t joined_ns;       /* when the last one joined */
    struct broadcast broadcast;
};

/* Whatever the result, call members_close. */
bool members_open(struct members *members, const struct cluster_state *cluster,
                  struct verdict *why);
void members_close(struct members *members, const struct cluster_state *cluster);

static inline size_t members_fd_count(const struct cluster_state *cluster)
{
    return cluster->hosts.count + 1 + MEMBERS_MAX_CALLERS;
}

void members_poll_fds(const struct members *members, const struct cluster_state *cluster,
                      struct pollfd *fds);
/* fds has the result of the poll. If busy is set, this rank follows another, and so sends all its
 * members and callers away. */
void members_receive(struct members *members, struct cluster_state *cluster,
                     const struct pollfd *fds, bool busy, int64_t now_ns);
/* Sends heartbeats and, if this rank leads the run, whatever a member does not have yet. */
void members_send(struct members *members, struct cluster_state *cluster, bool leading,
                  int64_t now_ns);

/* Whether every rank that is alive has joined, or has been refused. */
bool members_are_complete(const struct members *members, const struct cluster_state *cluster);
/* Marks the ranks that have not joined as missing or dead. */
void members_give_up_on_absent(struct members *members, struct cluster_state *cluster);
/* After broadcast_result: whether any member has yet to take the verdict. */
bool members_await_verdict(const struct members *members, const struct cluster_state *cluster);
