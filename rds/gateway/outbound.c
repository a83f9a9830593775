/* Choosing what to send next on a link, and handling acknowledgements and the end of the link. */
#include "rds/gateway/gateway.h"

#define FRAMES_PER_ACK 64U
#define TRANSFER_TRIES 3

static struct gw_message *first_of(const struct cds_list_head *list)
{
    return list_is_empty(list) ? NULL : cds_list_first_entry(list, struct gw_message, node);
}

bool gw_awaits_kernel(const struct gw_connection *connection)
{
    return connection->transferring || !list_is_empty(&connection->numbered) ||
           !list_is_empty(&connection->unacked);
}

static void number(struct gw_connection *connection, struct gw_message *message)
{
    message->header.sequence = connection->next_sequence++;
    cds_list_add_tail(&message->node, &connection->numbered);
    connection->pings_open += message->header.destination_port == GW_PING_PORT &&
                              !gw_header_is_heartbeat(&message->header);
    connection->info.sent++;
    connection->info.sent_bytes += message->header.length;
}

/* Flows take turns, a message at a time. Nothing overtakes a transfer. */
static struct gw_message *next_in_turn(const struct gw_connection *connection)
{
    if (connection->transferring || list_is_empty(&connection->turns))
        return NULL;
    return first_of(&cds_list_first_entry(&connection->turns, struct gw_flow, turn)->waiting);
}

static void start_message(struct gw_connection *connection)
{
    struct gw_message *message = next_in_turn(connection);
    struct gw_flow *flow = message->flow;

    if (!gw_awaits_kernel(connection))
        connection->progress_at = connection->gateway->now;
    cds_list_del_init(&message->node);
    flow->queued--;
    flow->started++;
    cds_list_del_init(&flow->turn);
    gw_flow_schedule(flow);
    if (message->transfer.kind)
        connection->transferring = message;
    else
        number(connection, message);
}

static void begin_map(struct gw_connection *connection)
{
    const struct urds_gateway *gateway = connection->gateway;
    const struct gw_client *client;

    memset(connection->own_map, 0, GW_MAP_SIZE);
    cds_list_for_each_entry(client, &gateway->congested, congested)
        if (!gateway->stopping &&
            IN6_ARE_ADDR_EQUAL(&client->local.ip, &connection->route.local.ip))
            gw_map_add(connection->own_map, client->local.port);
    connection->header = (struct gw_header){.length = GW_MAP_SIZE, .flags = GW_FLAG_MAP};
    connection->map_due = false;
}

/* The kernel has no timer for acknowledgements, so a message must ask for one unless another
 * message is sure to follow. Only a numbered message is sure to, since it can no longer be
 * cancelled or held back. */
static bool wants_ack(struct gw_connection *connection, const struct gw_message *message)
{
    const struct gw_message *next = next_in_turn(connection);

    if (message->node.next == &connection->numbered && next && !next->transfer.kind)
        start_message(connection);
    connection->unrequested += 1 + message->header.length / GW_FRAGMENT_SIZE;
    return connection->unrequested >= FRAMES_PER_ACK || message->node.next == &connection->numbered;
}

static bool begin_message(struct gw_connection *connection)
{
    if (!connection->up || connection->link->shutdown_deadline)
        return false;
    if (list_is_empty(&connection->numbered) && next_in_turn(connection))
        start_message(connection);

    const struct gw_message *message = first_of(&connection->numbered);

    if (!message)
        return false;
    connection->header = message->header;
    if (!connection->route.transport->is_stream && wants_ack(connection, message)) {
        connection->header.flags |= WIRE_ACK_REQUIRED;
        connection->unrequested = 0;
    }
    return true;
}

static bool begin_next(struct gw_connection *connection)
{
    if (connection->map_due) {
        begin_map(connection);
        return true;
    }
    if (begin_message(connection))
        return true;
    connection->header = (struct gw_header){0};
    return connection->ack_due && !connection->route.transport->is_stream;
}

bool gw_next_frame(struct gw_connection *connection, uint8_t header[HEADER_SIZE],
                   struct gw_fragment *fragment)
{
    if (!connection->link->open || (!connection->sending && !begin_next(connection)))
        return false;

    struct gw_message *message =
        connection->header.sequence ? first_of(&connection->numbered) : NULL;
    uint32_t left = connection->header.length - connection->offset;

