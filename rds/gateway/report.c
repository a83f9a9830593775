/* Reports on the gateway's links: for clients, for the program that opened it, and for rds-info. */
#include "rds/gateway/gateway.h"
#include "rds/state/publisher.h"

/* A kernel also rejects a dial that crosses its own, or that arrives while it is cleaning up. So
 * rejections are reported only after this long. */
#define REJECTION_GRACE (2 * SECOND)

static void count_for_client(const struct gw_flow *flow, enum urds_counter counter)
{
    atomic_fetch_add(&flow->client->relay.control->counters[counter], 1);
}

void gw_count(struct gw_flow *flow, enum urds_counter counter)
{
    flow->connection->gateway->counters[counter]++;
    if (flow->client)
        count_for_client(flow, counter);
}

static void fill_in(const struct gw_connection *connection, struct urds_event *event,
                    const struct cause *cause)
{
    event->size = sizeof(*event);
    event->time_ns = clock_read(CLOCK_REALTIME);
    event->local = connection->route.local;
    event->peer = connection->route.remote;
    event->path = connection->info.path;
    if (cause) {
        event->reason = (uint16_t)cause->reason;
        memcpy(event->detail, cause->detail, sizeof(event->detail));
    }
}

void gw_report_to_flow(struct gw_flow *flow, struct urds_event *event, const struct cause *cause)
{
    struct gw_client *client = flow->client;

    fill_in(flow->connection, event, cause);
    event->local = client->local;
    event->peer.port = flow->port;
    if (event->type == URDS_EVENT_LINK_UP)
        count_for_client(flow, URDS_CONN_ESTABLISHED);
    if (!gw_client_write(client, RELAY_EVENTS, event, sizeof(*event)))
        atomic_fetch_add(&client->relay.control->events_dropped, 1);
    gw_client_wake_later(client, RELAY_WAKE_EVENT);
}

static void announce(struct gw_connection *connection, struct urds_event *event,
                     const struct cause *cause)
{
    const struct urds_gateway *gateway = connection->gateway;

    fill_in(connection, event, cause);
    publisher_event(gateway->publisher, event);
    if (gateway->attr.report)
        gateway->attr.report(event, gateway->attr.context);
}

void gw_report_up(struct gw_connection *connection)
{
    struct urds_event event = {.type = URDS_EVENT_LINK_UP};
    struct gw_flow *flow;

    if (connection->down_since) {
        event.reason = (uint16_t)connection->outage_reason;
        event.outage_ns = (connection->gateway->now - connection->down_since) | 1;
    }
    connection->reported = URDS_REASON_NONE;
    connection->gateway->counters[URDS_CONN_ESTABLISHED]++;
    announce(connection, &event, NULL);
    connection->info.connected_ns = event.time_ns;
    cds_list_for_each_entry(flow, &connection->flows, of_connection) {
        struct urds_event own = {.type = URDS_EVENT_LINK_UP};

        gw_report_to_flow(flow, flow->reported ? &event : &own, NULL);
        flow->reported = URDS_REASON_NONE;
    }
}

static bool reason_changed(enum urds_reason *reported, enum urds_reason reason)
{
    bool differs = *reported != reason;

    *reported = reason;
    return differs;
}

void gw_report_down(struct gw_connection *connection, bool was_up)
{
    struct urds_event event = {.type = URDS_EVENT_LINK_DOWN, .was_up = was_up};
    enum urds_counter counter = was_up ? URDS_CONN_RESET : URDS_CONN_DIAL_FAILED;
    struct urds_gateway *gateway = connection->gateway;
    const struct cause *cause = &connection->cause;
    struct gw_flow *flow;

    if (!was_up && cause->reason == URDS_REASON_REJECTED &&
        gateway->now < connection->failing_since + REJECTION_GRACE)
        return;
    if (reason_changed(&connection->reported, cause->reason))
        announce(connection, &event, cause);
    if (gateway->stopping) /* clients find that out from their sockets */
        return;
    gateway->counters[counter]++;
    if (was_up) {
        connection->info.resets++;
        connection->info.reset_ns = event.time_ns;
    }
    cds_list_for_each_entry(flow, &connection->flows, of_connection) {
        count_for_client(flow, counter);
        if (reason_changed(&flow->reported, cause->reason))
            gw_report_to_flow(flow, &event, cause);
    }
}

static enum urds_link_state state_of(const struct gw_connection *connection,
                                     const struct gw_flow *flow)
{
    if (!connection->up)
        return connection->link ? URDS_LINK_CONNECTING : URDS_LINK_DOWN;
    return flow && gw_flow_is_congested(flow) ? URDS_LINK_CONGESTED : URDS_LINK_UP;
}

void gw_describe(const struct gw_connection *connection, const struct gw_flow *flow,
                 struct urds_link_info *info)
{
    const struct gw_flow *each;

    *info = connection->info;
    info->size = sizeof(*info);
    info->state = (uint16_t)state_of(connection, flow);
    info->reason = (uint16_t)connection->cause.reason;
    info->local = connection->route.local;
    info->peer = connection->route.remote;
    cds_list_for_each_entry(each, &connection->flows, of_connection) {
        if (!flow || each == flow) {
            info->queued += each->queued;
            info->unacknowledged += each->started;
        }
    }
}

void gw_publish(struct urds_gateway *gateway)
{
    struct gw_connection *connection;
    struct urds_link_info info;

    publisher_counters(gateway->publisher, gateway->counters, !list_is_empty(&gateway->congested));
    cds_list_for_each_entry(connection, &gateway->connections, all) {
        gw_describe(connection, NULL, &info);
        publisher_link(gateway->publisher, &connection->published_slot, &info);
    }
}
