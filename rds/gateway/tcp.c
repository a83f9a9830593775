/* A link over TCP. Kernel RDS carries data only on a socket that the lower address has dialled. The
 * higher address connects only to prompt the lower one to dial. A message counts as delivered once
 * TCP has acknowledged its last byte.
 *
 * A kernel may reconnect while we are still reading its old socket. We keep only the newest
 * socket that waits, for up to NEXT_SOCKET_LIFE, and what the kernel sent on one that we drop is
 * lost. */
#include <errno.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rds/gateway/gateway.h"
#include "rds/socket/failure.h"
#include "rds/socket/tcp_socket.h"

#define BUFFER_SIZE (64U << 10)
#define READS_PER_TURN 4
#define ACK_POLL_FIRST (250 * MICROSECOND) /* nothing wakes us when TCP gets an acknowledgement */
#define ACK_POLL_LAST (20 * MILLISECOND)
#define NEXT_SOCKET_LIFE (10 * SECOND)
/* These are the values that kernel RDS uses on its own sockets. */
#define KEEPALIVE_SECONDS 5
#define KEEPALIVE_PROBES 5

struct gw_tcp_buffer {
    uint32_t start, end;
    uint8_t bytes[BUFFER_SIZE];
};

struct gw_tcp_link {
    struct gw_link base;
    struct watch watch;
    int socket;
    bool connecting, only_prompts, readable, writes_ended;
    int write_error;
    uint64_t written;
    struct gw_tcp_buffer in, out;
};

static struct gw_tcp_link *tcp_link_of(const struct gw_link *link)
{
    return container_of(link, struct gw_tcp_link, base);
}

static bool is_lower(const struct gw_route *route)
{
    return memcmp(&route->local.ip, &route->remote.ip, sizeof(route->local.ip)) < 0;
}

static void fail(struct gw_tcp_link *link, const char *action, int error)
{
    struct cause cause = socket_failure(action, error);

    gw_link_fail(&link->base, cause.reason, "%s", cause.detail);
}

static void socket_ready(struct watch *watch, uint32_t events)
{
    struct gw_tcp_link *link = container_of(watch, struct gw_tcp_link, watch);

    link->readable |= link->connecting || events != EPOLLOUT;
    gw_connection_schedule(link->base.connection);
}

static struct gw_tcp_link *new_link(struct gw_connection *connection, int socket)
{
    struct gw_tcp_link *link = calloc(1, sizeof(*link));

    if (!link) {
        if (socket >= 0)
            close(socket);
        return NULL;
    }
    gw_link_attach(connection, &link->base);
    link->socket = socket;
    link->watch.ready = socket_ready;
    if (socket >= 0)
        tcp_socket_keep_alive(socket, KEEPALIVE_SECONDS, KEEPALIVE_PROBES);
    return link;
}

static void watch_socket(struct gw_tcp_link *link)
{
    int result = loop_add(&link->base.connection->gateway->loop, &link->watch, WATCH_DATA,
                          link->socket, EPOLLIN | EPOLLOUT | EPOLLET);

    if (result)
        fail(link, "watching the socket", -result);
}

static void take_next_socket(struct gw_connection *connection)
{
    struct gw_tcp_link *link = new_link(connection, connection->next_socket);

    connection->next_socket = -1;
    if (link) {
        watch_socket(link);
        gw_link_opened(&link->base);
    }
}

static void start_connect(struct gw_connection *connection)
{
    struct gw_route route = connection->route;

    route.remote.port = GW_PORT;

    int fd = tcp_socket_connect(&route.local, &route.remote, 0);
    struct gw_tcp_link *link = new_link(connection, fd);

    if (!link)
        return;
    link->connecting = true;
    link->only_prompts = !is_lower(&route);
    if (fd < 0)
        fail(link, "connect", -fd);
    else
        watch_socket(link);
}

static void drop_next_socket(struct gw_connection *connection)
{
    if (connection->next_socket >= 0)
        close(connection->next_socket);
    connection->next_socket = -1;
}

