#include "stress/cluster/leader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/base/number.h"
#include "common/output/jsonl.h"
#include "stress/cluster/contact.h"
#include "stress/cluster/presence.h"
#include "stress/cluster/wire.h"
#include "stress/plan/address.h"

/* When a whole cluster dials at once, a caller must get the time to send its join. */
#define CALLER_GRACE_NS NS_PER_S
#define OTHER_DESCRIPTORS 32U
#define GIVEN_UP_TEXT "the others had lost touch with it, and have given it up for dead"

/* Any rank may come to lead, so each one checks. */
static bool has_enough_descriptors(const struct cluster_state *cluster, struct verdict *why)
{
    struct rlimit limit;
    size_t needed = members_fd_count(cluster) + OTHER_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= needed)
        return true;
    verdict_fail(why,
                 "a run of %zu hosts needs %zu open files on each, and %s allows %zu: raise the "
                 "hard limit (ulimit -Hn)",
                 cluster->hosts.count, needed, cluster->hosts.names[cluster->rank],
                 (size_t)limit.rlim_cur);
    return false;
}

bool members_open(struct members *members, const struct cluster_state *cluster, struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    struct urds_addr address =
        address_with_port(&cluster->nodes[cluster->rank].address, cluster->options->plan.port);
    struct listener_limits limits = {.slots = MEMBERS_MAX_CALLERS,
                                     .slot_size = sizeof(struct caller),
                                     .grace_ns = CALLER_GRACE_NS};
    *members = (struct members){.by_rank = calloc(cluster->hosts.count, sizeof(void *)),
                                .joined_ns = clock_now_ns()};
    if (!has_enough_descriptors(cluster, why))
        return false;
    int error =
        members->by_rank ? -control_listener_open(&members->listener, &address, limits) : ENOMEM;
    if (error)
        verdict_fail(why, "%s cannot listen on %s: %s%s", cluster->hosts.names[cluster->rank],
                     urds_addr_text(&address, text), strerror(error),
                     error == EADDRINUSE
                         ? "; start one process a node (srun --ntasks-per-node=1, mpirun -N 1), or "
                           "choose another -p"
                         : "");
    return !error;
}

static void send_away(struct channel *channel, struct json_object *last_message)
{
    channel_send(channel, last_message);
    channel_close(channel, 0);
}

/* last_message may be NULL. */
static void remove_member(struct members *members, size_t rank, struct json_object *last_message)
{
    struct member *member = members->by_rank[rank];
    if (member && last_message && !member->detached)
        channel_send(&member->channel, last_message);
    else
        json_object_put(last_message);
    if (member)
        channel_close(&member->channel, 0);
    free(member);
    members->by_rank[rank] = NULL;
}

void members_close(struct members *members, const struct cluster_state *cluster)
{
    if (!members->by_rank)
        return;
    control_listener_close(&members->listener);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        remove_member(members, rank, NULL);
    free(members->by_rank);
    broadcast_free(&members->broadcast);
}

void members_poll_fds(const struct members *members, const struct cluster_state *cluster,
                      struct pollfd *fds)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct member *member = members->by_rank[rank];
        *fds++ = member ? channel_poll_fd(&member->channel) : (struct pollfd){.fd = -1};
    }
    control_listener_poll_fds(&members->listener, fds);
}

static bool may_join(const struct members *members, const struct cluster_state *cluster,
                     size_t rank, const struct channel *channel, struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    const struct urds_addr *holder = &cluster->nodes[rank].address;
    if (rank <= cluster->rank)
        verdict_fail(why, "it dialled %s, which is not a lower rank: check the names in the list",
                     cluster->hosts.names[cluster->rank]);
    else if (cluster->command.rank_states[rank] == RANK_MISSING)
        verdict_fail(why, "the run began without it: raise --join-timeout");
    else if (!cluster_is_alive(cluster, rank))
        verdict_fail(why, GIVEN_UP_TEXT);
    else if (members->by_rank[rank] && !address_same_host(holder, &channel->peer))
        verdict_fail(why, "%s has joined with the same rank", urds_addr_host(holder, text));
    return verdict_passed(why);
}

