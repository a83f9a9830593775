#include "info/tables/kernel_rows.h"

#include <errno.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/output/json_read.h"
#include "info/view/fields.h"

#define FLAG_CONNECTED 0x4U

_Static_assert((int)VIEW_IB == URDS_KERNEL_RDMA && (int)VIEW_PATHS == URDS_KERNEL_PATHS &&
                   (int)VIEW_RETRANSMIT_QUEUE == URDS_KERNEL_RETRANSMIT_QUEUE,
               "a stock view has the number of its kernel table");

static void add_if(struct json_object *row, bool known, const char *key, uint64_t value)
{
    if (known)
        jsonl_add_uint(row, key, value);
    else
        jsonl_add_null(row, key);
}

static void add_vector(struct json_object *row, bool known, const char *key, int32_t vector)
{
    json_object_object_add(row, key, known ? json_object_new_int(vector) : NULL);
}

static struct json_object *begin(const char *type, const struct urds_kernel_row *from)
{
    struct json_object *row = jsonl_line(type);

    field_address(row, "local_addr", &from->local.ip);
    field_address(row, "remote_addr", &from->peer.ip);
    jsonl_add_string(row, "transport", urds_transport_name(URDS_TRANSPORT_KERNEL));
    return row;
}

static struct json_object *ib_row(const struct urds_kernel_row *from)
{
    const struct urds_kernel_rdma *rdma = &from->rdma;
    struct json_object *row = begin("ib_connection", from);

    jsonl_add_uint(row, "tos", from->tos);
    jsonl_add_uint(row, "sl", rdma->service_level);
    field_gid(row, "gid", &rdma->gid);
    field_gid(row, "remote_gid", &rdma->peer_gid);
    /* Oracle's kernels give -1 while there is no queue pair. */
    add_if(row, (int32_t)rdma->qp_number > 0, "qp", rdma->qp_number);
    add_if(row, (int32_t)rdma->peer_qp_number > 0, "remote_qp", rdma->peer_qp_number);
    jsonl_add_uint(row, "cache_allocs", rdma->cache_allocs);
    add_if(row, rdma->has_rings, "receive_allocs", rdma->receive_allocs);
    add_if(row, rdma->has_rings, "receive_frees", rdma->receive_frees);
    add_if(row, rdma->has_rings, "send_allocs", rdma->send_allocs);
    add_if(row, rdma->has_rings, "send_frees", rdma->send_frees);
    add_if(row, rdma->has_traffic, "sent_bytes", rdma->sent_bytes);
    add_if(row, rdma->has_traffic, "received_bytes", rdma->received_bytes);
    add_if(row, rdma->has_traffic, "read_bytes", rdma->read_bytes);
    add_if(row, rdma->has_traffic, "written_bytes", rdma->written_bytes);
    add_if(row, rdma->has_traffic, "send_poll_ms", rdma->send_poll_ms);
    add_if(row, rdma->has_traffic, "receive_poll_ms", rdma->receive_poll_ms);
    add_if(row, rdma->has_traffic, "send_polls", rdma->send_polls);
    add_if(row, rdma->has_traffic, "receive_polls", rdma->receive_polls);
    add_vector(row, rdma->has_vectors, "send_vector", rdma->send_vector);
    add_vector(row, rdma->has_vectors, "receive_vector", rdma->receive_vector);
    return row;
}

static struct json_object *tcp_row(const struct urds_kernel_row *from)
{
    struct json_object *row = begin("tcp_connection", from);

    field_ends(row, &from->local, &from->peer);
    jsonl_add_uint(row, "tos", from->tos);
    jsonl_add_uint(row, "header_remaining_bytes", from->tcp.header_remaining);
    jsonl_add_uint(row, "data_remaining_bytes", from->tcp.data_remaining);
    jsonl_add_uint(row, "sent_next", from->tcp.sent_next);
    jsonl_add_uint(row, "expected_unacknowledged", from->tcp.expected_unacknowledged);
    jsonl_add_uint(row, "seen_unacknowledged", from->tcp.seen_unacknowledged);
    return row;
}

/* The row names the process only if it still exists. */
static void add_process(struct json_object *row, uint32_t pid)
{
    char path[32], name[32] = "", safe[sizeof(name)];

    snprintf(path, sizeof(path), "/proc/%u/comm", pid);

    FILE *file = fopen(path, "re");
    bool exists = file && fgets(name, sizeof(name), file);

    if (file)
        fclose(file);
    add_if(row, exists, "pid", pid);
    jsonl_add_string(row, "command", text_safe(safe, sizeof(safe), name, strcspn(name, "\n")));
}

static struct json_object *socket_row(const struct urds_kernel_row *from)
{
    struct json_object *row = begin("socket", from);

    field_ends(row, &from->local, &from->peer);
    jsonl_add_uint(row, "send_buffer_bytes", from->socket.send_buffer);
    jsonl_add_uint(row, "receive_buffer_bytes", from->socket.receive_buffer);
    jsonl_add_uint(row, "inode", from->socket.inode);
    if (from->socket.congestion == -1)
        jsonl_add_null(row, "congested");
    else
        jsonl_add_bool(row, "congested", from->socket.congestion);
    add_process(row, from->socket.pid);
    return row;
}

static struct json_object *begin_connection(const char *type, const struct urds_kernel_row *from)
{
    struct json_object *row = begin(type, from);
    char flags[] = "scCE";

