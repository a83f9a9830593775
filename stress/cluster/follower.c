#include <errno.h>
#include <stdlib.h>

#include "stress/cluster/group.h"
#include "stress/plan/address.h"

#define DIAL_PATIENCE_NS (2 * NS_PER_S) /* which covers one lost SYN */
#define REST_NS (200 * NS_PER_MS)
/* The leader is silent while it judges and prints. */
#define RULING_NS (60 * NS_PER_S)
#define RULING_NS_A_PAIR (20 * NS_PER_US)

bool uplink_open(struct uplink *uplink, const struct roll *roll)
{
    *uplink = (struct uplink){.line.channel.fd = -1,
                              .addresses = calloc(roll->rank + 1, sizeof(struct urds_addr))};
    return uplink->addresses != NULL;
}

void uplink_close(struct uplink *uplink)
{
    if (uplink->addresses)
        line_close(&uplink->line);
    free(uplink->addresses);
}

struct pollfd uplink_poll_fd(const struct uplink *uplink)
{
    struct pollfd wanted = line_poll_fd(&uplink->line);
    if (uplink->state == UPLINK_DIALLING)
        wanted.events = POLLOUT;
    return wanted;
}

static void try_next(struct uplink *uplink)
{
    line_close(&uplink->line);
    uplink->state = UPLINK_RESTING;
    uplink->leader++;
}

static void start_over(struct uplink *uplink, int64_t now_ns)
{
    uplink->searched = uplink->state != UPLINK_FOLLOWING;
    try_next(uplink);
    uplink->leader = 0;
    uplink->rest_until_ns = now_ns + REST_NS;
}

static void dial(struct uplink *uplink, const struct roll *roll, int64_t now_ns)
{
    while (uplink->leader < roll->rank && !roll_is_alive(roll, uplink->leader))
        uplink->leader++;
    if (uplink->leader >= roll->rank) {
        start_over(uplink, now_ns);
        return;
    }
    struct urds_addr *address = &uplink->addresses[uplink->leader];
    if (!address->port)
        urds_addr_resolve(address, roll->hosts.names[uplink->leader],
                          (uint16_t)roll->options->plan.port);
    if (!address->port) {
        try_next(uplink);
        return;
    }
    channel_dial(&uplink->line.channel, &roll->nodes[roll->rank].address, address);
    uplink->line.heard_ns = clock_now_ns();
    uplink->state = UPLINK_DIALLING;
}

static void await_connection(struct uplink *uplink, struct roll *roll, int64_t now_ns)
{
    if (channel_connected(&uplink->line.channel, 0)) {
        line_send(&uplink->line, wire_join(roll));
        uplink->state = UPLINK_ASKING;
    } else if (uplink->line.channel.fd < 0 || now_ns - uplink->line.heard_ns > DIAL_PATIENCE_NS) {
        /* Every rank of a run listens until its end. */
        if (roll->order.step && uplink->line.channel.error == ECONNREFUSED)
            roll_lose(roll, uplink->leader, STANDING_DIED, "its control port refuses connections");
        try_next(uplink);
    }
}

/* A new leader knows nothing of this node. */
static void follow(struct uplink *uplink, struct roll *roll)
{
    uplink->state = UPLINK_FOLLOWING;
    uplink->told = (struct headway){.done = UINT64_MAX};
    uplink->reasons_told = 0;
    uplink->totals_told = false;
    for (size_t lane = 0; lane < roll->lane_count; lane++) {
        for (size_t to = 0; to < roll->hosts.count; to++) {
            struct pair *pair = roll_pair(roll, lane, roll->rank, to);
            if (pair)
                pair->unsent = true;
        }
    }
}

static void lose_leader(struct uplink *uplink, struct roll *roll, const char *how, int64_t now_ns)
{

    if (uplink->state != UPLINK_FOLLOWING) {
        try_next(uplink);
        return;
    }
    if (roll->order.step)
        roll_lose_touch(roll, uplink->leader, uplink->line.heard_ns, how);
    roll->verdict.count = roll->verdict.omitted = 0;
    start_over(uplink, now_ns);
}

static int64_t patience_ns(const struct roll *roll)
{
    int64_t pairs = (int64_t)(roll->hosts.count * roll->hosts.count);
    return group_silence_limit_ns(roll) +
           (roll->nodes[roll->rank].totalled ? RULING_NS + pairs * RULING_NS_A_PAIR : 0);
}

static bool take_orders(struct uplink *uplink, struct roll *roll, int64_t now_ns)
{
    struct line *line = &uplink->line;
    enum ending ending = ENDING_NONE;
    struct verdict why;
    why.count = why.omitted = 0;
    channel_fill(&line->channel);
    for (struct json_object *message;
         !ending && !why.count && (message = line_take(line, now_ns));) {
        if (wire_read_leader(roll, message, &ending, &why) && !ending &&
            uplink->state == UPLINK_ASKING)
            follow(uplink, roll);
        json_object_put(message);
    }
    uplink->has_verdict = ending == ENDING_VERDICT;
    if (ending == ENDING_BUSY)
        start_over(uplink, now_ns);
    else if (ending)
        return true;
    else if (why.count)
        lose_leader(uplink, roll, why.reasons[0], now_ns);
    else if (line->channel.fd < 0)
        lose_leader(uplink, roll, channel_error_text(&line->channel), now_ns);
    else if (now_ns - line->heard_ns > patience_ns(roll))
        lose_leader(uplink, roll, "no answer", now_ns);
    return false;
}

bool uplink_listen(struct uplink *uplink, struct roll *roll, int64_t now_ns)
{
    if (uplink->state >= UPLINK_ASKING)
        return take_orders(uplink, roll, now_ns);
    /* Ranks that refuse at once must not cost a turn each, nor a long list hold up the members. */
    do {
        if (uplink->state == UPLINK_RESTING && now_ns >= uplink->rest_until_ns)
            dial(uplink, roll, now_ns);
        if (uplink->state == UPLINK_DIALLING)
            await_connection(uplink, roll, now_ns);
    } while (uplink->state == UPLINK_RESTING && now_ns >= uplink->rest_until_ns &&
             clock_now_ns() - now_ns < REST_NS);
    return false;
}

/* Progress goes last, since the leader takes it to mean that it has the rest. */
static void tell_news(struct uplink *uplink, struct roll *roll)
{
    const struct node *node = &roll->nodes[roll->rank];
    for (size_t lane = 0; lane < roll->lane_count; lane++) {
        struct json_object *message;
        for (size_t next = 0; (message = wire_pairs(roll, lane, &next));)
            line_send(&uplink->line, message);
    }
    while (uplink->reasons_told < node->reasons.count)
        line_send(&uplink->line, wire_reason(node->reasons.reasons[uplink->reasons_told++]));
    if (node->totalled && !uplink->totals_told)
        line_send(&uplink->line, wire_totals(&node->totals));
    uplink->totals_told = node->totalled;
    uplink->told = node->progress;
    line_send(&uplink->line, wire_progress(&node->progress));
}

void uplink_tell(struct uplink *uplink, struct roll *roll, int64_t now_ns)
{
    const struct headway *progress = &roll->nodes[roll->rank].progress;
    if (uplink->state == UPLINK_FOLLOWING &&
        (now_ns - uplink->line.told_ns >= HEARTBEAT_NS ||
         memcmp(progress, &uplink->told, sizeof(*progress)) != 0))
        tell_news(uplink, roll);
    line_flush(&uplink->line);
}
