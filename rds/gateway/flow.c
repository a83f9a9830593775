/* Flows: queueing a client's messages, and telling the client how each one ended. */
#include <stdlib.h>

#include "rds/gateway/gateway.h"

#define OWN_MESSAGES_MAX 65536U

void gw_flow_init(struct gw_flow *flow, struct gw_connection *connection)
{
    *flow = (struct gw_flow){.connection = connection};
    CDS_INIT_LIST_HEAD(&flow->turn);
    CDS_INIT_LIST_HEAD(&flow->waiting);
}

struct gw_flow *gw_flow_open(struct gw_client *client, struct gw_connection *connection,
                             uint16_t port, struct relay_completions *completions)
{
    struct gw_flow *flow = malloc(sizeof(*flow));

    if (!flow)
        return NULL;
    gw_flow_init(flow, connection);
    flow->client = client;
    flow->completions = completions;
    flow->port = port;
    if (!connection->up)
        connection->info.path = client->path;
    if (list_is_empty(&connection->flows))
        connection->dial_at = connection->backoff = connection->failing_since = 0;
    cds_list_add(&flow->of_connection,
                 port == GW_PING_PORT ? &connection->flows : connection->flows.prev);
    cds_list_add(&flow->of_client, &client->flows);
    if (connection->up)
        gw_report_to_flow(flow, &(struct urds_event){.type = URDS_EVENT_LINK_UP}, NULL);
    return flow;
}

void gw_flow_schedule(struct gw_flow *flow)
{
    if (flow->queued && !gw_flow_is_congested(flow))
        list_add_once(&flow->turn, &flow->connection->turns);
    else
        cds_list_del_init(&flow->turn);
}

static struct gw_message *enqueue(struct gw_flow *flow, struct gw_header header)
{
    struct gw_message *message = malloc(sizeof(*message) + header.length);

    if (!message)
        return NULL;
    *message = (struct gw_message){
        .flow = flow, .header = header, .queued_at = flow->connection->gateway->now};
    cds_list_add_tail(&message->node, &flow->waiting);
    flow->queued++;
    gw_flow_schedule(flow);
    gw_connection_schedule(flow->connection);
    return message;
}

void gw_post_own(struct gw_connection *connection, struct gw_header header)
{
    header.paths =
        header.source_port == KERNEL_PROBE_PORT || header.destination_port == KERNEL_PROBE_PORT;
    if (connection->own.queued + connection->own.started < OWN_MESSAGES_MAX)
        enqueue(&connection->own, header);
}

/* A kernel keeps the pongs that it owes to an earlier owner of the port, and a pong does not say
 * which ping it answers. But pongs stay in order. So we first send a ping from another, random
 * port, and deliver only the pongs that follow its answer. */
static bool send_marker_ping(struct gw_flow *flow)
{
    if (!flow->marker_port)
        flow->marker_port = gw_free_port(flow->client->gateway, &flow->client->local);
    return enqueue(flow, (struct gw_header){.source_port = flow->marker_port});
}

bool gw_flow_post(struct gw_flow *flow, const struct relay_envelope *envelope,
                  const uint8_t *payload)
{
    struct gw_client *client = flow->client;

    if (flow->port == GW_PING_PORT && !flow->marker_answered && !send_marker_ping(flow))
        return false;

    struct gw_message *message = enqueue(flow, (struct gw_header){.length = envelope->length,
                                                                  .source_port = client->local.port,
                                                                  .destination_port = flow->port,
                                                                  .cookie = envelope->cookie,
                                                                  .used_key = envelope->key});

    if (!message)
        return false;
    memcpy(message->data, payload, envelope->length);
    message->id = envelope->id;
    message->request_id = envelope->request_id;
    message->transfer = (struct gw_transfer){.data = client->relay.bounce + envelope->bounce_offset,
                                             .remote_address = envelope->remote_address,
                                             .key = envelope->key,
                                             .length = envelope->transfer_length,
                                             .kind = envelope->transfer,
                                             .silent = envelope->silent};
    client->held += sizeof(*message) + envelope->length;
    client->gateway->counters[URDS_SEND_QUEUED]++;
    client->gateway->counters[URDS_SEND_BYTES] += envelope->length;
    return true;
}

void gw_message_notify(struct gw_message *message, enum urds_status status)
{
    const struct relay_notice notice = {.request_id = message->request_id, .status = status};

    message->request_id = 0;
    if (!notice.request_id || !message->flow)
        return;
    gw_client_write(message->flow->client, RELAY_NOTICES, &notice, sizeof(notice));
    gw_client_wake_later(message->flow->client, RELAY_WAKE_NOTICE);
}