    for (unsigned bit = 0; flags[bit]; bit++)
        if (!(from->connection.flags & 1U << bit))
            flags[bit] = '-';
    add_if(row, from->connection.has_tos, "tos", from->tos);
    jsonl_add_string(row, "stock_transport", from->connection.transport);
    jsonl_add_string(row, "flags", flags);
    return row;
}

static struct json_object *connection_row(const struct urds_kernel_row *from)
{
    struct json_object *row = begin_connection("connection", from);

    jsonl_add_uint(row, "next_tx", from->connection.next_send);
    jsonl_add_uint(row, "next_rx", from->connection.next_receive);
    return row;
}

/* Scripts look for these words, so they are the ones that the stock tool prints for each code. */
static void add_reason(struct json_object *row, uint32_t code)
{
    static const char *const words[] = {
        NULL,
        "user reset",
        "invalid connection state",
        "failure to move to DOWN state",
        "connection destroy",
        "conn_connect failure",
        "hb timeout",
        "reconnect timeout",
        "cancel operation on socket",
        "race between ESTABLISHED event and drop",
        [10] = "conn is not in CONNECTING state",
        "qp event",
        "incoming REQ in CONN_UP state",
        "incoming REQ in CONNECTING state",
        "passive setup_qp failure",
        "rdma_accept failure",
        "active setup_qp failure",
        "rdma_connect failure",
        "resolve_route failure",
        "detected rdma_cm_id mismatch",
        [20] = "ROUTE_ERROR event",
        "ADDR_ERROR event",
        "CONNECT_ERROR or UNREACHABLE or DEVICE_REMOVE event",
        "CONSUMER_DEFINED reject",
        "REJECTED event",
        "ADDR_CHANGE event",
        "DISCONNECTED event",
        "TIMEWAIT_EXIT event",
        "post_recv failure",
        "send_ack failure",
        [30] = "no header in incoming msg",
        "corrupted header in incoming msg",
        "fragment header mismatch",
        "recv completion error",
        "send completion error",
        "post_send failure",
        "rds_rdma module unload",
        "active bonding failover",
        "corresponding loopback conn drop",
        "active bonding failback",
        [40] = "sk_state to TCP_CLOSE",
        "tcp_send failure",
    };
    char number[16];

    snprintf(number, sizeof(number), "%u", code);
    jsonl_add_string(row, "stock_reason",
                     code < sizeof(words) / sizeof(words[0]) ? words[code] : number);
}

static struct json_object *path_row(const struct urds_kernel_row *from)
{
    const struct urds_kernel_connection *path = &from->connection;
    struct json_object *row = begin_connection("path", from);

    jsonl_add_uint(row, "index", path->index);
    field_time(row, "connected_time_s", path->connected_s * NS_PER_S);
    field_time(row, "attempt_time_s", path->attempt_s * NS_PER_S);
    field_time(row, "reset_time_s", path->reset_s * NS_PER_S);
    jsonl_add_uint(row, "attempts", path->attempts);
    add_if(row, path->flags & FLAG_CONNECTED && path->reset_s && path->connected_s >= path->reset_s,
           "down_s", path->connected_s - path->reset_s);
    add_reason(row, path->reason);
    return row;
}

static struct json_object *message_row(enum view_id id, const struct urds_kernel_row *from)
{
    struct json_object *row = begin("message", from);

    field_message(row, &(struct urds_queued_message){
                           .local = from->local,
                           .peer = from->peer,
                           .sequence = from->message.sequence,
                           .length = from->message.length,
                           .queue = (uint8_t)(id - VIEW_RECEIVE_QUEUE),
                           .tos = from->tos,
                       });
    return row;
}

struct json_object *kernel_row(enum view_id id, const struct urds_kernel_row *row)
{
    switch (id) {
    case VIEW_IB:
        return ib_row(row);
    case VIEW_TCP:
        return tcp_row(row);
    case VIEW_SOCKETS:
        return socket_row(row);
    case VIEW_CONNECTIONS:
        return connection_row(row);
    case VIEW_PATHS:
        return path_row(row);
    default:
        return message_row(id, row);
    }
}

static int visit_table(enum view_id id, bool ipv6, urds_kernel_visitor *visit, void *context)
{
    int result = urds_kernel_visit((enum urds_kernel_table)id, ipv6, visit, context);

    return result == -EAFNOSUPPORT || result == -ENOPROTOOPT ? 0 : result;
}

struct row_delivery {
    enum view_id id;
    struct row_sink *sink;
};

static void deliver(const struct urds_kernel_row *row, void *context)
{
    const struct row_delivery *to = context;

    to->sink->take(to->sink, kernel_row(to->id, row));
}

void kernel_rows(const struct info_report *report, enum view_id id, struct row_sink *sink)
{
    sink->error = visit_table(id, report->options->ipv6, deliver, &(struct row_delivery){id, sink});
}

void counter_add(struct json_object *totals, const char *name, uint64_t value)
{
    jsonl_add_uint(totals, name, value_uint(json_object_object_get(totals, name)) + value);
}

static void add_counter(const struct urds_kernel_row *row, void *totals)
{
    counter_add(totals, row->counter.name, row->counter.value);
}

int kernel_add_counters(struct json_object *totals)
{
    return visit_table(VIEW_COUNTERS, false, add_counter, totals);
}
