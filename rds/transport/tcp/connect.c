/* Connecting and accepting tcp links. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/socket/tcp_socket.h"
#include "rds/transport/tcp/link.h"

static struct tcp_link *link_new(struct tcp *tcp, int fd)
{
    struct tcp_link *link = calloc(1, sizeof(*link));
    if (!link)
        return NULL;
    link->link.transport = &tcp->transport;
    link->socket = fd;
    CDS_INIT_LIST_HEAD(&link->ready);
    CDS_INIT_LIST_HEAD(&link->node);
    return link;
}

static bool learn_addresses(struct tcp_link *link, struct urds_addr *local,
                            struct urds_addr *remote)
{
    if (!tcp_socket_addresses(link->socket, local, remote))
        return false;
    link->port = local->port;
    link->peer_port = remote->port;
    return true;
}

static void compose_handshake(struct tcp_link *link, enum tcp_handshake_kind kind,
                              const struct hello_bytes *hello)
{
    link->handshake = (struct tcp_handshake){TCP_MAGIC, (uint8_t)kind, 0, *hello};
}

/* The handshake is the first thing sent, so a connected socket has room for all of it. */
static int send_handshake(struct tcp_link *link)
{
    ssize_t sent = send(link->socket, &link->handshake, sizeof(link->handshake), MSG_NOSIGNAL);
    if (sent < 0)
        return -errno;
    return sent == sizeof(link->handshake) ? 0 : -ENOBUFS;
}

/* Returns -EAGAIN until the whole handshake has arrived, and -EPROTO as soon as the magic is
 * wrong. */
static int receive_handshake(struct tcp_link *link)
{
    ssize_t length = recv(link->socket, (char *)&link->handshake + link->handshake_received,
                          sizeof(link->handshake) - link->handshake_received, 0);
    if (length <= 0)
        return length < 0 ? -errno : -ECONNRESET;
    link->handshake_received += (uint32_t)length;
    if (memcmp(link->handshake.magic, TCP_MAGIC,
               min_u32(link->handshake_received, sizeof(TCP_MAGIC))) != 0)
        return -EPROTO;
    return link->handshake_received < sizeof(link->handshake) ? -EAGAIN : 0;
}

static int establish(struct tcp_link *link)
{
    struct loop *loop = tcp_of(link->link.transport)->loop;
    loop_remove(loop, &link->control);
    int result = loop_add(loop, &link->control, WATCH_FORK_ONLY, link->socket, 0);
    return result < 0 ? result : tcp_start_streaming(link);
}

/* ---- Dialling ---- */

static void fail_dial(struct tcp_link *link, const char *action, int result)
{
    loop_remove(tcp_of(link->link.transport)->loop, &link->control);
    if (result == -EPROTO)
        link_failed(&link->link, URDS_REASON_REJECTED,
                    "the program on that TCP port is not a urds endpoint of this version");
    else
        socket_link_failed(&link->link, action, -result);
}

static void answered(struct watch *watch, uint32_t events)
{
    (void)events;
    struct tcp_link *link = container_of(watch, struct tcp_link, control);
    int result = receive_handshake(link);
    if (result == -EAGAIN)
        return;
    struct tcp_handshake answer = link->handshake;
    if (result == 0 && answer.kind == TCP_REJECT) {
        loop_remove(tcp_of(link->link.transport)->loop, watch);
        link_rejected(&link->link, &answer.hello);
        return;
    }
    if (result == 0)
        result = answer.kind == TCP_ACCEPT ? establish(link) : -EPROTO;
    if (result == 0)
        link_accepted(&link->link, &answer.hello);
    else
        fail_dial(link, "awaiting the listener's answer", result);
}

/* If nothing listens on a port of this host, the kernel may pick that same port as the source, and
 * the socket then connects to itself. */
static bool reached_itself(struct tcp_link *link)
{
    struct urds_addr local, remote;
    return learn_addresses(link, &local, &remote) && local.port == remote.port &&
           IN6_ARE_ADDR_EQUAL(&local.ip, &remote.ip);
}

/* If the connect failed, the send returns its error. */
static void connected(struct watch *watch, uint32_t events)
{
    (void)events;
    struct tcp_link *link = container_of(watch, struct tcp_link, control);
    int result = reached_itself(link) ? -ECONNREFUSED : send_handshake(link);
    if (result == 0) {
        watch->ready = answered;
        loop_modify(tcp_of(link->link.transport)->loop, watch, EPOLLIN);
    } else if (result != -EAGAIN) {
        fail_dial(link, "connect", result);
    }
}

static int start_connect(struct tcp_link *link, const struct route *route)
{
    link->socket = tcp_socket_connect(&route->local, &route->remote, route->tos);
    if (link->socket < 0)
        return link->socket;
    link->control.ready = connected;
    return loop_add(tcp_of(link->link.transport)->loop, &link->control, WATCH_CONTROL, link->socket,
                    EPOLLOUT);
}

struct link *tcp_dial(struct transport *transport, struct peer *peer, const struct route *route,
                      const struct hello_bytes *hello)
{
    struct tcp_link *link = link_new(tcp_of(transport), -1);
    if (!link)
        return NULL;
    link->link.peer = peer;
    compose_handshake(link, TCP_DIAL, hello);
    link->handshake.tos = route->tos;
    int result = start_connect(link, route);
    if (result < 0)
        fail_dial(link, "connect", result);
    else
        connected(&link->control, 0); /* a local connect may have finished already */
    return &link->link;
}

/* TCP doubles the time between its SYNs, so a new socket finds a restored path sooner. */
bool tcp_host_is_silent(const struct link *base)
{
    const struct tcp_link *link = container_of(base, const struct tcp_link, link);
    struct urds_addr local, remote;

    return !tcp_socket_addresses(link->socket, &local, &remote);
}

/* ---- Accepting ---- */

void tcp_take_request(struct listener *listener, int fd)
{
    struct tcp_link *link = link_new(container_of(listener, struct tcp, listener), fd);
    if (!link) {
        close(fd);
        return;
    }
    struct urds_addr local, remote;
    if (receive_handshake(link) < 0 || link->handshake.kind != TCP_DIAL ||
        !learn_addresses(link, &local, &remote)) {
        tcp_reject(&link->link, &(struct hello_bytes){{0}});
        return;
    }
    tcp_socket_set_tos(fd, link->handshake.tos);
    struct hello_bytes hello = link->handshake.hello;
    link_requested(&link->link, &local, &remote, &hello);
}

void tcp_accept(struct link *base, const struct hello_bytes *hello)
{
    struct tcp_link *link = tcp_link_of(base);
    int result = establish(link);
    if (result == 0)
        compose_handshake(link, TCP_ACCEPT, hello);
    else
        compose_handshake(link, TCP_REJECT, &(struct hello_bytes){{0}});
    int sent = send_handshake(link);
    link->failed = result < 0 || sent < 0;
    if (link->failed)
        socket_link_failed(base, "answering a dial", result < 0 ? -result : -sent);
}

void tcp_reject(struct link *link, const struct hello_bytes *hello)
{
    compose_handshake(tcp_link_of(link), TCP_REJECT, hello);
    send_handshake(tcp_link_of(link));
    tcp_close(link);
}