    *fragment = (struct gw_fragment){
        .data = (message ? message->data : connection->own_map) + connection->offset,
        .length = min_u32(left, GW_FRAGMENT_SIZE),
        .offset = connection->offset,
        .last = left <= GW_FRAGMENT_SIZE,
    };
    connection->header.ack = connection->route.transport->is_stream ? 0 : connection->ack;
    gw_header_encode(&connection->header, header);
    connection->ack_due = false;
    connection->frame_at = connection->gateway->now;
    connection->stream_position += fragment->length + (fragment->offset ? 0 : HEADER_SIZE);
    connection->sending = !fragment->last;
    connection->offset = fragment->last ? 0 : connection->offset + fragment->length;
    if (message && fragment->last) {
        message->stream_end = connection->stream_position;
        cds_list_del(&message->node);
        cds_list_add_tail(&message->node, &connection->unacked);
    }
    connection->gateway->counters[URDS_SEND_CONTROL] += !message && fragment->last;
    return true;
}

/* The message is sent only after its transfer has finished. So the region's owner has not heard of
 * a transfer that a failure interrupts, and it is safe to repeat it. */
static void finish_transfer(struct gw_connection *connection)
{
    struct gw_message *message = connection->transferring;

    connection->transferring = NULL;
    message->transfer.kind = URDS_TRANSFER_NONE;
    gw_message_notify(message, URDS_STATUS_DONE);
    if (message->transfer.silent || !message->flow)
        gw_message_end(message, URDS_STATUS_DONE);
    else
        number(connection, message);
    gw_connection_schedule(connection);
}

static uint32_t left_to_post(const struct gw_transfer *transfer)
{
    return transfer->data ? transfer->length - transfer->posted : 0;
}

bool gw_next_transfer(struct gw_connection *connection, struct gw_fragment *fragment)
{
    if (!connection->transferring || !connection->link->open)
        return false;

    struct gw_transfer *transfer = &connection->transferring->transfer;

    if (!left_to_post(transfer)) {
        if (transfer->completed == transfer->posted)
            finish_transfer(connection);
        return false;
    }
    *fragment = (struct gw_fragment){.data = transfer->data + transfer->posted,
                                     .length = min_u32(left_to_post(transfer), GW_FRAGMENT_SIZE),
                                     .offset = transfer->posted};
    transfer->posted += fragment->length;
    return true;
}

void gw_transfer_advance(struct gw_connection *connection, const uint8_t *bytes, uint32_t length)
{
    struct gw_transfer *transfer = &connection->transferring->transfer;

    if (transfer->kind == URDS_TRANSFER_READ && transfer->data)
        memcpy(transfer->data + transfer->completed, bytes, length);
    transfer->completed += length;
    connection->progress_at = connection->gateway->now;
}

void gw_transfer_refused(struct gw_connection *connection)
{
    gw_message_end(connection->transferring, URDS_STATUS_REFUSED);
    connection->transferring = NULL;
}

void gw_acknowledged(struct gw_connection *connection, uint64_t sequence)
{
    struct gw_message *message, *next;

    cds_list_for_each_entry_safe(message, next, &connection->unacked, node) {
        if (message->header.sequence > sequence)
            return;
        connection->progress_at = connection->gateway->now;
        gw_message_end(message, URDS_STATUS_DONE);
    }
}

void gw_stream_acknowledged(struct gw_connection *connection, uint64_t position)
{
    const struct gw_message *message;
    uint64_t sequence = 0;

    if (position <= connection->stream_acked)
        return;
    connection->stream_acked = position;
    connection->progress_at = connection->gateway->now;
    cds_list_for_each_entry(message, &connection->unacked, node) {
        if (message->stream_end > position)
            break;
        sequence = message->header.sequence;
    }
    gw_acknowledged(connection, sequence);
}

static void rewind_transfer(struct gw_connection *connection, struct gw_message *message)
{
    struct gw_flow *flow = message->flow;

    if (!flow || ++message->transfer.failures == TRANSFER_TRIES) {
        gw_message_drop(message, &connection->cause);
        return;
    }
    message->transfer.posted = message->transfer.completed = 0;
    cds_list_add(&message->node, &flow->waiting);
    flow->started--;
    flow->queued++;
    gw_flow_schedule(flow);
}

void gw_rewind(struct gw_connection *connection)
{
    struct gw_message *message, *next;

    cds_list_splice(&connection->unacked, &connection->numbered);
    CDS_INIT_LIST_HEAD(&connection->unacked);
    cds_list_for_each_entry_safe(message, next, &connection->numbered, node) {
        if (!message->flow) {
            gw_message_end(message, URDS_STATUS_DROPPED);
        } else if (message->stream_end || !(message->header.flags & WIRE_RETRANSMITTED)) {
            message->header.flags |= WIRE_RETRANSMITTED;
            message->stream_end = 0;
            gw_count(message->flow, URDS_SEND_RETRANSMITTED);
        }
    }
    if (connection->transferring)
        rewind_transfer(connection, connection->transferring);
    connection->transferring = NULL;
    connection->sending = connection->ack_due = false;
    connection->offset = connection->unrequested = 0;
    connection->stream_position = connection->stream_acked = 0;
}
