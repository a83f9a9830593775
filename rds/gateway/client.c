/* Adding and removing clients, and reading their outgoing rings. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "rds/base/addr.h"
#include "rds/base/error.h"
#include "rds/gateway/gateway.h"
#include "rds/socket/deferred_close.h"

#define RECEIVE_BUFFER_MAX (64U << 20)

static bool leads_to(const struct gw_flow *flow, const struct urds_addr *peer)
{
    return flow->port == peer->port &&
           IN6_ARE_ADDR_EQUAL(&flow->connection->route.remote.ip, &peer->ip);
}

static struct gw_flow *open_flow(struct gw_client *client, const struct relay_envelope *envelope)
{
    const struct gw_route route = gw_client_route(client, &envelope->peer);
    struct gw_connection *connection = gw_connection_get(client->gateway, &route);

    if (!connection)
        return NULL;
    connection->route = route; /* only a client knows the scope of a link-local address */
    return gw_flow_open(client, connection, envelope->peer.port,
                        &client->relay.control->completions[envelope->flow]);
}

static int take_message(struct gw_client *client, const struct relay_envelope *envelope,
                        const uint8_t *payload)
{
    struct gw_flow **flow = &client->flow_table[envelope->flow];

    if (!relay_can_reach(&client->local, &envelope->peer) ||
        (envelope->transfer && gw_client_route(client, &envelope->peer).transport->is_stream))
        return -EPROTO;
    if (*flow && !leads_to(*flow, &envelope->peer)) {
        gw_flow_close(*flow);
        *flow = NULL;
    }
    if (!*flow)
        *flow = open_flow(client, envelope);
    return *flow && gw_flow_post(*flow, envelope, payload) ? 0 : -ENOMEM;
}

int gw_client_read_outgoing(struct gw_client *client, unsigned most)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_OUTGOING];
    struct relay_envelope envelope;
    const uint8_t *payload;

    for (; most; most--) {
        client->throttled = client->held >= GW_CLIENT_HELD_MAX;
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

static void socket_ready(struct watch *watch, uint32_t events)
{
    struct gw_client *client = container_of(watch, struct gw_client, watch);

    (void)events;
    client->called = true;
    gw_client_schedule(client);
}

static void free_client(struct gw_client *client)
{
    loop_remove(&client->gateway->loop, &client->watch);
    gw_regions_close(client);
    relay_unmap(&client->relay);
    free(client);
}

static int set_up_client(struct gw_client *client, int socket, int memory)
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
    *result = set_up_client(client, socket, memory);
    if (*result) {
        free_client(client);
        return NULL;
    }
    cds_list_add(&client->all, &gateway->clients);
    gw_client_schedule(client);
    return client;
}

/* The socket is closed last: that tells the endpoint that nobody touches its memory any more. */
void gw_client_remove(struct gw_client *client)
{
    struct gw_flow *flow, *next;
    int socket = client->watch.fd;

    cds_list_for_each_entry_safe(flow, next, &client->flows, of_client)
        gw_flow_close(flow);
    gw_client_set_congested(client, false);
    tdelete(client, &client->gateway->client_tree, addr_compare);
    cds_list_del(&client->all);
    cds_list_del(&client->busy);
    cds_list_del(&client->to_wake);
    free_client(client);
    deferred_close_socket(socket);
}
