/* The table of connections, and when each dials, comes up and goes down. */
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "rds/base/error.h"
#include "rds/gateway/gateway.h"
#include "rds/state/publisher.h"

#define MAX_CONNECTIONS 4096U
#define DIAL_TIMEOUT (5 * SECOND)
#define ACK_TIMEOUT (10 * SECOND)
#define BACKOFF_FIRST (10 * MILLISECOND)
#define BACKOFF_LAST (500 * MILLISECOND)
/* A kernel redials over RC at once, and drops its new link if a request of ours then arrives. */
#define KERNEL_HEAD_START (500 * MILLISECOND)
#define KEEPALIVE SECOND

static int compare_routes(const void *first, const void *second)
{
    const struct gw_route *a = first, *b = second;
    int order = memcmp(&a->remote.ip, &b->remote.ip, sizeof(a->remote.ip));

    if (!order)
        order = memcmp(&a->local.ip, &b->local.ip, sizeof(a->local.ip));
    if (!order)
        order = (int)a->transport->id - (int)b->transport->id;
    return order ? order : a->tos - b->tos;
}

struct gw_connection *gw_connection_find(struct urds_gateway *gateway, const struct gw_route *route)
{
    struct gw_connection **found = tfind(route, &gateway->connection_tree, compare_routes);

    return found ? *found : NULL;
}

void gw_connection_free(struct gw_connection *connection)
{
    struct urds_gateway *gateway = connection->gateway;
    struct urds_link_info info;

    if (connection->link) {
        gw_link_fail(connection->link, URDS_REASON_CLOSED, "the gateway has stopped");
        gw_link_close_failed(connection);
    }
    if (connection->next_socket >= 0)
        close(connection->next_socket);
    gw_flow_cancel(&connection->own);
    gw_describe(connection, NULL, &info);
    info.state = URDS_LINK_CLOSED;
    publisher_link_remove(gateway->publisher, &connection->published_slot, &info);
    tdelete(connection, &gateway->connection_tree, compare_routes);
    cds_list_del(&connection->all);
    cds_list_del(&connection->active);
    gateway->connection_count--;
    free(connection);
}

/* A connection is freed only when the table is full, because it holds the sequence number that
 * identifies duplicates. */
static bool forget_one(struct urds_gateway *gateway)
{
    struct gw_connection *connection;

    cds_list_for_each_entry(connection, &gateway->connections, all) {
        if (!connection->link && list_is_empty(&connection->flows)) {
            gw_connection_free(connection);
            return true;
        }
    }
    return false;
}

struct gw_connection *gw_connection_get(struct urds_gateway *gateway, const struct gw_route *route)
{
    struct gw_connection *connection = gw_connection_find(gateway, route);

    if (connection || (gateway->connection_count == MAX_CONNECTIONS && !forget_one(gateway)))
        return connection;
    connection = calloc(1, sizeof(*connection));
    if (!connection)
        return NULL;
    connection->route = *route;
    if (!tsearch(connection, &gateway->connection_tree, compare_routes)) {
        free(connection);
        return NULL;
    }
    connection->gateway = gateway;
    connection->next_socket = -1;
    connection->info.path =
        (struct urds_path){.transport = route->transport->id, .tos = route->tos};
    /* Start above any sequence number that an earlier gateway used, so that no message looks like a
     * duplicate. */
    connection->next_sequence = clock_read(CLOCK_REALTIME);
    CDS_INIT_LIST_HEAD(&connection->active);
    CDS_INIT_LIST_HEAD(&connection->flows);
    CDS_INIT_LIST_HEAD(&connection->turns);
    CDS_INIT_LIST_HEAD(&connection->numbered);
    CDS_INIT_LIST_HEAD(&connection->unacked);
    gw_flow_init(&connection->own, connection);
    cds_list_add_tail(&connection->all, &gateway->connections);
    gateway->connection_count++;
    return connection;
}

static void close_link(struct gw_connection *connection)
{
    connection->route.transport->close(connection->link);
    connection->link = NULL;
    connection->up = false;
    /* An acknowledgement from an earlier link could free messages of a kernel that has
     * restarted. */
    connection->ack = 0;
    gw_reader_clear(&connection->reader);
    gw_rewind(connection);
}

static void back_off(struct gw_connection *connection)
{
    struct urds_gateway *gateway = connection->gateway;
    uint64_t ceiling = min_u64(2 * connection->backoff + BACKOFF_FIRST, BACKOFF_LAST);

    connection->backoff = ceiling;
    connection->dial_at = gateway->now + ceiling / 2 + gw_random(gateway) % (ceiling / 2);
}

void gw_link_close_failed(struct gw_connection *connection)
{
    uint64_t now = connection->gateway->now;
    bool was_up = connection->up;

    connection->cause = connection->link->failure;
    close_link(connection);
    back_off(connection);
    if (was_up) {
        connection->down_since = now;
        connection->outage_reason = connection->cause.reason;
        if (connection->cause.reason != URDS_REASON_SILENT)
            connection->progress_at = now;
        /* Over TCP, the kernel may need our dial before it can send what it has queued. */
        if (connection->route.transport->is_stream)
            gw_connection_request_dial(connection);
        else
            connection->dial_at = now + KERNEL_HEAD_START;
    } else if (!connection->failing_since) {
        connection->failing_since = now;
    }
    gw_report_down(connection, was_up);
}

