#include "stress/cluster/follower.h"

#include <errno.h>
#include <string.h>

#include "common/output/jsonl.h"
#include "stress/cluster/contact.h"
#include "stress/cluster/paths.h"
#include "stress/cluster/presence.h"
#include "stress/cluster/wire_follow_ups.h"

/* Left alone, TCP would back off until long after the network is working again. */
#define REDIAL_SILENCE_NS (5 * CONTACT_HEARTBEAT_NS / 2)
/* The leader is silent while it judges and prints. */
#define JUDGING_NS (60 * NS_PER_S)
#define JUDGING_NS_PER_PAIR (20 * NS_PER_US)

bool follower_open(struct follower *follower, const struct cluster_state *cluster)
{
    *follower = (struct follower){.channel.fd = -1, .redial.fd = -1};
    return search_open(&follower->search, cluster);
}

static void close_channels(struct follower *follower)
{
    channel_close(&follower->channel, 0);
    channel_close(&follower->redial, 0);
    follower->redial.error = 0;
    follower->redial.length = 0;
}

void follower_hang_up(struct follower *follower)
{
    close_channels(follower);
    search_restart(&follower->search);
    follower->state = FOLLOWER_RESTING;
}

void follower_close(struct follower *follower)
{
    if (follower->search.dials)
        close_channels(follower);
    search_close(&follower->search);
}

void follower_poll_fds(const struct follower *follower, struct pollfd fds[FOLLOWER_FDS])
{
    fds[0] = follower->state == FOLLOWER_SEARCHING ? search_poll_fd(&follower->search)
                                                   : channel_poll_fd(&follower->channel);
    fds[1] = channel_poll_fd(&follower->redial);
}

static void try_next_rank(struct follower *follower)
{
    close_channels(follower);
    follower->state = FOLLOWER_SEARCHING;
}

static void start_over(struct follower *follower, int64_t now_ns)
{
    follower->searched_ns =
 follower->state == FOLLOWER_FOLLOWING ? 0 : follower->searched_ns ?: now_ns;
    follower->met_mismatch = false;
    follower->rest_until_ns = now_ns + CONTACT_DIAL_PAUSE_NS;
    follower_hang_up(follower);
}

static void look_for_leader(struct follower *follower, struct cluster_state *cluster,
                            int64_t now_ns)
{
    if (now_ns < follower->rest_until_ns)
        return;
    follower->state = FOLLOWER_SEARCHING;
    enum search_result result =
        search_advance(&follower->search, cluster, &follower->channel, &follower->leader);
    if (result == SEARCH_EXHAUSTED)
        start_over(follower, now_ns);
    if (result != SEARCH_CONNECTED)
        return;
    channel_send(&follower->channel, wire_join(cluster));
    follower->state = FOLLOWER_ASKING;
    follower->heard_ns = now_ns;
    follower->reply = (struct leader_reply){0};
}

/* A new leader knows nothing of this node, and the old one may have missed anything that was sent
 * on a connection which failed. Either will also send the whole verdict from its start. */
static void begin_following(struct follower *follower, struct cluster_state *cluster)
{
    follower->state = FOLLOWER_FOLLOWING;
    follower->met_mismatch = false;
    follower->sent = (struct rank_progress){.done = UINT64_MAX};
    follower->reasons_sent = 0;
    follower->flows_sent = 0;
    follower->totals_sent = false;
    wire_resend_all(cluster);
    presence_note_match(cluster, follower->leader);
}

static void lose_leader(struct follower *follower, struct cluster_state *cluster, const char *how,
                        int64_t now_ns)
{
    if (follower->state != FOLLOWER_FOLLOWING) {
        try_next_rank(follower);
        return;
    }
    if (cluster->command.step)
        cluster_lose_contact(cluster, follower->leader, follower->heard_ns, how);
    verdict_clear(&cluster->verdict);
    start_over(follower, now_ns);
}

/* The old connection stays open until the leader has answered on the new one, since it may yet
 * recover, and since its end is what tells a dead leader from a firewall that refuses dials. */
static void redial(struct follower *follower, struct cluster_state *cluster, int64_t now_ns)
{
    struct channel *dial = &follower->redial;
    bool needed = follower->channel.fd < 0 || now_ns - follower->heard_ns > REDIAL_SILENCE_NS;
    int64_t dialled_for_ns = now_ns - follower->redialled_ns;
    int64_t timeout_ns = CONTACT_DIAL_TIMEOUT_NS + (dial->connecting ? 0 : REDIAL_SILENCE_NS);
    channel_flush(dial);
    channel_fill(dial);
    if (dial->length) {
        channel_move(&follower->channel, dial);
        verdict_clear(&cluster->verdict);
        begin_following(follower, cluster);
    } else if (dial->fd >= 0 && (dialled_for_ns > timeout_ns || (dial->connecting && !needed))) {
        channel_close(dial, ETIMEDOUT);
    } else if (dial->connecting && channel_connected(dial, 0)) {
        channel_send(dial, wire_join(cluster));
    } else if (dial->fd < 0 && needed && dialled_for_ns > CONTACT_DIAL_PAUSE_NS) {
        channel_dial(dial, &cluster->nodes[cluster->rank].address, &follower->channel.peer);
        follower->redialled_ns = now_ns;
    }
}

