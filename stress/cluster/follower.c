#include <errno.h>
#include <stdlib.h>

#include "stress/cluster/group.h"
#include "stress/plan/address.h"

#define DIAL_TIMEOUT_NS (2 * NS_PER_S) /* which covers one lost SYN */
#define REST_NS (200 * NS_PER_MS)
/* The leader is silent while it judges and prints. */
#define JUDGING_NS (60 * NS_PER_S)
#define JUDGING_NS_PER_PAIR (20 * NS_PER_US)

bool follower_open(struct follower *follower, const struct cluster_state *cluster)
{
    *follower = (struct follower){.line.channel.fd = -1,
                                  .addresses = calloc(cluster->rank + 1, sizeof(struct urds_addr))};
    return follower->addresses != NULL;
}

void follower_close(struct follower *follower)
{
    if (follower->addresses)
        line_close(&follower->line);
    free(follower->addresses);
}

struct pollfd follower_poll_fd(const struct follower *follower)
{
    struct pollfd wanted = line_poll_fd(&follower->line);
    if (follower->state == FOLLOWER_DIALLING)
        wanted.events = POLLOUT;
    return wanted;
}

static void try_next(struct follower *follower)
{
    line_close(&follower->line);
    follower->state = FOLLOWER_RESTING;
    follower->leader++;
}

static void start_over(struct follower *follower, int64_t now_ns)
{
    follower->searched = follower->state != FOLLOWER_FOLLOWING;
    try_next(follower);
    follower->leader = 0;
    follower->rest_until_ns = now_ns + REST_NS;
}

static void dial(struct follower *follower, const struct cluster_state *cluster, int64_t now_ns)
{
    while (follower->leader < cluster->rank && !cluster_is_alive(cluster, follower->leader))
        follower->leader++;
    if (follower->leader >= cluster->rank) {
        start_over(follower, now_ns);
        return;
    }
    struct urds_addr *address = &follower->addresses[follower->leader];
    if (!address->port)
        urds_addr_resolve(address, cluster->hosts.names[follower->leader],
                          (uint16_t)cluster->options->plan.port);
    if (!address->port) {
        try_next(follower);
        return;
    }
    channel_dial(&follower->line.channel, &cluster->nodes[cluster->rank].address, address);
    follower->line.heard_ns = clock_now_ns();
    follower->state = FOLLOWER_DIALLING;
}

static void await_connection(struct follower *follower, struct cluster_state *cluster,
                             int64_t now_ns)
{
    if (channel_connected(&follower->line.channel, 0)) {
        line_send(&follower->line, wire_join(cluster));
        follower->state = FOLLOWER_ASKING;
    } else if (follower->line.channel.fd < 0 ||
               now_ns - follower->line.heard_ns > DIAL_TIMEOUT_NS) {
        /* Every rank of a run listens until its end. */
        if (cluster->command.step && follower->line.channel.error == ECONNREFUSED)
            cluster_lose(cluster, follower->leader, RANK_DIED,
                         "its control port refuses connections");
        try_next(follower);
    }
}

/* A new leader knows nothing of this node. */
static void follow(struct follower *follower, struct cluster_state *cluster)
{
    follower->state = FOLLOWER_FOLLOWING;
    follower->sent = (struct rank_progress){.done = UINT64_MAX};
    follower->reasons_sent = 0;
    follower->totals_sent = false;
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++) {
        for (size_t to = 0; to < cluster->hosts.count; to++) {
            struct matrix_pair *pair = cluster_pair(cluster, subnet, cluster->rank, to);
            if (pair)
                pair->unsent = true;
        }
    }
}

static void lose_leader(struct follower *follower, struct cluster_state *cluster, const char *how,
                        int64_t now_ns)
{

    if (follower->state != FOLLOWER_FOLLOWING) {
        try_next(follower);
        return;
    }
    if (cluster->command.step)
        cluster_lose_contact(cluster, follower->leader, follower->line.heard_ns, how);
    cluster->verdict.count = cluster->verdict.omitted = 0;
    start_over(follower, now_ns);
}

static int64_t timeout_ns(const struct cluster_state *cluster)
{
    int64_t pairs = (int64_t)(cluster->hosts.count * cluster->hosts.count);
    return group_silence_limit_ns(cluster) +
           (cluster->nodes[cluster->rank].totalled ? JUDGING_NS + pairs * JUDGING_NS_PER_PAIR : 0);
}

static bool take_commands(struct follower *follower, struct cluster_state *cluster, int64_t now_ns)
{
    struct line *line = &follower->line;
    enum connection_end ending = ENDING_NONE;
    struct verdict why;
    why.count = why.omitted = 0;
    channel_fill(&line->channel);
    for (struct json_object *message;
         !ending && !why.count && (message = line_take(line, now_ns));) {
        if (wire_read_leader(cluster, message, &ending, &why) && !ending &&
            follower->state == FOLLOWER_ASKING)
            follow(follower, cluster);
        json_object_put(message);
    }
    follower->has_verdict = ending == ENDING_VERDICT;
    if (ending == ENDING_BUSY)
        start_over(follower, now_ns);
    else if (ending)
        return true;
    else if (why.count)
        lose_leader(follower, cluster, why.reasons[0], now_ns);
    else if (line->channel.fd < 0)
        lose_leader(follower, cluster, channel_error_text(&line->channel), now_ns);
    else if (now_ns - line->heard_ns > timeout_ns(cluster))
        lose_leader(follower, cluster, "no answer", now_ns);
    return false;
}

bool follower_receive(struct follower *follower, struct cluster_state *cluster, int64_t now_ns)
{
    if (follower->state >= FOLLOWER_ASKING)
        return take_commands(follower, cluster, now_ns);
    /* Ranks that refuse at once must not cost a turn each, nor a long list hold up the members. */
    do {
        if (follower->state == FOLLOWER_RESTING && now_ns >= follower->rest_until_ns)
            dial(follower, cluster, now_ns);
        if (follower->state == FOLLOWER_DIALLING)
            await_connection(follower, cluster, now_ns);
    } while (follower->state == FOLLOWER_RESTING && now_ns >= follower->rest_until_ns &&
             clock_now_ns() - now_ns < REST_NS);
    return false;
}

/* Progress goes last, since the leader takes it to mean that it has the rest. */
static void send_updates(struct follower *follower, struct cluster_state *cluster)
{
    const struct cluster_node *node = &cluster->nodes[cluster->rank];
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++) {
        struct json_object *message;
        for (size_t next = 0; (message = wire_pairs(cluster, subnet, &next));)
            line_send(&follower->line, message);
    }
    while (follower->reasons_sent < node->reasons.count)
        line_send(&follower->line, wire_reason(node->reasons.reasons[follower->reasons_sent++]));
    if (node->totalled && !follower->totals_sent)
        line_send(&follower->line, wire_totals(&node->totals));
    follower->totals_sent = node->totalled;
    follower->sent = node->progress;
    line_send(&follower->line, wire_progress(&node->progress));
}

void follower_send(struct follower *follower, struct cluster_state *cluster, int64_t now_ns)
{
    const struct rank_progress *progress = &cluster->nodes[cluster->rank].progress;
    if (follower->state == FOLLOWER_FOLLOWING &&
        (now_ns - follower->line.sent_ns >= HEARTBEAT_NS ||
         memcmp(progress, &follower->sent, sizeof(*progress)) != 0))
        send_updates(follower, cluster);
    line_flush(&follower->line);
}
