#include "info/tables/stock_rows.h"

#include <json-c/linkhash.h>

#include "common/output/json_read.h"
#include "info/links/connections.h"
#include "info/tables/connection_merge.h"
#include "info/tables/kernel_rows.h"
#include "info/view/fields.h"

typedef struct json_object *connection_row(const struct stock_connection *connection);

static bool is_listed(const struct info_report *report, const struct in6_addr *ip)
{
    return report->options->ipv6 || IN6_IS_ADDR_V4MAPPED(ip);
}

static struct json_object *ib_row(const struct stock_connection *connection)
{
    struct json_object *row = connection_row_begin("ib_connection", connection);

    field_path(row, &connection->link->path);
    jsonl_add_uint(row, "sl", connection->link->path.service_level);
    return row;
}

static struct json_object *tcp_row(const struct stock_connection *connection)
{
    struct json_object *row = connection_row_begin("tcp_connection", connection);

    jsonl_add_nonzero(row, "local_port", connection->link->path.tcp_port);
    jsonl_add_nonzero(row, "remote_port", connection->link->path.peer_tcp_port);
    return row;
}

static void add_condition(struct json_object *row, const struct stock_connection *connection)
{
    const char flags[] = {connection->sending ? 's' : '-', connection->connecting ? 'c' : '-',
                          connection->connected ? 'C' : '-', connection->failed ? 'E' : '-', '\0'};

    jsonl_add_string(row, "transport", urds_transport_name(connection->totals.transport));
    jsonl_add_string(row, "stock_transport", urds_transport_name(connection->totals.transport));
    jsonl_add_string(row, "flags", flags);
    jsonl_add_uint(row, "resets", connection->totals.resets);
}

/* As the kernel counts: the first message is number 1, and none is expected before one comes. */
static struct json_object *sequence_row(const struct stock_connection *connection)
{
    struct json_object *row = connection_row_begin("connection", connection);
    uint64_t received = connection->totals.received;

    jsonl_add_uint(row, "next_tx", connection->totals.sent + 1);
    jsonl_add_uint(row, "next_rx", received ? received + 1 : 0);
    add_condition(row, connection);
    return row;
}

/* The nearest of the kernel's words, which are the ones that scripts look for. */
static const char *stock_reason(const struct urds_pair_view *totals)
{
    static const char *const words[][2] = {
        /* The words for verbs, then those for other transports if they differ. */
        [URDS_REASON_NO_ROUTE] = {"ADDR_ERROR event", "conn_connect failure"},
        [URDS_REASON_NO_LISTENER] = {"REJECTED event", "conn_connect failure"},
        [URDS_REASON_NO_ANSWER] = {"reconnect timeout"},
        [URDS_REASON_REJECTED] = {"CONSUMER_DEFINED reject", "conn_connect failure"},
        [URDS_REASON_PORT_DOWN] = {"ADDR_CHANGE event"},
        [URDS_REASON_DEVICE_GONE] = {"CONNECT_ERROR or UNREACHABLE or DEVICE_REMOVE event"},
        [URDS_REASON_RESOURCES] = {"active setup_qp failure", "conn_connect failure"},
        [URDS_REASON_TRANSFER] = {"send completion error", "tcp_send failure"},
        [URDS_REASON_DISCONNECTED] = {"DISCONNECTED event"},
        [URDS_REASON_SILENT] = {"hb timeout"},
        [URDS_REASON_PROTOCOL] = {"corrupted header in incoming msg"},
        [URDS_REASON_RESET] = {"user reset"},
        [URDS_REASON_RESTARTED] = {"incoming REQ in CONN_UP state"},
    };

    if (totals->reason >= sizeof(words) / sizeof(words[0]))
        return NULL;
    const char *const *choice = words[totals->reason];
    return totals->transport != URDS_TRANSPORT_VERBS && choice[1] ? choice[1] : choice[0];
}

static struct json_object *path_row(const struct stock_connection *connection)
{
    const struct urds_pair_view *totals = &connection->totals;
    struct json_object *row = connection_row_begin("path", connection);

    add_condition(row, connection);
    jsonl_add_uint(row, "index", 0);
    field_time(row, "connected_time_s", totals->connected_ns);
    field_time(row, "attempt_time_s", totals->attempt_ns);
    field_time(row, "reset_time_s", totals->reset_ns);
    jsonl_add_uint(row, "attempts", totals->attempts);
    if (connection->connected && totals->reset_ns && totals->connected_ns >= totals->reset_ns)
        jsonl_add_double(row, "down_s", (double)(totals->connected_ns - totals->reset_ns) / 1e9);
    else
        jsonl_add_null(row, "down_s");
    field_reason(row, totals->reason);
    jsonl_add_string(row, "stock_reason", stock_reason(totals));
    return row;
}

