#include "tests/support/gateway_rig.h"

#include <stdlib.h>
#include <unistd.h>

#include "rds/base/shared_memory.h"

static int listen_nowhere(struct urds_gateway *gateway)
{
    (void)gateway;
    return 0;
}

static void dial_in_vain(struct gw_connection *connection)
{
    gw_link_attach(connection, calloc(1, sizeof(struct gw_link)));
    gw_link_fail(connection->link, URDS_REASON_NO_LISTENER, "the test has not connected");
}

static uint64_t progress(struct gw_link *link)
{
    gw_can_receive(link->connection);
    return NEVER;
}

static void describe(const struct gw_link *link, struct urds_path *path)
{
    (void)link;
    (void)path;
}

static void close_line(struct gw_link *link)
{
    free(link);
}

void gateway_rig_open(struct gateway_rig *rig, bool is_stream)
{
    *rig = (struct gateway_rig){
        .gateway.is_private = true,
        .transport = {is_stream ? URDS_TRANSPORT_TCP : URDS_TRANSPORT_VERBS, is_stream,
                      listen_nowhere, NULL, dial_in_vain, progress, describe, close_line},
        .route = {.local.ip.s6_addr = {[10] = 0xff, 0xff, 192, 0, 2, 1},
                  .remote.ip.s6_addr = {[10] = 0xff, 0xff, 192, 0, 2, 2},
                  .transport = &rig->transport},
    };
    if (gw_init(&rig->gateway))
        abort();
    rig->connection = gw_connection_get(&rig->gateway, &rig->route);
}

void gateway_rig_close(struct gateway_rig *rig)
{
    gw_destroy(&rig->gateway);
}

void gateway_rig_run(struct gateway_rig *rig, uint64_t elapsed)
{
    rig->gateway.now += elapsed;
    loop_sleep(&rig->gateway.loop, 0);
    gw_run_once(&rig->gateway);
}

void gateway_rig_connect(struct gateway_rig *rig, uint16_t congested_port)
{
    gw_link_attach(rig->connection, calloc(1, sizeof(struct gw_link)));
    gw_link_opened(rig->connection->link);
    gateway_rig_send_map(rig, congested_port);
}

void gateway_rig_send_map(struct gateway_rig *rig, uint16_t congested_port)
{
    uint8_t map[GW_MAP_SIZE] = {0};

    if (congested_port)
        gw_map_add(map, congested_port);
    gateway_rig_send(rig, (struct gw_header){.flags = GW_FLAG_MAP, .length = GW_MAP_SIZE}, map);
}

void gateway_rig_send(struct gateway_rig *rig, struct gw_header header, const uint8_t *payload)
{
    uint8_t frame[GW_FRAME_MAX] = {0};
    uint32_t offset = 0;

    gw_header_encode(&header, frame);
    do {
        uint32_t length = min_u32(header.length - offset, GW_FRAGMENT_SIZE);
        size_t skipped = offset ? HEADER_SIZE : 0;

        if (payload)
            memcpy(frame + HEADER_SIZE, payload + offset, length);
        if (rig->transport.is_stream)
            gw_receive_stream(rig->connection, frame + skipped, HEADER_SIZE + length - skipped);
        else
            gw_receive_frame(rig->connection, frame, HEADER_SIZE + length);
        offset += length;
    } while (offset < header.length);
}

bool gateway_rig_take(struct gateway_rig *rig, struct gw_header *header)
{
    uint8_t bytes[HEADER_SIZE];
    struct gw_fragment fragment = {0};

    while (!fragment.last)
        if (!rig->connection->link || !gw_next_frame(rig->connection, bytes, &fragment))
            return false;
    return gw_header_decode(header, bytes);
}

void rig_client_attach(struct rig_client *client, struct gateway_rig *rig, uint16_t port,
                       uint32_t receive_buffer)
{
    struct relay_call call = {
        .addr = rig->route.local, .receive_buffer = receive_buffer, .give_up_ms = 60000};
    int sockets[2], result, memory = shared_memory_create("client", relay_memory_size());

    call.addr.port = port;
    *client = (struct rig_client){0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, sockets) ||
        relay_map(&client->relay, memory, false) ||
        !gw_client_add(&rig->gateway, &call, &rig->transport, sockets[0], memory, &result))
        abort();
    client->socket = sockets[1];
    close(memory);
}

void rig_client_detach(struct rig_client *client, struct gateway_rig *rig)
{
    close(client->socket);
    gateway_rig_run(rig, 0);
    relay_unmap(&client->relay);
}

void rig_client_send(struct rig_client *client, struct gateway_rig *rig, uint16_t port,
                     struct relay_envelope envelope)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_OUTGOING];

    envelope.peer = rig->route.remote;
    envelope.peer.port = port;
    envelope.flow = port % RELAY_FLOWS;
    envelope.id = ++client->last_id;
    memcpy(relay_ring_reserve(ring, relay_record_size(envelope.length)), &envelope,
           sizeof(envelope));
    relay_ring_commit(ring, relay_record_size(envelope.length));
    relay_send_doorbell(client->socket);
    gateway_rig_run(rig, 0);
}

int rig_client_receive(struct rig_client *client, struct gateway_rig *rig)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_INCOMING];
    struct relay_envelope envelope;
    const uint8_t *payload;
    int result = relay_peek(ring, &envelope, &payload);

    if (result)
        return result;
    relay_ring_consume(ring, relay_record_size(envelope.length));
    relay_send_doorbell(client->socket);
    gateway_rig_run(rig, 0);
    return (int)envelope.length;
}