static size_t group_size(const struct members *members, const struct cluster_state *cluster)
{
    size_t size = 1;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        size += members->by_rank[rank] != NULL;
    return size;
}

static void refuse(struct members *members, struct cluster_state *cluster, size_t rank,
                   struct channel *channel, const struct verdict *why)
{
    if (rank != NO_INDEX && rank != cluster->rank && !cluster->command.step &&
        !members->by_rank[rank])
        presence_note_refusal(cluster, rank, why->codes[0], why->reasons[0]);
    send_away(channel, wire_refusal(why->codes[0], why->reasons[0], group_size(members, cluster)));
}

static void admit(struct members *members, struct cluster_state *cluster, struct channel *channel,
                  struct json_object *join, int64_t now_ns)
{
    struct verdict why;
    size_t rank = NO_INDEX;
    verdict_clear(&why);
    if (!wire_read_join(cluster, join, &rank, &why) ||
        !may_join(members, cluster, rank, channel, &why) ||
        !wire_admit(cluster, rank, join, &why)) {
        refuse(members, cluster, rank, channel, &why);
        return;
    }
    /* A rank that redialled more than once may have finished since it sent this join. */
    bool is_stale = members->by_rank[rank] && members->by_rank[rank]->finished;
    struct member *member = is_stale ? NULL : calloc(1, sizeof(*member));
    if (!member) {
        channel_close(channel, 0);
        return;
    }
    cluster->nodes[rank].address = address_with_port(&channel->peer, 0);
    presence_note_match(cluster, rank);
    member->channel.fd = -1;
    channel_move(&member->channel, channel);
    member->heard_ns = members->joined_ns = now_ns;
    member->position.has_subnets = wire_join_has_begun(join);
    remove_member(members, rank, NULL);
    members->by_rank[rank] = member;
}

static void read_callers(struct members *members, struct cluster_state *cluster, bool busy,
                         int64_t now_ns)
{
    control_listener_receive(&members->listener, clock_now_ns());
    for (size_t slot = 0; slot < MEMBERS_MAX_CALLERS; slot++) {
        struct caller *caller = control_listener_caller(&members->listener, slot);
        struct json_object *join = caller ? channel_take(&caller->channel) : NULL;
        if (join && busy)
            send_away(&caller->channel, jsonl_line("busy"));
        else if (join)
            admit(members, cluster, &caller->channel, join, now_ns);
        json_object_put(join);
    }
}

static void finish_with(struct member *member)
{
    member->finished = true;
    channel_close(&member->channel, 0);
}

/* Before the run, a rank that leaves may have found a lower leader, or may come again. After the
 * run, its loss can no longer change the verdict. */
static void lose_member(struct members *members, struct cluster_state *cluster, size_t rank,
                        const char *how)
{
    if (!cluster->command.step)
        remove_member(members, rank, NULL);
    else if (broadcast_has_result(&members->broadcast))
        finish_with(members->by_rank[rank]);
    else
        cluster_lose_contact(cluster, rank, members->by_rank[rank]->heard_ns, how);
}

/* Returns whether the member's process has ended. Every rank listens until the run is over, so a
 * refused dial proves that, where a closed connection alone does not. */
static bool check_detached(struct member *member, const struct cluster_state *cluster, size_t rank,
                           int64_t now_ns)
{
    struct channel *dial = &member->channel;
    if (dial->fd < 0 && now_ns - member->checked_ns > CONTACT_DIAL_PAUSE_NS) {
        struct urds_addr port =
            address_with_port(&cluster->nodes[rank].address, cluster->options->plan.port);
        channel_dial(dial, &cluster->nodes[cluster->rank].address, &port);
        member->checked_ns = now_ns;
    }
    if (channel_connected(dial, 0) || now_ns - member->checked_ns > CONTACT_DIAL_TIMEOUT_NS)
        channel_close(dial, 0);
    return dial->fd < 0 && dial->error == ECONNREFUSED;
}

