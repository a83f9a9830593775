/* Closing a tcp link without losing its last frames.
 *
 * A socket that is closed with bytes unread, or that receives some afterwards, answers with a reset
 * and forgets what it had yet to deliver. So a closed link lingers: it writes the rest, ends its
 * half of the stream, and discards what comes in until the peer ends the other half. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/transport/tcp/link.h"

/* This is more than a socket can hold, but it limits the time spent on a peer that floods us. */
#define DISCARD_MAX (16U << 20)

/* Returns whether the peer may send more. */
static bool discard_input(struct tcp_link *link)
{
    /* With MSG_TRUNC, TCP drops what it has and copies nothing. */
    ssize_t length =
        recvfrom(link->socket, NULL, DISCARD_MAX, MSG_DONTWAIT | MSG_TRUNC, NULL, NULL);
    return length > 0 || (length < 0 && errno == EAGAIN);
}

static void link_free(struct tcp_link *link)
{
    struct tcp *tcp = tcp_of(link->link.transport);
    loop_remove(tcp->loop, &link->control);
    if (link->socket >= 0)
        close(link->socket);
    buffer_give(&tcp->pool, link->out);
    free(link);
}

/* Returns whether there is more to wait for. */
static bool wind_down(struct tcp_link *link)
{
    int result = tcp_write_out(link);
    if (result == 0)
        shutdown(link->socket, SHUT_WR);
    loop_modify(tcp_of(link->link.transport)->loop, &link->control,
                EPOLLIN | (link->out ? EPOLLOUT : 0U));
    return discard_input(link) && (result == 0 || result == -EAGAIN);
}

static void stop_lingering(struct pending_socket *pending_socket)
{
    struct tcp_link *link = container_of(pending_socket, struct tcp_link, closing);
    pending_remove(&tcp_of(link->link.transport)->listener.pending, pending_socket);
    discard_input(link);
    link_free(link);
}

static void linger(struct watch *watch, uint32_t events)
{
    (void)events;
    struct tcp_link *link = container_of(watch, struct tcp_link, control);
    if (!wind_down(link))
        stop_lingering(&link->closing);
}

static bool watch_for_the_end(struct tcp *tcp, struct tcp_link *link)
{
    loop_remove(tcp->loop, &link->control);
    link->control.ready = linger;
    return loop_add(tcp->loop, &link->control, WATCH_CONTROL, link->socket, EPOLLIN) == 0;
}

void tcp_close(struct link *base)
{
    struct tcp *tcp = tcp_of(base->transport);
    struct tcp_link *link = tcp_link_of(base);
    bool working = !link->failed && !cds_list_empty(&link->node);
    tcp_stop_streaming(link);
    buffer_give(&tcp->pool, link->in);
    if (working && watch_for_the_end(tcp, link) && wind_down(link)) {
        pending_add(&tcp->listener.pending, &link->closing, stop_lingering);
    } else {
        link_free(link);
    }
}