void gw_link_attach(struct gw_connection *connection, struct gw_link *link)
{
    if (connection->up) {
        gw_link_fail(connection->link, URDS_REASON_DISCONNECTED, "the kernel dialled again");
        gw_link_close_failed(connection);
    } else if (connection->link) {
        close_link(connection);
    }
    link->connection = connection;
    connection->link = link;
    connection->dial_ends = connection->gateway->now + DIAL_TIMEOUT;
    cds_list_del(&connection->all);
    cds_list_add_tail(&connection->all, &connection->gateway->connections);
    gw_connection_schedule(connection);
}

void gw_link_established(struct gw_connection *connection)
{
    connection->up = true;
    connection->backoff = connection->failing_since = connection->wanted_until = 0;
    connection->frame_at = connection->dial_ends = connection->gateway->now;
    connection->route.transport->describe(connection->link, &connection->info.path);
    /* The kernel remembers how many sockets the last owner of our address wanted, so tell it that
     * we want one. */
    if (connection->route.transport->is_stream)
        gw_post_own(connection, (struct gw_header){.source_port = KERNEL_PROBE_PORT});
    gw_report_up(connection);
}

int gw_check_local_kernel(const struct gw_transport *transport)
{
    const char *module = transport->is_stream ? "rds_tcp" : "rds_rdma";

    if (transport->is_stream ? !kernel_has_tcp() : !kernel_has_rdma_anywhere())
        return 0;
    return explain(-EADDRINUSE,
                   "this host's kernel RDS (%s) uses all its addresses, and a peer would take our "
                   "dial for a restart and drop its link with that; use transport kernel",
                   module);
}

int gw_listen(struct urds_gateway *gateway, const struct gw_transport *transport)
{
    uint32_t only = gateway->attr.transport;
    int result = gw_check_local_kernel(transport);

    if (result)
        return result;
    if (only != URDS_TRANSPORT_AUTO && only != transport->id)
        return explain(-EPROTONOSUPPORT,
                       "the gateway serves only %s, not %s; restart it with transport auto",
                       urds_transport_name(only), urds_transport_name(transport->id));
    return transport->listen(gateway);
}

static void dial(struct gw_connection *connection)
{
    const struct gw_transport *transport = connection->route.transport;

    connection->info.attempts++;
    connection->info.attempt_ns = clock_read(CLOCK_REALTIME);
    if (!transport->listen || gw_listen(connection->gateway, transport) == 0) {
        transport->dial(connection);
    } else {
        connection->cause.reason = URDS_REASON_PORT_DOWN;
        snprintf(connection->cause.detail, sizeof(connection->cause.detail), "%s",
                 urds_last_error());
        gw_report_down(connection, false);
    }
    if (!connection->link)
        back_off(connection);
}

static uint64_t run_without_link(struct gw_connection *connection)
{
    const struct urds_gateway *gateway = connection->gateway;

    if (gateway->stopping ||
        (list_is_empty(&connection->flows) && gateway->now >= connection->wanted_until))
        return NEVER;
    if (gateway->now >= connection->dial_at)
        dial(connection);
    return connection->dial_at;
}

/* Sending any frame makes the adapter find out whether the kernel's host is still there. */
static uint64_t keep_alive(struct gw_connection *connection)
{
    uint64_t now = connection->gateway->now;

    if (!connection->up || connection->route.transport->is_stream ||
        list_is_empty(&connection->flows))
        return NEVER;
    if (now >= connection->frame_at + KEEPALIVE) {
        connection->ack_due = true;
        connection->frame_at = now;
    }
    return connection->frame_at + KEEPALIVE;
}

static uint64_t link_deadline(const struct gw_connection *connection)
{
    if (connection->link->shutdown_deadline)
        return connection->link->shutdown_deadline;
    if (!connection->up)
        return connection->dial_ends;
    if (!gw_awaits_kernel(connection))
        return NEVER;
    return ACK_TIMEOUT + (connection->progress_at > connection->dial_ends ? connection->progress_at
                                                                          : connection->dial_ends);
}

static void time_out(struct gw_link *link)
{
    if (link->shutdown_deadline)
        gw_link_finish_shutdown(link);
    else if (link->connection->up)
        gw_link_shut_down(link, URDS_REASON_SILENT, "the kernel has acknowledged nothing for 10 s");
    else
        gw_link_fail(link, URDS_REASON_NO_ANSWER, "the connection request timed out after 5 s");
}

static uint64_t run_link(struct gw_connection *connection)
{
    struct gw_link *link = connection->link;
    uint64_t deadline = keep_alive(connection);

    if (!link->failure.reason)
        deadline = min_u64(deadline, connection->route.transport->progress(link));
    if (connection->gateway->now >= link_deadline(connection))
        time_out(link);
    deadline = min_u64(deadline, link_deadline(connection));
    if (!link->failure.reason)
        return deadline;
    gw_link_close_failed(connection);
    return 0;
}

uint64_t gw_connection_run(struct gw_connection *connection)
{
    uint64_t deadline = connection->link ? run_link(connection) : run_without_link(connection);
    struct gw_flow *flow;

    if (connection->up)
        return deadline;
    cds_list_for_each_entry(flow, &connection->flows, of_connection)
        deadline = min_u64(deadline, gw_flow_check_timeout(flow));
    return deadline;
}
