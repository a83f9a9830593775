/* The RDS_INFO options: what the endpoints of this network namespace publish, in the records of a
 * mainline kernel. They are written field by field, as older headers lack the IPv6 ones. */
#include <errno.h>
#include <string.h>

#include "preload/socket.h"

#define COUNTER_NAME_SIZE 32

/* It counts the bytes that do not fit, so that the caller learns how many it needs. */
struct writer {
    uint8_t *buffer;
    size_t room, used;
    bool is_ipv6;
    const struct urds_snapshot *snapshot;
};

static void put(struct writer *writer, const void *bytes, size_t size)
{
    if (writer->used + size <= writer->room)
        memcpy(writer->buffer + writer->used, bytes, size);
    writer->used += size;
}

#define PUT(writer, type, value) put(writer, &(type){(type)(value)}, sizeof(type))

static void put_zeroes(struct writer *writer, size_t size)
{
    while (size--)
        PUT(writer, uint8_t, 0);
}

static void put_name(struct writer *writer, const char *name, size_t size)
{
    size_t length = strnlen(name, size - 1);

    put(writer, name, length);
    put_zeroes(writer, size - length);
}

static void put_ip(struct writer *writer, const struct in6_addr *ip)
{
    if (writer->is_ipv6)
        put(writer, ip, sizeof(*ip));
    else
        PUT(writer, uint32_t, ip->s6_addr32[3]);
}

static void put_ends(struct writer *writer, const struct urds_addr *local,
                     const struct urds_addr *peer)
{
    put_ip(writer, &local->ip);
    put_ip(writer, &peer->ip);
    PUT(writer, uint16_t, htons(local->port));
    PUT(writer, uint16_t, htons(peer->port));
}

/* The IPv6 tables have the IPv4 rows too. */
static bool is_listed(const struct writer *writer, const struct in6_addr *ip)
{
    return writer->is_ipv6 || IN6_IS_ADDR_V4MAPPED(ip);
}

static void put_counters(struct writer *writer)
{
    for (enum urds_counter counter = 0; counter < URDS_COUNTERS; counter++) {
        put_name(writer, urds_counter_name(counter), COUNTER_NAME_SIZE);
        PUT(writer, uint64_t, urds_snapshot_counter(writer->snapshot, counter));
    }
}

static void put_sockets(struct writer *writer)
{
    const struct urds_endpoint_view *view;

    for (size_t i = 0; (view = urds_snapshot_endpoint(writer->snapshot, i)); i++) {
        if (!is_listed(writer, &view->local.ip) && !IN6_IS_ADDR_UNSPECIFIED(&view->local.ip))
            continue;
        PUT(writer, uint32_t, view->send_buffer);
        put_ends(writer, &view->local, &(struct urds_addr){0});
        PUT(writer, uint32_t, view->receive_buffer);
        PUT(writer, uint64_t, view->inode);
    }
}

static void put_messages(struct writer *writer, enum urds_queue queue)
{
    const struct urds_queued_message *message;

    for (size_t i = 0; (message = urds_snapshot_message(writer->snapshot, i)); i++) {
        if (message->queue != queue || !is_listed(writer, &message->peer.ip))
            continue;
        PUT(writer, uint64_t, message->sequence);
        PUT(writer, uint32_t, message->length);
        put_ends(writer, &message->local, &message->peer);
        PUT(writer, uint8_t, 0); /* flags */
        PUT(writer, uint8_t, message->tos);
    }
}

static void put_send_queue(struct writer *writer)
{
    put_messages(writer, URDS_QUEUE_SEND);
}

static void put_retransmit_queue(struct writer *writer)
{
    put_messages(writer, URDS_QUEUE_RETRANSMIT);
}

static void put_receive_queue(struct writer *writer)
{
    put_messages(writer, URDS_QUEUE_RECEIVE);
}

/* The kernel has one connection for all the ports of two addresses. */
struct connection {
    const struct urds_pair_view *totals;
    const struct urds_path *path; /* of a link that is up, or NULL */
    uint8_t flags;
};

static int address_order(const struct urds_link_info *link, const struct urds_pair_view *pair)
{
    return memcmp(&link->local.ip, &pair->local, sizeof(pair->local))
               ?: memcmp(&link->peer.ip, &pair->peer, sizeof(pair->peer));
}

static void add_link(struct connection *connection, const struct urds_link_info *link)
{
    const struct urds_pair_view *totals = connection->totals;

    if (link->peer.scope_id != totals->scope_id || link->path.tos != totals->tos ||
        link->path.transport != totals->transport)
        return;
    if (link->state == URDS_LINK_UP || link->state == URDS_LINK_CONGESTED) {
        connection->path = &link->path;
        connection->flags = RDS_INFO_CONNECTION_FLAG_CONNECTED;
    } else if (!connection->path && link->state == URDS_LINK_CONNECTING) {
        connection->flags = RDS_INFO_CONNECTION_FLAG_CONNECTING;
    }
}

