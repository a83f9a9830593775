/* What goes on a line next, and what an acknowledgement or the end of the line does to it. */
#include "rds/gateway/gateway.h"

#define FRAMES_PER_ACK 64U
#define TRANSFER_TRIES 3

static struct gw_parcel *first_of(const struct cds_list_head *list)
{
    return gw_is_empty(list) ? NULL : cds_list_first_entry(list, struct gw_parcel, node);
}

bool gw_awaits_kernel(const struct gw_connection *connection)
{
    return connection->transferring || !gw_is_empty(&connection->numbered) ||
           !gw_is_empty(&connection->unacked);
}

static void number(struct gw_connection *connection, struct gw_parcel *parcel)
{
    parcel->header.sequence = connection->next_sequence++;
    cds_list_add_tail(&parcel->node, &connection->numbered);
    connection->pings_open += parcel->header.destination_port == GW_PING_PORT;
    connection->info.sent++;
    connection->info.sent_bytes += parcel->header.length;
}

/* Flows take turns, a message at a time. Nothing overtakes a transfer. */
static struct gw_parcel *next_in_turn(const struct gw_connection *connection)
{
    if (connection->transferring || gw_is_empty(&connection->turns))
        return NULL;
    return first_of(&cds_list_first_entry(&connection->turns, struct gw_flow, turn)->waiting);
}

static void start_parcel(struct gw_connection *connection)
{
    struct gw_parcel *parcel = next_in_turn(connection);
    struct gw_flow *flow = parcel->flow;

    if (!gw_awaits_kernel(connection))
        connection->progress_at = connection->gateway->now;
    cds_list_del_init(&parcel->node);
    flow->queued--;
    flow->started++;
    cds_list_del_init(&flow->turn);
    gw_flow_schedule(flow);
    if (parcel->transfer.kind)
        connection->transferring = parcel;
    else
        number(connection, parcel);
}

static void begin_map(struct gw_connection *connection)
{
    const struct urds_gateway *gateway = connection->gateway;
    const struct gw_tenant *tenant;

    memset(connection->own_map, 0, GW_MAP_SIZE);
    cds_list_for_each_entry(tenant, &gateway->congested, congested)
        if (!gateway->stopping &&
            IN6_ARE_ADDR_EQUAL(&tenant->local.ip, &connection->route.local.ip))
            gw_map_add(connection->own_map, tenant->local.port);
    connection->header = (struct gw_header){.length = GW_MAP_SIZE, .flags = GW_FLAG_MAP};
    connection->map_due = false;
}

/* The kernel has no timer for acknowledgements, so a message must ask for one unless another is
 * sure to follow. Only a numbered one is: it can no longer be cancelled or held back. */
static bool wants_ack(struct gw_connection *connection, const struct gw_parcel *parcel)
{
    const struct gw_parcel *next = next_in_turn(connection);

    if (parcel->node.next == &connection->numbered && next && !next->transfer.kind)
        start_parcel(connection);
    connection->unrequested += 1 + parcel->header.length / GW_FRAGMENT;
    return connection->unrequested >= FRAMES_PER_ACK || parcel->node.next == &connection->numbered;
}

