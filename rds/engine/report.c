#include "rds/engine/report.h"

#include <string.h>

#include "rds/engine/receive_queue.h"
#include "rds/engine/send_queue.h"
#include "rds/state/publisher.h"

static void add_traffic(uint64_t values[URDS_COUNTERS], const struct peer *peer)
{
    values[URDS_SEND_QUEUED] += peer->sent;
    values[URDS_SEND_BYTES] += peer->sent_bytes;
    values[URDS_RECV_QUEUED] += peer->received;
    values[URDS_RECV_BYTES] += peer->received_bytes;
}

void report_counters(const struct engine *engine, uint64_t values[URDS_COUNTERS])
{
    const struct peer *peer;

    memcpy(values, engine->counters, sizeof(engine->counters));
    cds_list_for_each_entry(peer, &engine->peers, all)
        add_traffic(values, peer);
    if (engine->config.local.port == URDS_PING_PORT) {
        values[URDS_RECV_PING] = values[URDS_RECV_QUEUED];
        values[URDS_SEND_PONG] = values[URDS_SEND_QUEUED];
    }
}

static enum urds_link_state link_state(const struct peer *peer)
{
    if (peer_is_linked(peer) || peer->is_self)
        return peer->peer_not_reading && !peer->send_credits ? URDS_LINK_CONGESTED : URDS_LINK_UP;
    return peer->state == PEER_DOWN ? URDS_LINK_DOWN : URDS_LINK_CONNECTING;
}

static uint64_t wall_time(const struct engine *engine, uint64_t time)
{
    return time ? time + engine->wall_offset : 0;
}

void report_count_packets(struct peer *peer)
{
    if (peer_is_linked(peer) && peer->transport->ops->count_packets)
        peer->transport->ops->count_packets(peer->link, &peer->packets);
    peer->packets_counted_at = peer->engine->now;
}

static void fill_link_info(const struct peer *peer, struct urds_link_info *info)
{
    struct send_queue_summary summary = send_queue_summary(peer, peer->last_queued);
    bool linked = peer_is_linked(peer);

    *info = (struct urds_link_info){
        .size = sizeof(*info),
        .state = (uint16_t)link_state(peer),
        .reason = (uint16_t)(linked || !peer->reported_reason ? peer->outage_reason
                                                              : peer->reported_reason),
        .local = peer->local,
        .peer = peer->addr,
        .path = peer->path,
        .sent = peer->sent,
        .sent_bytes = peer->sent_bytes,
        .received = peer->received,
        .received_bytes = peer->received_bytes,
        .queued = summary.unstarted,
        .unacknowledged = summary.started,
        .attempts = peer->attempts,
        .resets = peer->resets,
        .attempt_ns = wall_time(peer->engine, peer->attempt_at),
        .connected_ns = wall_time(peer->engine, peer->connected_at),
        .reset_ns = wall_time(peer->engine, peer->reset_at),
        .send_credits = peer->send_credits,
        .receive_credits = peer->receive_credits > 0 ? (uint32_t)peer->receive_credits : 0,
        .packets_sent = peer->packets.sent,
        .packets_resent = peer->packets.resent,
        .packets_duplicated = peer->packets.duplicated,
    };
}

void report_link(struct peer *peer, struct urds_link_info *info)
{
    report_count_packets(peer);
    fill_link_info(peer, info);
}

void report_peer_gone(struct peer *peer)
{
    struct urds_link_info info;

    add_traffic(peer->engine->counters, peer);
    fill_link_info(peer, &info);
    info.state = URDS_LINK_CLOSED;
    publisher_link_remove(peer->engine->publisher, &peer->published_slot, &info);
}

void publish_peer(struct peer *peer)
{
    struct urds_link_info info;

    if (!peer->engine->publisher)
        return;
    fill_link_info(peer, &info);
    publisher_link(peer->engine->publisher, &peer->published_slot, &info);
}

/* The messages that rds-info lists. Each of the three kinds of queue gets an equal part of the
 * list. */
struct message_list {
    struct urds_queued_message messages[PUBLISHED_MESSAGES_MAX];
    unsigned count, in_queue[URDS_QUEUE_RETRANSMIT + 1];
};

static bool has_room(const struct message_list *message_list, enum urds_queue queue)
{
    return message_list->in_queue[queue] <
           PUBLISHED_MESSAGES_MAX / COUNT_OF(message_list->in_queue);
}

static void add_message(struct message_list *message_list, struct urds_queued_message message)
{
    message_list->in_queue[message.queue]++;
    message_list->messages[message_list->count++] = message;
}

static void list_receive_queue(struct message_list *message_list, const struct engine *engine)
{
    struct chain_cursor cursor = engine->receive_queue.oldest;

    while (cursor.at && has_room(message_list, URDS_QUEUE_RECEIVE)) {
        const struct received_message *record = (const struct received_message *)cursor.at;

        add_message(message_list, (struct urds_queued_message){.local = engine->config.local,
                                                               .peer = record->from,
                                                               .sequence = record->sequence,
                                                               .length = record->length,
                                                               .queue = URDS_QUEUE_RECEIVE,
                                                               .tos = record->tos});
        cursor_advance(&cursor, &engine->receive_queue.chain, received_message_span(record));
    }
}

static void list_send_queue(struct message_list *message_list, const struct peer *peer,
                            enum urds_queue queue, uint64_t after, uint64_t last)
{
    if (after >= last || !has_room(message_list, queue))
        return;
    for (struct chain_cursor cursor = send_queue_after(peer, after);
         cursor.at && record_sequence(cursor.at) <= last && has_room(message_list, queue);
         send_queue_next(peer, &cursor))
        add_message(message_list,
                    (struct urds_queued_message){.local = peer->local,
                                                 .peer = peer->addr,
                                                 .sequence = record_sequence(cursor.at),
                                                 .length = record_length(cursor.at),
                                                 .queue = (uint8_t)queue,
                                                 .tos = peer->tos});
}

void publish_endpoint(struct engine *engine)
{
    uint64_t values[URDS_COUNTERS];
    struct message_list message_list;
    const struct peer *peer;

    if (!engine->publisher)
        return;
    report_counters(engine, values);
    publisher_counters(engine->publisher, values, receive_queue_is_full(engine));
    message_list.count = 0;
    memset(message_list.in_queue, 0, sizeof(message_list.in_queue));
    list_receive_queue(&message_list, engine);
    cds_list_for_each_entry(peer, &engine->peers, all) {
        list_send_queue(&message_list, peer, URDS_QUEUE_RETRANSMIT, peer->acked, peer->started);
        list_send_queue(&message_list, peer, URDS_QUEUE_SEND, peer->started, peer->last_queued);
    }
    if (message_list.count || engine->messages_published)
        publisher_messages(engine->publisher, message_list.messages, message_list.count);
    engine->messages_published = message_list.count != 0;
}