static void read_messages(struct members *members, struct cluster_state *cluster, size_t rank,
                          int64_t now_ns, struct verdict *why)
{
    struct member *member = members->by_rank[rank];
    bool is_over = broadcast_has_result(&members->broadcast);
    channel_fill(&member->channel);
    for (struct json_object *message;
         verdict_passed(why) && (message = channel_take(&member->channel));) {
        member->heard_ns = now_ns;
        if (!is_over)
            wire_read_member(cluster, rank, message, now_ns, why);
        else if (message_is(message, "bye"))
            finish_with(member);
        json_object_put(message);
    }
}

static void read_member(struct members *members, struct cluster_state *cluster, size_t rank,
                        bool readable, int64_t now_ns)
{
    struct member *member = members->by_rank[rank];
    int64_t limit_ns = contact_silence_limit_ns(cluster);
    struct verdict why;
    verdict_clear(&why);
    if (!member->detached && (readable || now_ns - member->heard_ns > limit_ns))
        read_messages(members, cluster, rank, now_ns, &why);
    if (member->finished)
        return;
    if (!member->detached && member->channel.fd < 0) {
        member->detached = true;
        member->detach_error = member->channel.error;
    }
    bool may_redial = cluster->command.step && cluster->nodes[rank].instance &&
                      !channel_error_would_recur(member->detach_error);
    if (!verdict_passed(&why))
        lose_member(members, cluster, rank, why.reasons[0]);
    else if (member->detached && (!may_redial || check_detached(member, cluster, rank, now_ns)))
        lose_member(members, cluster, rank, channel_error_text(member->detach_error));
    else if (now_ns - member->heard_ns > limit_ns)
        lose_member(members, cluster, rank, "no answer");
}

/* The callers come first: if this rank was held up, a redial may be all that a member has sent. */
void members_receive(struct members *members, struct cluster_state *cluster,
                     const struct pollfd *fds, bool busy, int64_t now_ns)
{
    read_callers(members, cluster, busy, now_ns);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        if (members->by_rank[rank] && busy)
            remove_member(members, rank, jsonl_line("busy"));
        if (members->by_rank[rank])
            read_member(members, cluster, rank, fds[rank].revents, now_ns);
        if (members->by_rank[rank] && !cluster_is_alive(cluster, rank))
            remove_member(members, rank, wire_refusal(REASON_OTHER, GIVEN_UP_TEXT, 0));
    }
    if (busy)
        members->joined_ns = now_ns;
}

void members_send(struct members *members, struct cluster_state *cluster, bool leading,
                  int64_t now_ns)
{
    if (leading)
        broadcast_update(&members->broadcast, cluster);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        struct member *member = members->by_rank[rank];
        if (member && !member->detached)
            broadcast_send(&members->broadcast, cluster, rank, &member->channel, &member->position,
                           now_ns);
    }
}

static bool is_absent(const struct members *members, const struct cluster_state *cluster,
                      size_t rank)
{
    return rank != cluster->rank && cluster_is_alive(cluster, rank) && !members->by_rank[rank];
}

bool members_are_complete(const struct members *members, const struct cluster_state *cluster)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (is_absent(members, cluster, rank) &&
            (cluster->command.step || !cluster->nodes[rank].failure[0]))
            return false;
    return true;
}

void members_give_up_on_absent(struct members *members, struct cluster_state *cluster)
{
    char waited[NUMBER_TEXT];
    number_duration_text(clock_now_ns() - members->joined_ns, waited);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        if (!is_absent(members, cluster, rank))
            continue;
        if (cluster->command.step)
            cluster_lose(cluster, rank, RANK_DIED, "it did not join %s after the leader was lost",
                         cluster->hosts.names[cluster->rank]);
        else
            cluster_lose(cluster, rank, RANK_MISSING,
                         "the others waited %s for it (--join-timeout); check that the command "
                         "runs there, and that TCP port %u is open between the nodes",
                         waited, (unsigned)cluster->options->plan.port);
    }
}

bool members_await_verdict(const struct members *members, const struct cluster_state *cluster)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (members->by_rank[rank] && !members->by_rank[rank]->finished)
            return true;
    return false;
}