static bool begin_message(struct gw_connection *connection)
{
    if (!connection->up || connection->line->leave_by)
        return false;
    if (gw_is_empty(&connection->numbered) && next_in_turn(connection))
        start_parcel(connection);

    const struct gw_parcel *parcel = first_of(&connection->numbered);

    if (!parcel)
        return false;
    connection->header = parcel->header;
    if (!connection->route.carrier->is_stream && wants_ack(connection, parcel)) {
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
    return connection->ack_due && !connection->route.carrier->is_stream;
}

bool gw_next_frame(struct gw_connection *connection, uint8_t header[HEADER_SIZE],
                   struct gw_piece *piece)
{
    if (!connection->line->open || (!connection->sending && !begin_next(connection)))
        return false;

    struct gw_parcel *parcel = connection->header.sequence ? first_of(&connection->numbered) : NULL;
    uint32_t left = connection->header.length - connection->offset;

    *piece = (struct gw_piece){
        .data = (parcel ? parcel->data : connection->own_map) + connection->offset,
        .length = min_u32(left, GW_FRAGMENT),
        .offset = connection->offset,
        .last = left <= GW_FRAGMENT,
    };
    connection->header.ack = connection->route.carrier->is_stream ? 0 : connection->ack;
    gw_header_encode(&connection->header, header);
    connection->ack_due = false;
    connection->frame_at = connection->gateway->now;
    connection->stream_position += piece->length + (piece->offset ? 0 : HEADER_SIZE);
    connection->sending = !piece->last;
    connection->offset = piece->last ? 0 : connection->offset + piece->length;
    if (parcel && piece->last) {
        parcel->stream_end = connection->stream_position;
        cds_list_del(&parcel->node);
        cds_list_add_tail(&parcel->node, &connection->unacked);
    }
    connection->gateway->counters[URDS_SEND_CONTROL] += !parcel && piece->last;
    return true;
}

/* The message follows only now. So the owner has not yet heard of a transfer that a failure cuts
 * short, and it is safe to repeat. */
static void finish_transfer(struct gw_connection *connection)
{
    struct gw_parcel *parcel = connection->transferring;

    connection->transferring = NULL;
    parcel->transfer.kind = URDS_TRANSFER_NONE;
    gw_parcel_notify(parcel, URDS_STATUS_DONE);
    if (parcel->transfer.silent || !parcel->flow)
        gw_parcel_end(parcel, URDS_STATUS_DONE);
    else
        number(connection, parcel);
    gw_touch(connection);
}

static uint32_t left_to_post(const struct gw_transfer *transfer)
{
    return transfer->data ? transfer->length - transfer->posted : 0;
}

bool gw_next_transfer(struct gw_connection *connection, struct gw_piece *piece)
{
    if (!connection->transferring || !connection->line->open)
        return false;

    struct gw_transfer *transfer = &connection->transferring->transfer;

    if (!left_to_post(transfer)) {
        if (transfer->completed == transfer->posted)
            finish_transfer(connection);
        return false;
    }
    *piece = (struct gw_piece){.data = transfer->data + transfer->posted,
                               .length = min_u32(left_to_post(transfer), GW_FRAGMENT),
                               .offset = transfer->posted};
    transfer->posted += piece->length;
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
    gw_parcel_end(connection->transferring, URDS_STATUS_REFUSED);
    connection->transferring = NULL;
}

void gw_acknowledged(struct gw_connection *connection, uint64_t sequence)
{
    struct gw_parcel *parcel, *next;

    cds_list_for_each_entry_safe(parcel, next, &connection->unacked, node) {
        if (parcel->header.sequence > sequence)
            return;
        connection->progress_at = connection->gateway->now;
        gw_parcel_end(parcel, URDS_STATUS_DONE);
    }
}

void gw_stream_acknowledged(struct gw_connection *connection, uint64_t position)
{
    const struct gw_parcel *parcel;
    uint64_t sequence = 0;

    if (position <= connection->stream_acked)
        return;
    connection->stream_acked = position;
    connection->progress_at = connection->gateway->now;
    cds_list_for_each_entry(parcel, &connection->unacked, node) {
        if (parcel->stream_end > position)
            break;
        sequence = parcel->header.sequence;
    }
    gw_acknowledged(connection, sequence);
}

static void rewind_transfer(struct gw_connection *connection, struct gw_parcel *parcel)
{
    struct gw_flow *flow = parcel->flow;

    if (!flow || ++parcel->transfer.failures == TRANSFER_TRIES) {
        gw_parcel_drop(parcel, &connection->cause);
        return;
    }
    parcel->transfer.posted = parcel->transfer.completed = 0;
    cds_list_add(&parcel->node, &flow->waiting);
    flow->started--;
    flow->queued++;
    gw_flow_schedule(flow);
}

void gw_rewind(struct gw_connection *connection)
{
    struct gw_parcel *parcel, *next;

    cds_list_splice(&connection->unacked, &connection->numbered);
    CDS_INIT_LIST_HEAD(&connection->unacked);
    cds_list_for_each_entry_safe(parcel, next, &connection->numbered, node) {
        if (!parcel->flow) {
            gw_parcel_end(parcel, URDS_STATUS_DROPPED);
        } else if (parcel->stream_end || !(parcel->header.flags & WIRE_RETRANSMITTED)) {
            parcel->header.flags |= WIRE_RETRANSMITTED;
            parcel->stream_end = 0;
            gw_count(parcel->flow, URDS_SEND_RETRANSMITTED);
        }
    }
    if (connection->transferring)
        rewind_transfer(connection, connection->transferring);
    connection->transferring = NULL;
    connection->sending = connection->ack_due = false;
    connection->offset = connection->unrequested = 0;
    connection->stream_position = connection->stream_acked = 0;
}
