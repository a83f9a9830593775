/* Opening the tcp transport, and its periodic work. */
#include "rds/transport/tcp/tcp.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/socket/tcp_socket.h"
#include "rds/transport/tcp/link.h"

#define TRIM_PERIOD (500 * MILLISECOND)
#define SPARES_KEPT 2U /* one to read into and one to send from */

static void tcp_arm(struct transport *transport)
{
    tcp_watch_all(tcp_of(transport));
    tcp_of(transport)->just_armed = true;
}

static void woken(struct watch *watch, uint32_t events)
{
    (void)events;
    container_of(watch, struct tcp, wake)->just_armed = false;
}

static void tcp_pin(struct transport *transport, const struct frame *frame)
{
    tcp_of(transport)->pool.pinned =
        (struct buffer *)(frame->data - frame->tag - offsetof(struct buffer, bytes));
}

static void tcp_unpin(struct transport *transport)
{
    buffer_pool_unpin(&tcp_of(transport)->pool);
}

static void tcp_describe(struct transport *transport, const struct link *base,
                         struct urds_path *path)
{
    (void)transport;
    if (!base)
        return;
    const struct tcp_link *link = container_of(base, const struct tcp_link, link);
    path->tcp_port = link->port;
    path->peer_tcp_port = link->peer_port;
    socklen_t size = sizeof(path->mtu);
    if (getsockopt(link->socket, IPPROTO_IP, IP_MTU, &path->mtu, &size) < 0)
        getsockopt(link->socket, IPPROTO_IPV6, IPV6_MTU, &path->mtu, &size);
}

static uint64_t tcp_tick(struct transport *transport, uint64_t now)
{
    struct tcp *tcp = tcp_of(transport);
    if (now >= tcp->next_trim) {
        tcp->next_trim = now + TRIM_PERIOD;
        buffer_pool_trim(&tcp->pool, SPARES_KEPT);
    }
    return tcp->pool.spare_count > SPARES_KEPT ? tcp->next_trim : NEVER;
}

static void tcp_free(struct tcp *tcp)
{
    loop_remove(tcp->loop, &tcp->wake);
    if (tcp->epoll >= 0)
        close(tcp->epoll);
    buffer_pool_destroy(&tcp->pool);
    free(tcp);
}

static void tcp_destroy(struct transport *transport)
{
    listener_close(&tcp_of(transport)->listener);
    tcp_free(tcp_of(transport));
}

static const struct transport_ops tcp_ops = {
    .id = URDS_TRANSPORT_TCP,
    .send = tcp_send,
    .batch_add = tcp_batch_add,
    .batch_send = tcp_batch_send,
    .poll = tcp_poll,
    .arm = tcp_arm,
    .pin = tcp_pin,
    .unpin = tcp_unpin,
    .dial = tcp_dial,
    .host_is_silent = tcp_host_is_silent,
    .accept = tcp_accept,
    .reject = tcp_reject,
    .close = tcp_close,
    .describe = tcp_describe,
    .count_packets = tcp_count_packets,
    .tick = tcp_tick,
    .destroy = tcp_destroy,
};

static int start(struct tcp *tcp, const struct transport_config *config)
{
    tcp->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (tcp->epoll < 0)
        return -errno;
    int result = loop_add(tcp->loop, &tcp->wake, WATCH_DATA, tcp->epoll, EPOLLIN);
    if (result < 0)
        return result;
    int fd = tcp_socket_bind(&config->local);
    return fd < 0 ? fd : listener_open(&tcp->listener, config->loop, config->max_peers, fd);
}

int tcp_open(const struct transport_config *config, struct transport **transport)
{
    struct tcp *tcp = malloc(sizeof(*tcp));
    if (!tcp)
        return listener_explain(-ENOMEM, "tcp", &config->local);
    *tcp = (struct tcp){
        .transport = {.ops = &tcp_ops, .credit_pool = SOCKET_CREDIT_POOL},
        .loop = config->loop,
        .wake.ready = woken,
        .listener = {.handshake_size = sizeof(struct tcp_handshake),
                     .on_handshake = tcp_take_request},
    };
    CDS_INIT_LIST_HEAD(&tcp->ready);
    CDS_INIT_LIST_HEAD(&tcp->streaming);
    int result = start(tcp, config);
    if (result < 0) {
        tcp_free(tcp);
        return listener_explain(result, "tcp", &config->local);
    }
    *transport = &tcp->transport;
    return 0;
}