static int64_t silence_limit_ns(const struct cluster_state *cluster)
{
    int64_t pairs = (int64_t)(cluster->hosts.count * cluster->hosts.count);
    return contact_silence_limit_ns(cluster) +
           (cluster->nodes[cluster->rank].totalled ? JUDGING_NS + pairs * JUDGING_NS_PER_PAIR : 0);
}

/* Before the run, a new search does as well as a redial, and may find a lower leader. */
static bool has_leader_left(const struct follower *follower, const struct cluster_state *cluster)
{
    return follower->channel.fd < 0 &&
           (!follower->reply.takes_redials || !cluster->command.step ||
            channel_error_would_recur(follower->channel.error) ||
            (follower->redial.fd < 0 && follower->redial.error == ECONNREFUSED));
}

static void read_messages(struct follower *follower, struct cluster_state *cluster, int64_t now_ns,
                          struct verdict *why)
{
    struct leader_reply *reply = &follower->reply;
    channel_fill(&follower->channel);
    while (!reply->ending && verdict_passed(why)) {
        struct json_object *message = channel_take(&follower->channel);
        if (!message)
            return;
        follower->heard_ns = now_ns;
        if (wire_read_leader(cluster, message, now_ns, reply, why) && !reply->ending &&
            follower->state == FOLLOWER_ASKING)
            begin_following(follower, cluster);
        json_object_put(message);
    }
}

/* Returns true if the run is over for this rank. */
static bool act_on_ending(struct follower *follower, struct cluster_state *cluster, int64_t now_ns)
{
    const struct leader_reply *reply = &follower->reply;
    if (reply->ending == ENDING_VERDICT && reply->takes_redials)
        channel_send(&follower->channel, jsonl_line("bye"));
    if (reply->ending == ENDING_MISMATCH && !cluster->command.step) {
        presence_note_mismatch(cluster, follower->leader, reply->mismatch);
        follower->met_mismatch = true;
    }
    if (reply->ending == ENDING_VERDICT || reply->ending == ENDING_REFUSED)
        return true;
    /* A busy rank follows a lower one, which is worth another try unless it has refused us. */
    if (follower->met_mismatch)
        try_next_rank(follower);
    else
        start_over(follower, now_ns);
    return false;
}

bool follower_receive(struct follower *follower, struct cluster_state *cluster, int64_t now_ns)
{
    struct verdict why;
    verdict_clear(&why);
    if (follower->state < FOLLOWER_ASKING) {
        look_for_leader(follower, cluster, now_ns);
        return false;
    }
    read_messages(follower, cluster, now_ns, &why);
    if (follower->reply.takes_redials && !follower->reply.ending && verdict_passed(&why)) {
        redial(follower, cluster, now_ns);
        read_messages(follower, cluster, now_ns, &why);
    }
    if (follower->reply.ending)
        return act_on_ending(follower, cluster, now_ns);
    if (!verdict_passed(&why))
        lose_leader(follower, cluster, why.reasons[0], now_ns);
    else if (has_leader_left(follower, cluster))
        lose_leader(follower, cluster, channel_error_text(follower->channel.error), now_ns);
    else if (now_ns - follower->heard_ns > silence_limit_ns(cluster))
        lose_leader(follower, cluster, "no answer", now_ns);
    return false;
}

/* The progress goes last, because the leader takes it to mean that it has all the rest. */
static void send_updates(struct follower *follower, struct cluster_state *cluster)
{
    const struct cluster_node *node = &cluster->nodes[cluster->rank];
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++) {
        struct json_object *message;
        for (size_t next = 0; (message = wire_pairs(cluster, subnet, &next));)
            channel_send(&follower->channel, message);
    }
    for (struct json_object *message; (message = wire_results(cluster));)
        channel_send(&follower->channel, message);
    while (follower->reasons_sent < node->reasons.count)
        channel_send(&follower->channel, wire_reason(&node->reasons, follower->reasons_sent++));
    while (follower->flows_sent < node->flows.count)
        channel_send(&follower->channel, wire_flow(cluster, follower->flows_sent++));
    if (node->totalled && !follower->totals_sent)
        channel_send(&follower->channel, wire_totals(node));
    follower->totals_sent = node->totalled;
    follower->sent = node->progress;
    channel_send(&follower->channel, wire_progress(&node->progress));
}

void follower_send(struct follower *follower, struct cluster_state *cluster, int64_t now_ns)
{
    const struct rank_progress *progress = &cluster->nodes[cluster->rank].progress;
    if (channel_flush(&follower->channel) && follower->state == FOLLOWER_FOLLOWING &&
        (now_ns - follower->channel.sent_ns >= CONTACT_HEARTBEAT_NS ||
         memcmp(progress, &follower->sent, sizeof(*progress)) != 0))
        send_updates(follower, cluster);
}