/* If the link lived on long after the kernel's next socket arrived, that socket was not a redial.
 * It was one of the kernel's additional paths. */
static void tcp_dial(struct gw_connection *connection)
{
    if (connection->gateway->now > connection->next_socket_at + NEXT_SOCKET_LIFE)
        drop_next_socket(connection);
    if (connection->next_socket >= 0)
        take_next_socket(connection);
    else
        start_connect(connection);
}

static void drop_socket(struct gw_tcp_link *link)
{
    loop_remove(&link->base.connection->gateway->loop, &link->watch);
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
}

static void tcp_close(struct gw_link *base)
{
    drop_socket(tcp_link_of(base));
    free(tcp_link_of(base));
}

/* After a prompt, the link waits without a socket until the kernel's dial replaces it. */
static void finish_connecting(struct gw_tcp_link *link)
{
    int error = 0;

    getsockopt(link->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
    link->connecting = false;
    if (error && !(link->only_prompts && (error == ECONNRESET || error == EPIPE)))
        fail(link, "connect", error);
    else if (link->only_prompts)
        drop_socket(link);
    else
        gw_link_opened(&link->base);
}

static void end_of_stream(struct gw_tcp_link *link, int error)
{
    if (link->base.shutdown_deadline)
        gw_link_finish_shutdown(&link->base);
    else if (!link->base.connection->up)
        gw_link_fail(&link->base, URDS_REASON_REJECTED,
                     "the kernel closed the socket unused: it may still hold an earlier link");
    else if (error)
        fail(link, "the socket", error);
    else
        gw_link_fail(&link->base, URDS_REASON_DISCONNECTED, "the kernel closed the socket");
}

/* The kernel never resends what TCP has acknowledged, so a link ends only after everything has been
 * read. */
static void receive(struct gw_tcp_link *link)
{
    struct gw_connection *connection = link->base.connection;
    struct gw_tcp_buffer *in = &link->in;

    for (int reads = 0; gw_can_receive(connection);) {
        if (in->start < in->end) {
            in->start +=
                (uint32_t)gw_receive_stream(connection, in->bytes + in->start, in->end - in->start);
            continue;
        }
        if (!link->readable || reads++ == READS_PER_TURN)
            return;

        ssize_t length = recv(link->socket, in->bytes, BUFFER_SIZE, 0);

        link->readable = length > 0;
        in->start = 0;
        in->end = length > 0 ? (uint32_t)length : 0;
        if (!length || (length < 0 && errno != EAGAIN))
            end_of_stream(link, length ? errno : link->write_error);
    }
}

static void refill(struct gw_tcp_link *link)
{
    struct gw_tcp_buffer *out = &link->out;
    struct gw_fragment fragment;

    out->start = out->end = 0;
    while (out->end + GW_FRAME_MAX <= BUFFER_SIZE &&
           gw_next_frame(link->base.connection, out->bytes + out->end, &fragment)) {
        out->end += fragment.offset ? 0 : HEADER_SIZE;
        memcpy(out->bytes + out->end, fragment.data, fragment.length);
        out->end += fragment.length;
    }
}

/* Returns whether it should be called again at once. */
static bool transmit(struct gw_tcp_link *link)
{
    struct gw_tcp_buffer *out = &link->out;

    if (out->start == out->end)
        refill(link);
    if (out->start == out->end) {
        link->writes_ended = link->base.shutdown_deadline && !shutdown(link->socket, SHUT_WR);
        return false;
    }

    ssize_t length =
        send(link->socket, out->bytes + out->start, out->end - out->start, MSG_NOSIGNAL);

    if (length < 0 && errno != EAGAIN) {
        link->write_error = errno;
        link->writes_ended = link->readable = true;
    }
    if (length < 0)
        return link->writes_ended;
    out->start += (uint32_t)length;
    link->written += (uint64_t)length;
    return true;
}

/* Checks for acknowledgements, less and less often while none arrive. */
static uint64_t collect_acks(struct gw_tcp_link *link)
{
    struct gw_connection *connection = link->base.connection;
    uint64_t now = connection->gateway->now;
    int unacked;

    if (!gw_awaits_kernel(connection))
        return NEVER;
    if (!ioctl(link->socket, SIOCOUTQ, &unacked))
        gw_stream_acknowledged(connection,
                               link->written - min_u64((uint64_t)unacked, link->written));
    if (!gw_awaits_kernel(connection))
        return NEVER;
    return now + min_u64(ACK_POLL_FIRST + (now - connection->progress_at), ACK_POLL_LAST);
}

static uint64_t tcp_progress(struct gw_link *base)
{
    struct gw_tcp_link *link = tcp_link_of(base);

    if (link->connecting && link->readable)
        finish_connecting(link);
    if (!base->open) {
        if (base->shutdown_deadline)
            gw_link_finish_shutdown(base);
        return NEVER;
    }
    receive(link);

    bool busy = base->open && !link->writes_ended && transmit(link);
    uint64_t deadline = collect_acks(link);

    if (gw_reader_is_whole(&base->connection->reader))
        return busy ? 0 : base->connection->gateway->now + GW_STALL_RETRY;
    return busy || link->readable ? 0 : deadline;
}

static bool read_route(int socket, struct gw_route *route)
{
    *route = (struct gw_route){.transport = &gw_tcp};
    return tcp_socket_addresses(socket, &route->local, &route->remote);
}

static void tcp_describe(const struct gw_link *base, struct urds_path *path)
{
    struct gw_route route;

    read_route(tcp_link_of(base)->socket, &route);
    path->tcp_port = route.local.port;
    path->peer_tcp_port = route.remote.port;
}

static void take_socket(struct listener *listener, int socket)
{
    struct urds_gateway *gateway = container_of(listener, struct urds_gateway, tcp_listener);
    struct gw_connection *connection = NULL;
    struct gw_route route;

    if (!gateway->stopping && read_route(socket, &route) &&
        !IN6_ARE_ADDR_EQUAL(&route.local.ip, &route.remote.ip)) {
        route.local.port = route.remote.port = 0;
        connection = gw_connection_get(gateway, &route);
    }
    if (!connection || is_lower(&route))
        close(socket);
    if (!connection)
        return;
    /* A kernel redials and sends at once, so TCP may have acknowledged messages on this socket
     * before we have seen the old one end. Closing either unread would lose them. */
    if (!is_lower(&route)) {
        drop_next_socket(connection);
        connection->next_socket = socket;
        connection->next_socket_at = gateway->now;
        if (!connection->link || !connection->link->open) {
            take_next_socket(connection);
            return;
        }
    }
    /* If the kernel has restarted, any bytes on the old socket will bring its reset. */
    connection->map_due = connection->up;
    gw_connection_request_dial(connection);
}

static int tcp_listen(struct urds_gateway *gateway)
{
    struct urds_addr local = gateway->attr.local;
    struct listener *listener = &gateway->tcp_listener;

    if (listener->watch.active)
        return 0;
    local.port = GW_PORT;
    *listener = (struct listener){.on_handshake = take_socket};

    int fd = tcp_socket_bind(&local);
    int result = fd < 0 ? fd : listener_open(listener, &gateway->loop, 1, fd);

    return result ? listener_explain(result, "tcp", &local) : 0;
}

static void tcp_stop_listening(struct urds_gateway *gateway)
{
    if (gateway->tcp_listener.watch.active)
        listener_close(&gateway->tcp_listener);
}

const struct gw_transport gw_tcp = {
    .id = URDS_TRANSPORT_TCP,
    .is_stream = true,
    .listen = tcp_listen,
    .stop_listening = tcp_stop_listening,
    .dial = tcp_dial,
    .progress = tcp_progress,
    .describe = tcp_describe,
    .close = tcp_close,
};
