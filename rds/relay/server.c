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

struct gw_tenant *gw_tenant_find(struct urds_gateway *gateway, const struct urds_addr *local,
                                 uint16_t port)
{
    const struct urds_addr key = {.ip = local->ip, .port = port};
    struct gw_tenant **found = tfind(&key, &gateway->tenant_tree, addr_compare);

    return found ? *found : NULL;
}

struct gw_route gw_tenant_route(const struct gw_tenant *tenant, const struct urds_addr *peer)
{
    uint32_t scope = tenant->local.scope_id;

    return (struct gw_route){
        .local = {.ip = tenant->local.ip, .scope_id = scope},
        .remote = {.ip = peer->ip, .scope_id = IN6_IS_ADDR_LINKLOCAL(&peer->ip) ? scope : 0},
        .carrier = tenant->carrier,
        .tos = tenant->path.tos,
    };
}

static void wake(struct gw_tenant *tenant)
{
    enlist(&tenant->busy, &tenant->gateway->busy);
    tenant->gateway->deadline = 0;
}

void gw_tenant_note(struct gw_tenant *tenant, enum relay_news news)
{
    tenant->news |= news;
    enlist(&tenant->with_news, &tenant->gateway->with_news);
}

void gw_tenant_ring(struct gw_tenant *tenant)
{
    _Atomic uint32_t *awaited = &tenant->relay.board->awaited;

    if ((atomic_load(awaited) & tenant->news) && atomic_exchange(awaited, 0))
        relay_ring_bell(tenant->watch.fd);
    if (tenant->throttled && tenant->held < HELD_MAX)
        wake(tenant);
    tenant->news = 0;
    cds_list_del_init(&tenant->with_news);
}

static void set_congested(struct gw_tenant *tenant, bool congested)
{
    struct gw_connection *connection;

    if (congested != gw_is_empty(&tenant->congested))
        return;
    if (congested)
        cds_list_add(&tenant->congested, &tenant->gateway->congested);
    else
        cds_list_del_init(&tenant->congested);
    cds_list_for_each_entry(connection, &tenant->gateway->connections, all) {
        if (connection->line &&
            IN6_ARE_ADDR_EQUAL(&connection->route.local.ip, &tenant->local.ip)) {
            connection->map_due = true;
            gw_touch(connection);
        }
    }
}

/* As in the kernel, a port is congested from when its limit is passed until half is left. */
static void review_congestion(struct gw_tenant *tenant)
{
    const struct gw_ring *ring = &tenant->relay.rings[RELAY_INCOMING];
    uint64_t half = tenant->receive_buffer / 2;

    if (gw_is_empty(&tenant->congested) && gw_ring_unread(ring) <= tenant->receive_buffer)
        return;
    atomic_store(&tenant->relay.board->relief, ring->position - half);
    set_congested(tenant, gw_ring_unread(ring) > half);
}

bool gw_tenant_write(struct gw_tenant *tenant, enum relay_ring ring, const void *record,
                     size_t size)
{
    void *place = gw_ring_reserve(&tenant->relay.rings[ring], size);

    if (place) {
        memcpy(place, record, size);
        gw_ring_commit(&tenant->relay.rings[ring], size);
    }
    return place;
}

bool gw_tenant_deliver(struct gw_tenant *tenant, const struct gw_connection *connection)
{
    const struct gw_header *header = &connection->reader.header;
    struct gw_ring *ring = &tenant->relay.rings[RELAY_INCOMING];
    struct relay_envelope envelope = {
        .peer = gw_tenant_route(tenant, &connection->route.remote).remote,
        .cookie = header->cookie,
        .length = header->length,
        .key = header->used_key,
    };
    uint8_t *place = gw_ring_reserve(ring, relay_record_size(header->length));

    if (!place)
        return false;
    if (header->used_key)
        gw_region_release(tenant, header->used_key, true);
    envelope.peer.port = header->source_port;
    memcpy(place, &envelope, sizeof(envelope));
    if (header->length)
        memcpy(place + sizeof(envelope), connection->reader.payload, header->length);
    atomic_fetch_add(&tenant->relay.board->counters[URDS_RECV_QUEUED], 1);
    atomic_fetch_add(&tenant->relay.board->counters[URDS_RECV_BYTES], header->length);
    gw_ring_commit(ring, relay_record_size(header->length));
    tenant->gateway->counters[URDS_RECV_QUEUED]++;
    tenant->gateway->counters[URDS_RECV_BYTES] += header->length;
    gw_tenant_note(tenant, RELAY_NEWS_MESSAGE);
    review_congestion(tenant);
    return true;
}

static bool leads_to(const struct gw_flow *flow, const struct urds_addr *peer)
{
    return flow->port == peer->port &&
           IN6_ARE_ADDR_EQUAL(&flow->connection->route.remote.ip, &peer->ip);
}