static void count_completion(const struct gw_message *message, enum urds_status status)
{
    struct gw_flow *flow = message->flow;

    if (status == URDS_STATUS_DONE)
        atomic_store(&flow->completions->acknowledged_id, message->id);
    if (status == URDS_STATUS_DROPPED) {
        atomic_fetch_add(&flow->completions->undelivered, 1);
        gw_count(flow, URDS_SEND_UNDELIVERABLE);
    }
    atomic_fetch_add(&flow->completions->bytes, relay_record_size(message->header.length));
    atomic_fetch_add(&flow->completions->messages, 1);
    flow->client->held -= sizeof(*message) + message->header.length;
    gw_client_wake_later(flow->client, RELAY_WAKE_PROGRESS);
}

void gw_message_end(struct gw_message *message, enum urds_status status)
{
    gw_message_notify(message, status);
    if (message->flow)
        message->flow->started--;
    if (message->flow && message->id)
        count_completion(message, status);
    cds_list_del(&message->node);
    free(message);
}

static void add_to_event(struct urds_event *event, const struct gw_message *message)
{
    if (!message->id)
        return;
    if (!event->first_id)
        event->first_id = message->id;
    event->last_id = message->id;
    if (message->header.sequence)
        event->in_doubt++;
    else
        event->unsent++;
}

void gw_message_drop(struct gw_message *message, const struct cause *cause)
{
    struct urds_event event = {.type = URDS_EVENT_UNDELIVERABLE};

    add_to_event(&event, message);
    if (message->flow)
        gw_report_to_flow(message->flow, &event, cause);
    gw_message_end(message, URDS_STATUS_DROPPED);
}

/* Ends the flow's waiting messages and, while the link is down, those that await replay. Returns an
 * event that counts them. */
static struct urds_event end_unsent(struct gw_flow *flow, enum urds_status status)
{
    struct urds_event event = {.type = URDS_EVENT_UNDELIVERABLE};
    struct gw_message *message, *next;

    cds_list_for_each_entry_safe(message, next, &flow->connection->numbered, node) {
        if (message->flow == flow && !flow->connection->up) {
            add_to_event(&event, message);
            gw_message_end(message, status);
        }
    }
    flow->started += flow->queued;
    flow->queued = 0;
    cds_list_for_each_entry_safe(message, next, &flow->waiting, node) {
        add_to_event(&event, message);
        gw_message_end(message, status);
    }
    gw_flow_schedule(flow);
    return event;
}

int gw_flow_cancel(struct gw_flow *flow)
{
    struct urds_event event = end_unsent(flow, URDS_STATUS_CANCELLED);

    return (int)(event.in_doubt + event.unsent);
}

uint64_t gw_flow_check_timeout(struct gw_flow *flow)
{
    const struct gw_connection *connection = flow->connection;
    uint64_t since = connection->progress_at;

    if (!flow->started && !flow->queued)
        return NEVER;
    if (!flow->started) {
        uint64_t queued_at =
            cds_list_first_entry(&flow->waiting, struct gw_message, node)->queued_at;

        since = queued_at > since ? queued_at : since;
    }
    if (connection->gateway->now < since + flow->client->give_up)
        return since + flow->client->give_up;

    struct urds_event event = end_unsent(flow, URDS_STATUS_DROPPED);
    const struct cause no_answer = {URDS_REASON_NO_ANSWER,
                                    "the first connection request was still unanswered"};

    if (event.first_id)
        gw_report_to_flow(flow, &event, connection->cause.reason ? &connection->cause : &no_answer);
    return NEVER;
}

static void detach_from_flow(struct gw_message *message, const struct gw_flow *flow,
                             bool is_on_the_link)
{
    if (message->flow != flow)
        return;
    if (message->id)
        flow->client->held -= sizeof(*message) + message->header.length;
    message->flow = NULL;
    message->transfer.data = NULL;
    if (!is_on_the_link)
        gw_message_end(message, URDS_STATUS_DROPPED);
}

/* Messages that are on the link must finish, but will not be sent again. The completion counters
 * are left alone. An endpoint that outlives this gateway then finds those messages unfinished, and
 * reports them. */
void gw_flow_close(struct gw_flow *flow)
{
    struct gw_connection *connection = flow->connection;
    struct gw_message *message, *next;

    if (connection->transferring)
        detach_from_flow(connection->transferring, flow, true);
    cds_list_for_each_entry_safe(message, next, &connection->unacked, node)
        detach_from_flow(message, flow, true);
    cds_list_for_each_entry_safe(message, next, &connection->numbered, node)
        detach_from_flow(message, flow, connection->up);
    cds_list_for_each_entry_safe(message, next, &flow->waiting, node)
        detach_from_flow(message, flow, false);
    cds_list_del(&flow->turn);
    cds_list_del(&flow->of_connection);
    cds_list_del(&flow->of_client);
    gw_connection_schedule(connection);
    free(flow);
}
