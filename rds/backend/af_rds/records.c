#include "rds/backend/af_rds/records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds/base/error.h"

#define ORACLE_INFO_PATHS 10020
#define ORACLE_INFO_PATHS6 10021
#define PATH_BYTES 37

/* Kernels differ in how long their records are. Past the end, every field is 0. */
struct cursor {
    const uint8_t *record;
    size_t size, offset;
    bool ipv6;
};

/* Returns whether the record has the field. */
static bool take(struct cursor *cursor, void *field, size_t size)
{
    bool present = cursor->offset + size <= cursor->size;

    if (present)
        memcpy(field, cursor->record + cursor->offset, size);
    cursor->offset += size;
    return present;
}

#define TAKE(cursor, field) take(cursor, &(field), sizeof(field))

static void take_ip(struct cursor *cursor, struct urds_addr *addr)
{
    if (cursor->ipv6) {
        TAKE(cursor, addr->ip);
    } else {
        addr->ip.s6_addr16[5] = UINT16_MAX;
        TAKE(cursor, addr->ip.s6_addr32[3]);
    }
}

static void take_ips(struct cursor *cursor, struct urds_kernel_row *row)
{
    take_ip(cursor, &row->local);
    take_ip(cursor, &row->peer);
}

static void take_port(struct cursor *cursor, struct urds_addr *addr)
{
    TAKE(cursor, addr->port);
    addr->port = ntohs(addr->port);
}

static void take_ends(struct cursor *cursor, struct urds_kernel_row *row)
{
    take_ips(cursor, row);
    take_port(cursor, &row->local);
    take_port(cursor, &row->peer);
}

/* text has room for size characters and a NUL. */
static void take_text(struct cursor *cursor, char *text, size_t size)
{
    take(cursor, text, size);
    for (size_t i = 0; i < size && text[i]; i++)
        if (text[i] < ' ' || text[i] > '~')
            text[i] = '?';
}

static void decode_rdma(struct cursor *cursor, struct urds_kernel_row *row)
{
    struct urds_kernel_rdma *rdma = &row->rdma;

    take_ips(cursor, row);
    TAKE(cursor, rdma->gid);
    TAKE(cursor, rdma->peer_gid);
    cursor->offset += 5 * sizeof(uint32_t); /* the sizes of its rings and pools */
    TAKE(cursor, row->tos);
    TAKE(cursor, rdma->service_level);
    cursor->offset += 2; /* padding */
    TAKE(cursor, rdma->cache_allocs);
    cursor->offset += 2 * sizeof(uint32_t); /* the fragment size and credits */
    TAKE(cursor, rdma->qp_number);
    TAKE(cursor, rdma->receive_allocs);
    TAKE(cursor, rdma->receive_frees);
    rdma->has_rings = TAKE(cursor, rdma->peer_qp_number);
    TAKE(cursor, rdma->send_allocs);
    TAKE(cursor, rdma->send_frees);
    cursor->offset += 4; /* padding */
    TAKE(cursor, rdma->sent_bytes);
    TAKE(cursor, rdma->received_bytes);
    TAKE(cursor, rdma->read_bytes);
    TAKE(cursor, rdma->written_bytes);
    TAKE(cursor, rdma->send_poll_ms);
    TAKE(cursor, rdma->receive_poll_ms);
    TAKE(cursor, rdma->send_polls);
    rdma->has_traffic = TAKE(cursor, rdma->receive_polls);
    TAKE(cursor, rdma->send_vector);
    rdma->has_vectors = TAKE(cursor, rdma->receive_vector);
}

static void decode_tcp(struct cursor *cursor, struct urds_kernel_row *row)
{
    take_ip(cursor, &row->local);
    take_port(cursor, &row->local);
    take_ip(cursor, &row->peer);
    take_port(cursor, &row->peer);
    TAKE(cursor, row->tcp.header_remaining);
    TAKE(cursor, row->tcp.data_remaining);
    TAKE(cursor, row->tcp.sent_next);
    TAKE(cursor, row->tcp.expected_unacknowledged);
    TAKE(cursor, row->tcp.seen_unacknowledged);
    TAKE(cursor, row->tos);
}

static void decode_counter(struct cursor *cursor, struct urds_kernel_row *row)
{
    take_text(cursor, row->counter.name, sizeof(row->counter.name) - 1);
    TAKE(cursor, row->counter.value);
}

static void decode_socket(struct cursor *cursor, struct urds_kernel_row *row)
{
    int32_t congestion = 0;

    TAKE(cursor, row->socket.send_buffer);
    take_ends(cursor, row);
    TAKE(cursor, row->socket.receive_buffer);
    TAKE(cursor, row->socket.inode);
    TAKE(cursor, row->socket.pid);
    TAKE(cursor, congestion);
    /* The kernel says "no" with -1, since 0 is what a kernel without the field would give. */
    row->socket.congestion = congestion > 0 || congestion < -1 ? congestion : -1 - congestion;
}

static void decode_connection(struct cursor *cursor, struct urds_kernel_row *row)
{
    TAKE(cursor, row->connection.next_send);
    TAKE(cursor, row->connection.next_receive);
    take_ips(cursor, row);
    take_text(cursor, row->connection.transport, TRANSNAMSIZ - 1);
    TAKE(cursor, row->connection.flags); /* where some old kernels keep them */

    uint8_t flags = 0;

    TAKE(cursor, flags);
    row->connection.flags |= flags;
    row->connection.has_tos = TAKE(cursor, row->tos);
}

