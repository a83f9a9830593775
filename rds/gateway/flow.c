/* Flows, and the life of a parcel as its tenant sees it. */
#include <stdlib.h>

#include "rds/gateway/gateway.h"

#define OWN_PARCELS_MAX 65536U

void gw_flow_init(struct gw_flow *flow, struct gw_connection *connection)
{
    *flow = (struct gw_flow){.connection = connection};
    CDS_INIT_LIST_HEAD(&flow->turn);
    CDS_INIT_LIST_HEAD(&flow->waiting);
}

struct gw_flow *gw_flow_open(struct gw_tenant *tenant, const struct urds_addr *peer,
                             struct relay_tally *tally)
{
    const struct gw_route route = gw_tenant_route(tenant, peer);
    struct gw_connection *connection = gw_connection_for(tenant->gateway, &route);
    struct gw_flow *flow = connection ? malloc(sizeof(*flow)) : NULL;

    if (!flow)
        return NULL;
    gw_flow_init(flow, connection);
    flow->tenant = tenant;
    flow->tally = tally;
    flow->port = peer->port;
    connection->route = route; /* only a tenant knows the scope of a link-local address */
    if (!connection->up)
        connection->info.path = tenant->path;
    if (gw_is_empty(&connection->flows))
        connection->dial_at = connection->backoff = connection->failing_since = 0;
    cds_list_add(&flow->of_connection,
                 peer->port == GW_PING_PORT ? &connection->flows : connection->flows.prev);
    cds_list_add(&flow->of_tenant, &tenant->flows);
    if (connection->up)
        gw_tell_flow(flow, &(struct urds_event){.type = URDS_EVENT_LINK_UP}, NULL);
    return flow;
}

bool gw_flow_is_congested(const struct gw_flow *flow)
{
    return flow->tenant && gw_map_has(flow->connection->peer_map, flow->port);
}

void gw_flow_schedule(struct gw_flow *flow)
{
    if (flow->queued && !gw_flow_is_congested(flow))
        enlist(&flow->turn, &flow->connection->turns);
    else
        cds_list_del_init(&flow->turn);
}

static struct gw_parcel *enqueue(struct gw_flow *flow, struct gw_header header)
{
    struct gw_parcel *parcel = malloc(sizeof(*parcel) + header.length);

    if (!parcel)
        return NULL;
    *parcel = (struct gw_parcel){
        .flow = flow, .header = header, .queued_at = flow->connection->gateway->now};
    cds_list_add_tail(&parcel->node, &flow->waiting);
    flow->queued++;
    gw_flow_schedule(flow);
    gw_touch(flow->connection);
    return parcel;
}

void gw_post_own(struct gw_connection *connection, uint16_t source_port, uint16_t destination_port)
{
    bool is_probe = source_port == GW_PROBE_PORT || destination_port == GW_PROBE_PORT;

    if (connection->own.queued + connection->own.started < OWN_PARCELS_MAX)
        enqueue(&connection->own, (struct gw_header){.source_port = source_port,
                                                     .destination_port = destination_port,
                                                     .paths = is_probe});
}

/* A kernel keeps the pongs that it owes an earlier owner of the port, and a pong does not say
 * which ping it answers. But pongs keep their order. So a ping from another, random port goes
 * ahead, and only what follows its answer counts. */
static bool post_fence(struct gw_flow *flow)
{
    if (!flow->fence_port)
        flow->fence_port = gw_free_port(flow->tenant->gateway, &flow->tenant->local);
    return enqueue(flow, (struct gw_header){.source_port = flow->fence_port});
}

bool gw_flow_post(struct gw_flow *flow, const struct relay_envelope *envelope,
                  const uint8_t *payload)
{
    struct gw_tenant *tenant = flow->tenant;

    if (flow->port == GW_PING_PORT && !flow->fenced && !post_fence(flow))
        return false;

    struct gw_parcel *parcel = enqueue(flow, (struct gw_header){.length = envelope->length,
                                                                .source_port = tenant->local.port,
                                                                .destination_port = flow->port,
                                                                .cookie = envelope->cookie,
                                                                .used_key = envelope->key});

    if (!parcel)
        return false;
    memcpy(parcel->data, payload, envelope->length);
    parcel->id = envelope->id;
    parcel->ticket = envelope->ticket;
    parcel->transfer = (struct gw_transfer){.data = tenant->relay.stage + envelope->stage_offset,
                                            .remote_address = envelope->remote_address,
                                            .key = envelope->key,
                                            .length = envelope->transfer_length,
                                            .kind = envelope->transfer,
                                            .silent = envelope->silent};
    tenant->held += sizeof(*parcel) + envelope->length;
    tenant->gateway->counters[URDS_SEND_QUEUED]++;
    tenant->gateway->counters[URDS_SEND_BYTES] += envelope->length;
    return true;
}

void gw_parcel_notify(struct gw_parcel *parcel, enum urds_status status)
{
    const struct relay_notice notice = {.ticket = parcel->ticket, .status = status};

    parcel->ticket = 0;
    if (!notice.ticket || !parcel->flow)
        return;
    gw_tenant_write(parcel->flow->tenant, RELAY_NOTICES, &notice, sizeof(notice));
    gw_tenant_note(parcel->flow->tenant, RELAY_NEWS_NOTICE);
}

