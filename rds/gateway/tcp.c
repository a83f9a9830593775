/* A line over TCP. Only a socket that the lower address dialled carries data; the higher one
 * dials only to knock. A message counts as delivered once TCP has acknowledged its last byte. */
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rds/gateway/gateway.h"
#include "rds/socket/failure.h"

#define BUFFER_SIZE (64U << 10)
#define READS_PER_TURN 4
#define ACK_POLL_FIRST (250 * MICROSECOND) /* nothing wakes us when TCP gets an acknowledgement */
#define ACK_POLL_LAST (20 * MILLISECOND)
#define NEXT_SOCKET_LIFE (10 * SECOND)
#define KEEPALIVE_STEP 5 /* seconds idle, seconds apart, and probes: as the kernel's own */

struct buffer {
    uint32_t start, end;
    uint8_t bytes[BUFFER_SIZE];
};

struct tcp_line {
    struct gw_line base;
    struct watch watch;
    int socket;
    bool connecting, knocking, readable, writes_ended;
    int write_error;
    uint64_t written;
    struct buffer in, out;
};

static struct tcp_line *tcp_line_of(const struct gw_line *line)
{
    return container_of(line, struct tcp_line, base);
}

static bool is_lower(const struct gw_route *route)
{
    return memcmp(&route->local.ip, &route->remote.ip, sizeof(route->local.ip)) < 0;
}

static void fail(struct tcp_line *line, const char *action, int error)
{
    gw_line_fail(&line->base, socket_reason(error), "%s: %s", action, strerror(error));
}

static void set_option(int socket, int level, int name, int value)
{
    setsockopt(socket, level, name, &value, sizeof(value));
}

static void socket_ready(struct watch *watch, uint32_t events)
{
    struct tcp_line *line = container_of(watch, struct tcp_line, watch);

    line->readable |= line->connecting || events != EPOLLOUT;
    gw_touch(line->base.connection);
}

static struct tcp_line *new_line(struct gw_connection *connection, int socket)
{
    struct tcp_line *line = calloc(1, sizeof(*line));

    if (!line) {
        close(socket);
        return NULL;
    }
    gw_line_adopt(connection, &line->base);
    line->socket = socket;
    line->watch.ready = socket_ready;
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_STEP);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_STEP);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_STEP);
    return line;
}

static void watch_socket(struct tcp_line *line)
{
    int result = loop_add(&line->base.connection->gateway->loop, &line->watch, WATCH_DATA,
                          line->socket, EPOLLIN | EPOLLOUT | EPOLLET);

    if (result)
        fail(line, "watching the socket", -result);
}