static void decode_message(struct cursor *cursor, struct urds_kernel_row *row)
{
    TAKE(cursor, row->message.sequence);
    TAKE(cursor, row->message.length);
    take_ends(cursor, row);
    cursor->offset++; /* flags */
    TAKE(cursor, row->tos);
}

static const struct {
    int options[2];
    void (*decode)(struct cursor *cursor, struct urds_kernel_row *row);
} kinds[] = {
    [URDS_KERNEL_RDMA] = {{RDS_INFO_IB_CONNECTIONS, RDS6_INFO_IB_CONNECTIONS}, decode_rdma},
    [URDS_KERNEL_TCP] = {{RDS_INFO_TCP_SOCKETS, RDS6_INFO_TCP_SOCKETS}, decode_tcp},
    [URDS_KERNEL_COUNTERS] = {{RDS_INFO_COUNTERS, RDS_INFO_COUNTERS}, decode_counter},
    [URDS_KERNEL_SOCKETS] = {{RDS_INFO_SOCKETS, RDS6_INFO_SOCKETS}, decode_socket},
    [URDS_KERNEL_CONNECTIONS] = {{RDS_INFO_CONNECTIONS, RDS6_INFO_CONNECTIONS}, decode_connection},
    [URDS_KERNEL_PATHS] = {{ORACLE_INFO_PATHS, ORACLE_INFO_PATHS6}, NULL},
    [URDS_KERNEL_RECEIVE_QUEUE] = {{RDS_INFO_RECV_MESSAGES, RDS6_INFO_RECV_MESSAGES},
                                   decode_message},
    [URDS_KERNEL_SEND_QUEUE] = {{RDS_INFO_SEND_MESSAGES, RDS6_INFO_SEND_MESSAGES}, decode_message},
    [URDS_KERNEL_RETRANSMIT_QUEUE] = {{RDS_INFO_RETRANS_MESSAGES, RDS6_INFO_RETRANS_MESSAGES},
                                      decode_message},
};

int kernel_read(const struct kernel_socket *socket, enum urds_kernel_table which, bool *ipv6,
                struct kernel_table *table)
{
    int result = kernel_table_read(socket, kinds[which].options[*ipv6], table);

    if (result != -ENOPROTOOPT || !*ipv6)
        return result;
    *ipv6 = false;
    return kernel_table_read(socket, kinds[which].options[false], table);
}

static struct cursor cursor_at(const struct kernel_table *table, size_t index, bool ipv6)
{
    return (struct cursor){table->records + index * table->record_size, table->record_size, 0,
                           ipv6};
}

void kernel_decode(enum urds_kernel_table which, bool ipv6, const struct kernel_table *table,
                   size_t index, struct urds_kernel_row *row)
{
    struct cursor cursor = cursor_at(table, index, ipv6);

    memset(row, 0, sizeof(*row));
    kinds[which].decode(&cursor, row);
}

/* A record of paths has IPv6 addresses in both forms of the table. */
static void visit_paths(struct cursor cursor, urds_kernel_visitor *visit, void *context)
{
    struct urds_kernel_row row;
    struct urds_kernel_connection *path = &row.connection;
    uint8_t count = 0;

    memset(&row, 0, sizeof(row));
    take_ips(&cursor, &row);
    take_text(&cursor, path->transport, TRANSNAMSIZ - 1);
    cursor.offset++;
    path->has_tos = TAKE(&cursor, row.tos);
    TAKE(&cursor, count);
    for (unsigned i = 0; i < max_u32(count, 1) && cursor.offset + PATH_BYTES <= cursor.size; i++) {
        TAKE(&cursor, path->attempt_s);
        TAKE(&cursor, path->connected_s);
        TAKE(&cursor, path->reset_s);
        TAKE(&cursor, path->reason);
        TAKE(&cursor, path->attempts);
        TAKE(&cursor, path->index);
        TAKE(&cursor, path->flags);
        visit(&row, context);
    }
}

void kernel_visit(enum urds_kernel_table which, bool ipv6, const struct kernel_table *table,
                  urds_kernel_visitor *visit, void *context)
{
    struct urds_kernel_row row;

    for (size_t i = 0; i < table->count; i++) {
        if (which == URDS_KERNEL_PATHS) {
            visit_paths(cursor_at(table, i, true), visit, context);
        } else {
            kernel_decode(which, ipv6, table, i, &row);
            visit(&row, context);
        }
    }
}

int urds_kernel_visit(enum urds_kernel_table which, int with_ipv6, urds_kernel_visitor *visit,
                      void *context)
{
    struct kernel_socket socket;
    struct kernel_table table = {0};
    bool ipv6 = with_ipv6;

    if (!visit)
        return refuse_null(__func__, "a function to call");
    if ((size_t)which >= COUNT_OF(kinds))
        return explain(-EINVAL, "kernel RDS has no table %u", which);

    int result = kernel_socket_open(&socket);

    if (result)
        return result;
    result = kernel_read(&socket, which, &ipv6, &table);
    close(socket.fd);
    kernel_visit(which, ipv6, &table, visit, context);
    free(table.records);
    return result ? explain(result, "cannot read kernel RDS's table: %s", strerror(-result)) : 0;
}
