/* What the gateway does with each message from a kernel. */
#include "rds/gateway/gateway.h"

/* After the gateway restarts, kernels replay at once, but endpoints need a moment to attach again.
 * For this long, a message to an unknown port waits. */
#define REATTACH_TIME SECOND

static void take_map(struct gw_connection *connection)
{
    const struct gw_reader *reader = &connection->reader;
    struct gw_flow *flow;

    connection->gateway->counters[URDS_RECV_CONTROL]++;
    if (reader->header.length != GW_MAP_SIZE)
        return;
    cds_list_for_each_entry(flow, &connection->flows, of_connection)
        if (gw_map_has(reader->payload, flow->port) && !gw_flow_is_congested(flow))
            gw_count(flow, URDS_CONG_SEND_BLOCKED);
    memcpy(connection->peer_map, reader->payload, GW_MAP_SIZE);
    cds_list_for_each_entry(flow, &connection->flows, of_connection)
        gw_flow_schedule(flow);
}

static void answer_ping(struct gw_connection *connection, uint16_t port)
{
    uint64_t *counters = connection->gateway->counters;

    if (port == GW_PING_PORT || gw_map_has(connection->peer_map, port))
        return;
    gw_post_own(connection, (struct gw_header){.destination_port = port});
    if (port != KERNEL_PROBE_PORT) {
        counters[URDS_RECV_PING]++;
        counters[URDS_SEND_PONG]++;
    }
}

/* Returns the client whose ping this answers, if there is one. */
static struct gw_client *match_pong(struct gw_connection *connection, uint16_t port)
{
    struct gw_client *client = NULL;
    struct gw_flow *flow;

    cds_list_for_each_entry(flow, &connection->flows, of_connection) {
        if (flow->port != GW_PING_PORT)
            break;
        if (flow->marker_port == port)
            flow->marker_answered = true;
        else if (flow->marker_answered && flow->client->local.port == port)
            client = flow->client;
    }
    return client;
}

/* Returns false if the message must wait. A message for an unused port is discarded, as a kernel
 * does. */
static bool dispatch(struct gw_connection *connection, const struct gw_header *header)
{
    struct urds_gateway *gateway = connection->gateway;
    uint16_t port = header->destination_port;
    struct gw_client *client;

    if (gw_header_is_heartbeat(header)) {
        if (header->flags & GW_FLAG_HEARTBEAT_PING)
            gw_post_own(connection, (struct gw_header){.flags = GW_FLAG_HEARTBEAT_PONG});
        return true;
    }
    if (port == GW_PING_PORT) {
        answer_ping(connection, header->source_port);
        return true;
    }
    if (header->source_port == GW_PING_PORT) {
        client = match_pong(connection, port);
        if (client && !gw_client_deliver(client, connection))
            return false;
        connection->pings_open -= connection->pings_open > 0;
        return true;
    }
    client = gw_client_find(gateway, &connection->route.local, port);
    if (client)
        return gw_client_deliver(client, connection);
    return gateway->is_private || gateway->now >= gateway->opened_at + REATTACH_TIME;
}

/* A message without the retransmitted flag is new whatever its sequence number. That is the only
 * sign that a kernel has restarted. */
static bool take_message(struct gw_connection *connection, const struct gw_header *header)
{
    if (header->sequence < connection->expected && (header->flags & WIRE_RETRANSMITTED)) {
        connection->gateway->counters[URDS_RECV_DROP_OLD_SEQ]++;
    } else if (dispatch(connection, header)) {
        connection->expected = header->sequence + 1;
        connection->info.received++;
        connection->info.received_bytes += header->length;
    } else {
        return false;
    }
    connection->ack = header->sequence;
    connection->ack_due |= (header->flags & WIRE_ACK_REQUIRED) != 0;
    return true;
}

bool gw_can_receive(struct gw_connection *connection)
{
    struct gw_reader *reader = &connection->reader;

    if (connection->link->failure.reason)
        return false;
    if (!gw_reader_is_whole(reader))
        return true;
    if (!connection->up)
        gw_link_established(connection);
    if (gw_header_is_map(&reader->header))
        take_map(connection);
    else if (!take_message(connection, &reader->header))
        return false;
    gw_reader_next(reader);
    return true;
}

static void take_reading(struct gw_connection *connection, enum gw_read_result reading)
{
    if (reading == GW_READ_WHOLE) {
        gw_can_receive(connection);
    } else if (reading == GW_READ_MALFORMED) {
        connection->gateway->counters[URDS_RECV_DROP_MALFORMED]++;
        gw_link_fail(connection->link, URDS_REASON_PROTOCOL, "%s", connection->reader.error);
    }
}

void gw_receive_frame(struct gw_connection *connection, const uint8_t *frame, size_t length)
{
    take_reading(connection, gw_read_frame(&connection->reader, frame, length));
    gw_acknowledged(connection, connection->reader.ack);
}

size_t gw_receive_stream(struct gw_connection *connection, const uint8_t *bytes, size_t length)
{
    take_reading(connection, gw_read_stream(&connection->reader, bytes, &length));
    return length;
}