static int open_socket(const struct urds_addr *local)
{
    return socket(urds_addr_is_ipv4(local) ? AF_INET : AF_INET6,
                  SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void take_next_socket(struct gw_connection *connection)
{
    struct tcp_line *line = new_line(connection, connection->next_socket);

    connection->next_socket = -1;
    if (line) {
        watch_socket(line);
        gw_line_opened(&line->base);
    }
}

static void dial_or_knock(struct gw_connection *connection)
{
    struct gw_route route = connection->route;
    struct sockaddr_storage local, remote;
    int fd = open_socket(&route.local), error = errno;
    struct tcp_line *line = new_line(connection, fd);

    if (!line)
        return;
    route.remote.port = GW_PORT;
    line->connecting = true;
    line->knocking = !is_lower(&route);
    if (fd < 0)
        fail(line, "socket", error);
    else if (bind(fd, (struct sockaddr *)&local, urds_addr_to_sockaddr(&route.local, &local)))
        fail(line, "bind", errno);
    else if (connect(fd, (struct sockaddr *)&remote,
                     urds_addr_to_sockaddr(&route.remote, &remote)) &&
             errno != EINPROGRESS)
        fail(line, "connect", errno);
    else
        watch_socket(line);
}

static void drop_next_socket(struct gw_connection *connection)
{
    if (connection->next_socket >= 0)
        close(connection->next_socket);
    connection->next_socket = -1;
}

/* A socket that the line long outlived was no redial, but one of the kernel's further paths. */
static void tcp_dial(struct gw_connection *connection)
{
    if (connection->gateway->now > connection->next_socket_at + NEXT_SOCKET_LIFE)
        drop_next_socket(connection);
    if (connection->next_socket >= 0)
        take_next_socket(connection);
    else
        dial_or_knock(connection);
}

static void drop_socket(struct tcp_line *line)
{
    loop_remove(&line->base.connection->gateway->loop, &line->watch);
    if (line->socket >= 0)
        close(line->socket);
    line->socket = -1;
}

static void tcp_close(struct gw_line *base)
{
    drop_socket(tcp_line_of(base));
    free(tcp_line_of(base));
}

/* After a knock the line waits, with no socket, for the kernel's dial to replace it. */
static void finish_connecting(struct tcp_line *line)
{
    int error = 0;

    getsockopt(line->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
    line->connecting = false;
    if (error && !(line->knocking && (error == ECONNRESET || error == EPIPE)))
        fail(line, "connect", error);
    else if (line->knocking)
        drop_socket(line);
    else
        gw_line_opened(&line->base);
}

static void end_of_stream(struct tcp_line *line, int error)
{
    if (line->base.leave_by)
        gw_line_left(&line->base);
    else if (!line->base.connection->up)
        gw_line_fail(&line->base, URDS_REASON_REJECTED,
                     "the kernel closed the socket unused: it may still hold an earlier link");
    else if (error)
        fail(line, "the socket", error);
    else
        gw_line_fail(&line->base, URDS_REASON_DISCONNECTED, "the kernel closed the socket");
}

/* The kernel never resends what TCP has acknowledged, so a line ends only once all is read. */
static void receive(struct tcp_line *line)
{
    struct gw_connection *connection = line->base.connection;
    struct buffer *in = &line->in;

    for (int reads = 0; gw_can_receive(connection);) {
        if (in->start < in->end) {
            in->start +=
                (uint32_t)gw_receive_stream(connection, in->bytes + in->start, in->end - in->start);
            continue;
        }
        if (!line->readable || reads++ == READS_PER_TURN)
            return;

        ssize_t length = recv(line->socket, in->bytes, BUFFER_SIZE, 0);

        line->readable = length > 0;
        in->start = 0;
        in->end = length > 0 ? (uint32_t)length : 0;
        if (!length || (length < 0 && errno != EAGAIN))
            end_of_stream(line, length ? errno : line->write_error);
    }
}

static void refill(struct tcp_line *line)
{
    struct buffer *out = &line->out;
    struct gw_piece piece;

    out->start = out->end = 0;
    while (out->end + GW_FRAME_MAX <= BUFFER_SIZE &&
           gw_next_frame(line->base.connection, out->bytes + out->end, &piece)) {
        out->end += piece.offset ? 0 : HEADER_SIZE;
        memcpy(out->bytes + out->end, piece.data, piece.length);
        out->end += piece.length;
    }
}

/* Returns whether it should be called again at once. */
static bool transmit(struct tcp_line *line)
{
    struct buffer *out = &line->out;

    if (out->start == out->end)
        refill(line);
    if (out->start == out->end) {
        line->writes_ended = line->base.leave_by && !shutdown(line->socket, SHUT_WR);
        return false;
    }

    ssize_t length =
        send(line->socket, out->bytes + out->start, out->end - out->start, MSG_NOSIGNAL);

    if (length < 0 && errno != EAGAIN) {
        line->write_error = errno;
        line->writes_ended = line->readable = true;
    }
    if (length < 0)
        return line->writes_ended;
    out->start += (uint32_t)length;
    line->written += (uint64_t)length;
    return true;
}

/* Looks less and less often while nothing is acknowledged. */
static uint64_t collect_acks(struct tcp_line *line)
{
    struct gw_connection *connection = line->base.connection;
    uint64_t now = connection->gateway->now;
    int unacked;

    if (!gw_awaits_kernel(connection))
        return NEVER;
    if (!ioctl(line->socket, SIOCOUTQ, &unacked))
        gw_stream_acknowledged(connection,
                               line->written - min_u64((uint64_t)unacked, line->written));
    if (!gw_awaits_kernel(connection))
        return NEVER;
    return now + min_u64(ACK_POLL_FIRST + (now - connection->progress_at), ACK_POLL_LAST);
}

static uint64_t tcp_pump(struct gw_line *base)
{
    struct tcp_line *line = tcp_line_of(base);

    if (line->connecting && line->readable)
        finish_connecting(line);
    if (!base->open) {
        if (base->leave_by)
            gw_line_left(base);
        return NEVER;
    }
    receive(line);

    bool busy = base->open && !line->writes_ended && transmit(line);
    uint64_t deadline = collect_acks(line);

    if (gw_reader_is_whole(&base->connection->reader))
        return busy ? 0 : base->connection->gateway->now + GW_STALL_RETRY;
    return busy || line->readable ? 0 : deadline;
}

static bool read_route(int socket, struct gw_route *route)
{
    struct sockaddr_storage local, remote;

    *route = (struct gw_route){.carrier = &gw_tcp};
    return !getsockname(socket, (struct sockaddr *)&local, &(socklen_t){sizeof(local)}) &&
           !getpeername(socket, (struct sockaddr *)&remote, &(socklen_t){sizeof(remote)}) &&
           !urds_addr_from_sockaddr(&route->local, (struct sockaddr *)&local) &&
           !urds_addr_from_sockaddr(&route->remote, (struct sockaddr *)&remote);
}

static void tcp_describe(const struct gw_line *base, struct urds_path *path)
{
    struct gw_route route;

    read_route(tcp_line_of(base)->socket, &route);
    path->tcp_port = route.local.port;
    path->peer_tcp_port = route.remote.port;
}

static void dismiss(int socket)
{
    close(socket);
}

static void take_socket(struct listener *listener, int socket)
{
    struct urds_gateway *gateway = container_of(listener, struct urds_gateway, tcp_listener);
    struct gw_connection *connection = NULL;
    struct gw_route route;

    if (!gateway->stopping && read_route(socket, &route) &&
        !IN6_ARE_ADDR_EQUAL(&route.local.ip, &route.remote.ip)) {
        route.local.port = route.remote.port = 0;
        connection = gw_connection_for(gateway, &route);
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
        if (!connection->line || !connection->line->open) {
            take_next_socket(connection);
            return;
        }
    }
    /* If the kernel has restarted, any bytes on the old socket will bring its reset. */
    connection->map_due = connection->up;
    gw_connection_summon(connection);
}

static int tcp_listen(struct urds_gateway *gateway)
{
    struct urds_addr local = gateway->attr.local;
    struct listener *listener = &gateway->tcp_listener;
    struct sockaddr_storage address;

    if (listener->watch.active)
        return 0;
    local.port = GW_PORT;

    int fd = open_socket(&local);

    if (fd < 0 && errno == EAFNOSUPPORT && IN6_IS_ADDR_UNSPECIFIED(&local.ip)) {
        local.ip.s6_addr16[5] = UINT16_MAX; /* a host without IPv6: 0.0.0.0 */
        fd = open_socket(&local);
    }
    if (fd < 0)
        return listener_explain(-errno, "tcp", &local);
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(fd, (struct sockaddr *)&address, urds_addr_to_sockaddr(&local, &address))) {
        int error = errno;

        close(fd);
        return listener_explain(-error, "tcp", &local);
    }
    *listener = (struct listener){.greet = take_socket, .dismiss = dismiss};

    int result = listener_open(
        listener, &(struct transport_config){.loop = &gateway->loop, .max_peers = 1}, fd);

    return result ? listener_explain(result, "tcp", &local) : 0;
}

static void tcp_stop_listening(struct urds_gateway *gateway)
{
    if (gateway->tcp_listener.watch.active)
        listener_close(&gateway->tcp_listener);
}

const struct gw_carrier gw_tcp = {
    .id = URDS_TRANSPORT_TCP,
    .is_stream = true,
    .listen = tcp_listen,
    .stop_listening = tcp_stop_listening,
    .dial = tcp_dial,
    .pump = tcp_pump,
    .describe = tcp_describe,
    .close = tcp_close,
};