static int take_message(struct gw_tenant *tenant, const struct relay_envelope *envelope,
                        const uint8_t *payload)
{
    struct gw_flow **flow = &tenant->flow_table[envelope->flow];

    if (!relay_can_reach(&tenant->local, &envelope->peer) ||
        (envelope->transfer && tenant->carrier->is_stream))
        return -EPROTO;
    if (*flow && !leads_to(*flow, &envelope->peer)) {
        gw_flow_close(*flow);
        *flow = NULL;
    }
    if (!*flow)
        *flow =
            gw_flow_open(tenant, &envelope->peer, &tenant->relay.board->tallies[envelope->flow]);
    return *flow && gw_flow_post(*flow, envelope, payload) ? 0 : -ENOMEM;
}

int gw_tenant_collect(struct gw_tenant *tenant, unsigned most)
{
    struct gw_ring *ring = &tenant->relay.rings[RELAY_OUTGOING];
    struct relay_envelope envelope;
    const uint8_t *payload;

    for (; most; most--) {
        tenant->throttled = tenant->held >= HELD_MAX;
        if (tenant->throttled || tenant->gateway->stopping)
            return 0;

        int result = relay_peek(ring, &envelope, &payload);

        if (result == -EAGAIN)
            return 0;
        if (result || (result = take_message(tenant, &envelope, payload)))
            return result;
        gw_ring_consume(ring, relay_record_size(envelope.length));
        gw_tenant_note(tenant, RELAY_NEWS_PROGRESS);
    }
    return 1;
}

void gw_tenant_run(struct gw_tenant *tenant)
{
    int result = tenant->called ? gw_answer_calls(tenant) : 0;

    tenant->called = false;
    cds_list_del_init(&tenant->busy);
    if (!result)
        result = gw_tenant_collect(tenant, MESSAGES_PER_TURN);
    if (!result) {
        atomic_store(&tenant->relay.board->gateway_asleep, 1);
        result = gw_tenant_collect(tenant, 1);
    }
    if (result < 0) {
        gw_tenant_remove(tenant);
        return;
    }
    if (result)
        wake(tenant);
    review_congestion(tenant);
}

static void socket_ready(struct watch *watch, uint32_t events)
{
    struct gw_tenant *tenant = container_of(watch, struct gw_tenant, watch);

    (void)events;
    tenant->called = true;
    wake(tenant);
}

static void free_tenant(struct gw_tenant *tenant)
{
    loop_remove(&tenant->gateway->loop, &tenant->watch);
    gw_regions_close(tenant);
    relay_unmap(&tenant->relay);
    free(tenant);
}

static int furnish(struct gw_tenant *tenant, int socket, int memory)
{
    int result = relay_map(&tenant->relay, memory, true);

    if (result)
        return explain(result, "the gateway cannot map the endpoint's memory: %s",
                       strerror(-result));
    if (tenant->carrier == &gw_rc && (result = gw_regions_open(tenant)))
        return result;
    result = loop_add(&tenant->gateway->loop, &tenant->watch, WATCH_DATA, socket, EPOLLIN);
    if (!result && !tsearch(tenant, &tenant->gateway->tenant_tree, addr_compare))
        return explain(-ENOMEM, "the gateway has no memory for an endpoint");
    return result;
}

struct gw_tenant *gw_tenant_admit(struct urds_gateway *gateway, const struct relay_call *call,
                                  const struct gw_carrier *carrier, int socket, int memory,
                                  int *result)
{
    struct gw_tenant *tenant = calloc(1, sizeof(*tenant));

    if (!tenant) {
        *result = explain(-ENOMEM, "the gateway has no memory for an endpoint");
        return NULL;
    }
    tenant->local = call->addr;
    tenant->gateway = gateway;
    tenant->carrier = carrier;
    tenant->watch.ready = socket_ready;
    tenant->path.transport = carrier->id;
    tenant->path.tos = carrier->is_stream ? 0 : (uint8_t)call->tos;
    tenant->give_up = call->give_up_ms * MILLISECOND;
    tenant->receive_buffer = min_u32(call->receive_buffer, RECEIVE_BUFFER_MAX);
    CDS_INIT_LIST_HEAD(&tenant->busy);
    CDS_INIT_LIST_HEAD(&tenant->with_news);
    CDS_INIT_LIST_HEAD(&tenant->congested);
    CDS_INIT_LIST_HEAD(&tenant->flows);
    CDS_INIT_LIST_HEAD(&tenant->regions);
    *result = furnish(tenant, socket, memory);
    if (*result) {
        free_tenant(tenant);
        return NULL;
    }
    cds_list_add(&tenant->all, &gateway->tenants);
    wake(tenant);
    return tenant;
}

/* The socket is closed last: that tells the endpoint that nobody touches its memory any more. */
void gw_tenant_remove(struct gw_tenant *tenant)
{
    struct gw_flow *flow, *next;
    int socket = tenant->watch.fd;

    cds_list_for_each_entry_safe(flow, next, &tenant->flows, of_tenant)
        gw_flow_close(flow);
    set_congested(tenant, false);
    tdelete(tenant, &tenant->gateway->tenant_tree, addr_compare);
    cds_list_del(&tenant->all);
    cds_list_del(&tenant->busy);
    cds_list_del(&tenant->with_news);
    free_tenant(tenant);
    dispose_of_socket(socket);
}