static void settle(const struct gw_parcel *parcel, enum urds_status status)
{
    struct gw_flow *flow = parcel->flow;

    if (status == URDS_STATUS_DONE)
        atomic_store(&flow->tally->acknowledged_id, parcel->id);
    if (status == URDS_STATUS_DROPPED) {
        atomic_fetch_add(&flow->tally->undelivered, 1);
        gw_count(flow, URDS_SEND_UNDELIVERABLE);
    }
    atomic_fetch_add(&flow->tally->bytes, relay_record_size(parcel->header.length));
    atomic_fetch_add(&flow->tally->messages, 1);
    flow->tenant->held -= sizeof(*parcel) + parcel->header.length;
    gw_tenant_note(flow->tenant, RELAY_NEWS_PROGRESS);
}

void gw_parcel_end(struct gw_parcel *parcel, enum urds_status status)
{
    gw_parcel_notify(parcel, status);
    if (parcel->flow)
        parcel->flow->started--;
    if (parcel->flow && parcel->id)
        settle(parcel, status);
    cds_list_del(&parcel->node);
    free(parcel);
}

static void add_to_census(struct urds_event *census, const struct gw_parcel *parcel)
{
    if (!parcel->id)
        return;
    if (!census->first_id)
        census->first_id = parcel->id;
    census->last_id = parcel->id;
    if (parcel->header.sequence)
        census->in_doubt++;
    else
        census->unsent++;
}

void gw_parcel_drop(struct gw_parcel *parcel, const struct cause *cause)
{
    struct urds_event event = {.type = URDS_EVENT_UNDELIVERABLE};

    add_to_census(&event, parcel);
    if (parcel->flow)
        gw_tell_flow(parcel->flow, &event, cause);
    gw_parcel_end(parcel, URDS_STATUS_DROPPED);
}

/* Ends the parcels that wait and, while there is no link, those that await replay. */
static struct urds_event withdraw(struct gw_flow *flow, enum urds_status status)
{
    struct urds_event census = {.type = URDS_EVENT_UNDELIVERABLE};
    struct gw_parcel *parcel, *next;

    cds_list_for_each_entry_safe(parcel, next, &flow->connection->numbered, node) {
        if (parcel->flow == flow && !flow->connection->up) {
            add_to_census(&census, parcel);
            gw_parcel_end(parcel, status);
        }
    }
    flow->started += flow->queued;
    flow->queued = 0;
    cds_list_for_each_entry_safe(parcel, next, &flow->waiting, node) {
        add_to_census(&census, parcel);
        gw_parcel_end(parcel, status);
    }
    gw_flow_schedule(flow);
    return census;
}

int gw_flow_cancel(struct gw_flow *flow)
{
    struct urds_event census = withdraw(flow, URDS_STATUS_CANCELLED);

    return (int)(census.in_doubt + census.unsent);
}

uint64_t gw_flow_check_patience(struct gw_flow *flow)
{
    const struct gw_connection *connection = flow->connection;
    uint64_t since = connection->progress_at;

    if (!flow->started && !flow->queued)
        return NEVER;
    if (!flow->started) {
        uint64_t queued_at =
            cds_list_first_entry(&flow->waiting, struct gw_parcel, node)->queued_at;

        since = queued_at > since ? queued_at : since;
    }
    if (connection->gateway->now < since + flow->tenant->give_up)
        return since + flow->tenant->give_up;

    struct urds_event census = withdraw(flow, URDS_STATUS_DROPPED);
    const struct cause no_answer = {URDS_REASON_NO_ANSWER, "the first dial had not ended"};

    if (census.first_id)
        gw_tell_flow(flow, &census, connection->cause.reason ? &connection->cause : &no_answer);
    return NEVER;
}

static void orphan(struct gw_parcel *parcel, const struct gw_flow *flow, bool is_on_the_line)
{
    if (parcel->flow != flow)
        return;
    if (parcel->id)
        flow->tenant->held -= sizeof(*parcel) + parcel->header.length;
    parcel->flow = NULL;
    parcel->transfer.data = NULL;
    if (!is_on_the_line)
        gw_parcel_end(parcel, URDS_STATUS_DROPPED);
}

/* What is on the line must run its course, but will not be sent again. Nothing is settled: an
 * endpoint that outlives this gateway then finds those messages under way, and reports them. */
void gw_flow_close(struct gw_flow *flow)
{
    struct gw_connection *connection = flow->connection;
    struct gw_parcel *parcel, *next;

    if (connection->transferring)
        orphan(connection->transferring, flow, true);
    cds_list_for_each_entry_safe(parcel, next, &connection->unacked, node)
        orphan(parcel, flow, true);
    cds_list_for_each_entry_safe(parcel, next, &connection->numbered, node)
        orphan(parcel, flow, connection->up);
    cds_list_for_each_entry_safe(parcel, next, &flow->waiting, node)
        orphan(parcel, flow, false);
    cds_list_del(&flow->turn);
    cds_list_del(&flow->of_connection);
    cds_list_del(&flow->of_tenant);
    gw_touch(connection);
    free(flow);
}