/* Pairs and links are both in order of their addresses. */
static void put_each_connection(struct writer *writer,
                                void (*put_one)(struct writer *, const struct connection *))
{
    const struct urds_snapshot *snapshot = writer->snapshot;
    const struct urds_pair_view *pair;
    const struct urds_link_view *link;

    for (size_t i = 0, first = 0; (pair = urds_snapshot_pair(snapshot, i)); i++) {
        struct connection connection = {.totals = pair};

        while ((link = urds_snapshot_link(snapshot, first)) && address_order(&link->info, pair) < 0)
            first++;
        for (size_t j = first;
             (link = urds_snapshot_link(snapshot, j)) && !address_order(&link->info, pair); j++)
            add_link(&connection, &link->info);
        if (is_listed(writer, &pair->peer))
            put_one(writer, &connection);
    }
}

static void put_connection(struct writer *writer, const struct connection *connection)
{
    const struct urds_pair_view *totals = connection->totals;

    PUT(writer, uint64_t, totals->sent + 1);
    PUT(writer, uint64_t, totals->received ? totals->received + 1 : 0);
    put_ip(writer, &totals->local);
    put_ip(writer, &totals->peer);
    put_name(writer, urds_transport_name(totals->transport), TRANSNAMSIZ);
    PUT(writer, uint8_t, connection->flags);
    if (!writer->is_ipv6)
        PUT(writer, uint8_t, totals->tos);
}

static void put_tcp_connection(struct writer *writer, const struct connection *connection)
{
    const struct urds_path *path = connection->path;

    if (!path || path->transport != URDS_TRANSPORT_TCP)
        return;
    put_ip(writer, &connection->totals->local);
    PUT(writer, uint16_t, htons(path->tcp_port));
    put_ip(writer, &connection->totals->peer);
    PUT(writer, uint16_t, htons(path->peer_tcp_port));
    put_zeroes(writer, 2 * sizeof(uint64_t) + 3 * sizeof(uint32_t)); /* the stream's state */
    if (!writer->is_ipv6)
        PUT(writer, uint8_t, path->tos);
}

static void put_rdma_connection(struct writer *writer, const struct connection *connection)
{
    const struct urds_path *path = connection->path;

    if (!path || path->transport != URDS_TRANSPORT_VERBS)
        return;
    put_ip(writer, &connection->totals->local);
    put_ip(writer, &connection->totals->peer);
    put(writer, &path->gid, sizeof(path->gid));
    put(writer, &path->peer_gid, sizeof(path->peer_gid));
    put_zeroes(writer, 5 * sizeof(uint32_t)); /* the sizes of its rings and pools */
    PUT(writer, uint8_t, path->tos);
    PUT(writer, uint8_t, path->service_level);
    put_zeroes(writer, 2 + sizeof(uint32_t)); /* padding, and the allocations from its cache */
}

static void put_connections(struct writer *writer)
{
    put_each_connection(writer, put_connection);
}

static void put_tcp_connections(struct writer *writer)
{
    put_each_connection(writer, put_tcp_connection);
}

static void put_rdma_connections(struct writer *writer)
{
    put_each_connection(writer, put_rdma_connection);
}

static const struct table {
    int name, record_size;
    bool is_ipv6;
    void (*put)(struct writer *writer);
} tables[] = {
    {RDS_INFO_COUNTERS, 40, false, put_counters},
    {RDS_INFO_CONNECTIONS, 42, false, put_connections},
    {RDS6_INFO_CONNECTIONS, 65, true, put_connections},
    {RDS_INFO_SEND_MESSAGES, 26, false, put_send_queue},
    {RDS6_INFO_SEND_MESSAGES, 50, true, put_send_queue},
    {RDS_INFO_RETRANS_MESSAGES, 26, false, put_retransmit_queue},
    {RDS6_INFO_RETRANS_MESSAGES, 50, true, put_retransmit_queue},
    {RDS_INFO_RECV_MESSAGES, 26, false, put_receive_queue},
    {RDS6_INFO_RECV_MESSAGES, 50, true, put_receive_queue},
    {RDS_INFO_SOCKETS, 28, false, put_sockets},
    {RDS6_INFO_SOCKETS, 52, true, put_sockets},
    {RDS_INFO_TCP_SOCKETS, 41, false, put_tcp_connections},
    {RDS6_INFO_TCP_SOCKETS, 64, true, put_tcp_connections},
    {RDS_INFO_IB_CONNECTIONS, 68, false, put_rdma_connections},
    {RDS6_INFO_IB_CONNECTIONS, 92, true, put_rdma_connections},
};

static int write_table(const struct table *table, void *buffer, socklen_t *length)
{
    struct urds_snapshot *snapshot;

    if ((int)*length < 0)
        return -EINVAL;

    int result = buffer || !*length ? urds_snapshot_take(&snapshot) : -EFAULT;

    if (result)
        return result;

    struct writer writer = {buffer, *length, 0, table->is_ipv6, snapshot};

    table->put(&writer);
    urds_snapshot_free(snapshot);
    *length = (socklen_t)writer.used;
    return writer.used > writer.room ? -ENOSPC : table->record_size;
}

int table_read(int name, void *buffer, socklen_t *length)
{
    for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++)
        if (tables[i].name == name)
            return write_table(&tables[i], buffer, length);
    return -ENOPROTOOPT;
}
