/* The gateway's side of an endpoint's rings. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "rds/base/addr.h"
#include "rds/base/error.h"
#include "rds/gateway/gateway.h"
#include "rds/socket/deferred_close.h"

#define MESSAGES_PER_TURN 256U
#define HELD_MAX (256U << 20) /* past this, messages stay in the tenant's own ring */
#define RECEIVE_BUFFER_MAX (64U << 20)

struct gw_client *gw_client_find(struct urds_gateway *gateway, const struct urds_addr *local,
                                 uint16_t port)
{
    const struct urds_addr key = {.ip = local->ip, .port = port};
    struct gw_client **found = tfind(&key, &gateway->client_tree, addr_compare);

    return found ? *found : NULL;
}

struct gw_route gw_client_route(const struct gw_client *client, const struct urds_addr *peer)
{
    uint32_t scope = client->local.scope_id;

    return (struct gw_route){
        .local = {.ip = client->local.ip, .scope_id = scope},
        .remote = {.ip = peer->ip, .scope_id = IN6_IS_ADDR_LINKLOCAL(&peer->ip) ? scope : 0},
        .transport = client->transport,
        .tos = client->path.tos,
    };
}

static void wake(struct gw_client *client)
{
    list_add_once(&client->busy, &client->gateway->busy);
    client->gateway->deadline = 0;
}

void gw_client_wake_later(struct gw_client *client, enum relay_wake pending_wakes)
{
    client->pending_wakes |= pending_wakes;
    list_add_once(&client->to_wake, &client->gateway->to_wake);
}

void gw_client_wake(struct gw_client *client)
{
    _Atomic uint32_t *awaited = &client->relay.control->wake_mask;

    if ((atomic_load(awaited) & client->pending_wakes) && atomic_exchange(awaited, 0))
        relay_send_doorbell(client->watch.fd);
    if (client->throttled && client->held < HELD_MAX)
        wake(client);
    client->pending_wakes = 0;
    cds_list_del_init(&client->to_wake);
}

static void set_congested(struct gw_client *client, bool congested)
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
static void review_congestion(struct gw_client *client)
{
    const struct relay_ring *ring = &client->relay.rings[RELAY_INCOMING];
    uint64_t half = client->receive_buffer / 2;

    if (list_is_empty(&client->congested) && relay_ring_unread(ring) <= client->receive_buffer)
        return;
    atomic_store(&client->relay.control->low_water, ring->position - half);
    set_congested(client, relay_ring_unread(ring) > half);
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
    review_congestion(client);
    return true;
}

static bool leads_to(const struct gw_flow *flow, const struct urds_addr *peer)
{
    return flow->port == peer->port &&
           IN6_ARE_ADDR_EQUAL(&flow->connection->route.remote.ip, &peer->ip);
}

static int take_message(struct gw_client *client, const struct relay_envelope *envelope,
                        const uint8_t *payload)
{
    struct gw_flow **flow = &client->flow_table[envelope->flow];

    if (!relay_can_reach(&client->local, &envelope->peer) ||
        (envelope->transfer && client->transport->is_stream))
        return -EPROTO;
    if (*flow && !leads_to(*flow, &envelope->peer)) {
        gw_flow_close(*flow);
        *flow = NULL;
    }
    if (!*flow)
        *flow = gw_flow_open(client, &envelope->peer,
                             &client->relay.control->completions[envelope->flow]);
    return *flow && gw_flow_post(*flow, envelope, payload) ? 0 : -ENOMEM;
}

int gw_client_read_outgoing(struct gw_client *client, unsigned most)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_OUTGOING];
    struct relay_envelope envelope;
    const uint8_t *payload;

    for (; most; most--) {
        client->throttled = client->held >= HELD_MAX;
        if (client->throttled || client->gateway->stopping)
            return 0;

        int result = relay_peek(ring, &envelope, &payload);

        if (result == -EAGAIN)
            return 0;
        if (result || (result = take_message(client, &envelope, payload)))
            return result;
        relay_ring_consume(ring, relay_record_size(envelope.length));
        gw_client_wake_later(client, RELAY_WAKE_PROGRESS);
    }
    return 1;
}

void gw_client_run(struct gw_client *client)
{
    int result = client->called ? gw_answer_calls(client) : 0;

    client->called = false;
    cds_list_del_init(&client->busy);
    if (!result)
        result = gw_client_read_outgoing(client, MESSAGES_PER_TURN);
    if (!result) {
        atomic_store(&client->relay.control->gateway_asleep, 1);
        result = gw_client_read_outgoing(client, 1);
    }
    if (result < 0) {
        gw_client_remove(client);
        return;
    }
    if (result)
        wake(client);
    review_congestion(client);
}

static void socket_ready(struct watch *watch, uint32_t events)
{
    struct gw_client *client = container_of(watch, struct gw_client, watch);

    (void)events;
    client->called = true;
    wake(client);
}

static void free_client(struct gw_client *client)
{
    loop_remove(&client->gateway->loop, &client->watch);
    gw_regions_close(client);
    relay_unmap(&client->relay);
    free(client);
}

static int furnish(struct gw_client *client, int socket, int memory)
{
    int result = relay_map(&client->relay, memory, true);

    if (result)
        return explain(result, "the gateway cannot map the endpoint's memory: %s",
                       strerror(-result));
    if (client->transport == &gw_rc && (result = gw_regions_open(client)))
        return result;
    result = loop_add(&client->gateway->loop, &client->watch, WATCH_DATA, socket, EPOLLIN);
    if (!result && !tsearch(client, &client->gateway->client_tree, addr_compare))
        return explain(-ENOMEM, "the gateway has no memory for an endpoint");
    return result;
}

struct gw_client *gw_client_add(struct urds_gateway *gateway, const struct relay_call *call,
                                const struct gw_transport *transport, int socket, int memory,
                                int *result)
{
    struct gw_client *client = calloc(1, sizeof(*client));

    if (!client) {
        *result = explain(-ENOMEM, "the gateway has no memory for an endpoint");
        return NULL;
    }
    client->local = call->addr;
    client->gateway = gateway;
    client->transport = transport;
    client->watch.ready = socket_ready;
    client->path.transport = transport->id;
    client->path.tos = transport->is_stream ? 0 : (uint8_t)call->tos;
    client->give_up = call->give_up_ms * MILLISECOND;
    client->receive_buffer = min_u32(call->receive_buffer, RECEIVE_BUFFER_MAX);
    CDS_INIT_LIST_HEAD(&client->busy);
    CDS_INIT_LIST_HEAD(&client->to_wake);
    CDS_INIT_LIST_HEAD(&client->congested);
    CDS_INIT_LIST_HEAD(&client->flows);
    CDS_INIT_LIST_HEAD(&client->regions);
    *result = furnish(client, socket, memory);
    if (*result) {
        free_client(client);
        return NULL;
    }
    cds_list_add(&client->all, &gateway->clients);
    wake(client);
    return client;
}

/* The socket is closed last: that tells the endpoint that nobody touches its memory any more. */
void gw_client_remove(struct gw_client *client)
{
    struct gw_flow *flow, *next;
    int socket = client->watch.fd;

    cds_list_for_each_entry_safe(flow, next, &client->flows, of_client)
        gw_flow_close(flow);
    set_congested(client, false);
    tdelete(client, &client->gateway->client_tree, addr_compare);
    cds_list_del(&client->all);
    cds_list_del(&client->busy);
    cds_list_del(&client->to_wake);
    free_client(client);
    deferred_close_socket(socket);
}
