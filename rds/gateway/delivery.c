/* Finding a client, and writing to its rings. */
#include <search.h>

#include "rds/base/addr.h"
#include "rds/gateway/gateway.h"

struct gw_client *gw_client_find(struct urds_gateway *gateway, const struct urds_addr *local,
                                 uint16_t port)
{
    const struct urds_addr key = {.ip = local->ip, .port = port};
    struct gw_client **found = tfind(&key, &gateway->client_tree, addr_compare);

    return found ? *found : NULL;
}

uint16_t gw_free_port(struct urds_gateway *gateway, const struct urds_addr *local)
{
    uint32_t start = gw_random(gateway);

    for (uint32_t i = 0; i < EPHEMERAL_COUNT; i++) {
        uint16_t port = (uint16_t)(EPHEMERAL_FIRST + (start + i) % EPHEMERAL_COUNT);

        if (!gw_client_find(gateway, local, port))
            return port;
    }
    return 0;
}

struct gw_route gw_client_route(const struct gw_client *client, const struct urds_addr *peer)
{
    uint32_t scope = client->local.scope_id;

    return (struct gw_route){
        .local = {.ip = client->local.ip, .scope_id = scope},
        .remote = {.ip = peer->ip, .scope_id = IN6_IS_ADDR_LINKLOCAL(&peer->ip) ? scope : 0},
        .transport =
            IN6_ARE_ADDR_EQUAL(&peer->ip, &client->local.ip) ? &gw_loopback : client->transport,
        .tos = client->path.tos,
    };
}

void gw_client_wake(struct gw_client *client)
{
    _Atomic uint32_t *awaited = &client->relay.control->wake_mask;

    if ((atomic_load(awaited) & client->pending_wakes) && atomic_exchange(awaited, 0))
        relay_send_doorbell(client->watch.fd);
    if (client->throttled && client->held < GW_CLIENT_HELD_MAX)
        gw_client_schedule(client);
    client->pending_wakes = 0;
    cds_list_del_init(&client->to_wake);
}

void gw_client_set_congested(struct gw_client *client, bool congested)
{
    struct gw_connection *connection;

    if (congested != list_is_empty(&client->congested))
        return;
    if (congested)
        cds_list_add(&client->congested, &client->gateway->congested);
    else
        cds_list_del_init(&client->congested);
    cds_list_for_each_entry(connection, &client->gateway->connections, all) {
        if (connection->link &&
            IN6_ARE_ADDR_EQUAL(&connection->route.local.ip, &client->local.ip)) {
            connection->map_due = true;
            gw_connection_schedule(connection);
        }
    }
}

/* As in the kernel, a port is congested from when its limit is passed until half is left. */
void gw_client_update_congestion(struct gw_client *client)
{
    const struct relay_ring *ring = &client->relay.rings[RELAY_INCOMING];
    uint64_t half = client->receive_buffer / 2;

    if (list_is_empty(&client->congested) && relay_ring_unread(ring) <= client->receive_buffer)
        return;
    atomic_store(&client->relay.control->low_water, ring->position - half);
    gw_client_set_congested(client, relay_ring_unread(ring) > half);
}

bool gw_client_write(struct gw_client *client, enum relay_ring_id ring, const void *record,
                     size_t size)
{
    void *place = relay_ring_reserve(&client->relay.rings[ring], size);

    if (place) {
        memcpy(place, record, size);
        relay_ring_commit(&client->relay.rings[ring], size);
    }
    return place;
}

bool gw_client_deliver(struct gw_client *client, const struct gw_connection *connection)
{
    const struct gw_header *header = &connection->reader.header;
    struct relay_ring *ring = &client->relay.rings[RELAY_INCOMING];
    struct relay_envelope envelope = {
        .peer = gw_client_route(client, &connection->route.remote).remote,
        .cookie = header->cookie,
        .length = header->length,
        .key = header->used_key,
    };
    uint8_t *place = relay_ring_reserve(ring, relay_record_size(header->length));

    if (!place)
        return false;
    if (header->used_key)
        gw_region_release(client, header->used_key, true);
    envelope.peer.port = header->source_port;
    memcpy(place, &envelope, sizeof(envelope));
    if (header->length)
        memcpy(place + sizeof(envelope), connection->reader.payload, header->length);
    atomic_fetch_add(&client->relay.control->counters[URDS_RECV_QUEUED], 1);
    atomic_fetch_add(&client->relay.control->counters[URDS_RECV_BYTES], header->length);
    relay_ring_commit(ring, relay_record_size(header->length));
    client->gateway->counters[URDS_RECV_QUEUED]++;
    client->gateway->counters[URDS_RECV_BYTES] += header->length;
    gw_client_wake_later(client, RELAY_WAKE_MESSAGE);
    gw_client_update_congestion(client);
    return true;
}