/* A transport's table describes a queue pair or a socket, so its rows need an open link. */
static void connection_rows(const struct info_report *report, struct row_sink *sink,
                            enum urds_transport transport, connection_row *make_row)
{
    struct connection_cursor cursor = {.snapshot = report->snapshot, .transport = transport};
    struct stock_connection connection;

    while (connection_next(&cursor, &connection))
        if (is_listed(report, &connection.totals.peer) &&
            (transport == URDS_TRANSPORT_AUTO || connection.link))
            sink->take(sink, make_row(&connection));
}

/* A counter that both we and the kernel have gets one row, with the sum, in the kernel's order. */
static void counter_rows(const struct info_report *report, struct row_sink *sink)
{
    struct json_object *totals = json_object_new_object();

    sink->error = kernel_add_counters(totals);
    for (enum urds_counter counter = 0; counter < URDS_COUNTERS; counter++)
        counter_add(totals, urds_counter_name(counter),
                    urds_snapshot_counter(report->snapshot, counter));
    json_object_object_foreach(totals, name, value) {
        struct json_object *row = jsonl_line("counter");

        jsonl_add_string(row, "name", name);
        jsonl_add_uint(row, "value", value_uint(value));
        sink->take(sink, row);
    }
    json_object_put(totals);
}

static void socket_rows(const struct info_report *report, struct row_sink *sink)
{
    const char *any = report->options->ipv6 ? "::" : "0.0.0.0";
    const struct urds_endpoint_view *endpoint;

    for (size_t i = 0; (endpoint = urds_snapshot_endpoint(report->snapshot, i)); i++) {
        bool wildcard = IN6_IS_ADDR_UNSPECIFIED(&endpoint->local.ip);

        if (!wildcard && !is_listed(report, &endpoint->local.ip))
            continue;
        struct json_object *row = jsonl_line("socket");
        field_ends(row, &endpoint->local, &(struct urds_addr){0});
        if (wildcard)
            jsonl_add_string(row, "local_addr", any);
        jsonl_add_string(row, "remote_addr", any);
        jsonl_add_string(row, "transport", urds_transport_name(endpoint->transport));
        jsonl_add_uint(row, "send_buffer_bytes", endpoint->send_buffer);
        jsonl_add_uint(row, "receive_buffer_bytes", endpoint->receive_buffer);
        jsonl_add_uint(row, "inode", endpoint->inode);
        jsonl_add_bool(row, "congested", endpoint->congested);
        field_owner(row, &endpoint->owner);
        jsonl_add_bool(row, "stopped", endpoint->stopped);
        sink->take(sink, row);
    }
}

static void message_rows(const struct info_report *report, struct row_sink *sink,
                         enum urds_queue queue)
{
    const struct urds_queued_message *message;

    for (size_t i = 0; (message = urds_snapshot_message(report->snapshot, i)); i++) {
        if (message->queue != queue || !is_listed(report, &message->peer.ip))
            continue;
        struct json_object *row = jsonl_line("message");
        field_message(row, message);
        sink->take(sink, row);
    }
}

static void sequence_rows(const struct info_report *report, enum view_id id, struct row_sink *sink)
{
    (void)id;
    connection_rows(report, sink, URDS_TRANSPORT_AUTO, sequence_row);
}

void stock_rows(const struct info_report *report, enum view_id id, struct row_sink *sink)
{
    if (id != VIEW_COUNTERS && id != VIEW_CONNECTIONS)
        kernel_rows(report, id, sink);
    switch (id) {
    case VIEW_IB:
        connection_rows(report, sink, URDS_TRANSPORT_VERBS, ib_row);
        break;
    case VIEW_TCP:
        connection_rows(report, sink, URDS_TRANSPORT_TCP, tcp_row);
        break;
    case VIEW_COUNTERS:
        counter_rows(report, sink);
        break;
    case VIEW_SOCKETS:
        socket_rows(report, sink);
        break;
    case VIEW_CONNECTIONS:
        connections_merge(report, kernel_rows, sequence_rows, sink);
        break;
    case VIEW_PATHS:
        connection_rows(report, sink, URDS_TRANSPORT_AUTO, path_row);
        break;
    case VIEW_RECEIVE_QUEUE:
        message_rows(report, sink, URDS_QUEUE_RECEIVE);
        break;
    case VIEW_SEND_QUEUE:
        message_rows(report, sink, URDS_QUEUE_SEND);
        break;
    default:
        message_rows(report, sink, URDS_QUEUE_RETRANSMIT);
    }
}
