/* An endpoint keeps at most 256 sockets (or max_peers, if that is less) whose handshake has not
 * arrived or that are closing, each for 5 s. A new one displaces the oldest. Running out of
 * descriptors stops no existing link. */
#include "rds/socket/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rds/base/error.h"
#include "rds/socket/alarm.h"

#define ACCEPTS_PER_TURN 16 /* so that a flood leaves time for the links */
#define RETRY_PAUSE (50 * MILLISECOND)

struct pending_connection {
    struct pending_socket pending_socket;
    struct watch watch;
    struct listener *listener;
};

static bool has_handshake(const struct listener *listener, int fd)
{
    int waiting = 0;
    return ioctl(fd, FIONREAD, &waiting) == 0 && waiting >= (int)listener->handshake_size;
}

/* Frees the record, and returns its socket. */
static int forget_connection(struct pending_connection *connection)
{
    int fd = connection->watch.fd;
    loop_remove(connection->listener->loop, &connection->watch);
    pending_remove(&connection->listener->pending, &connection->pending_socket);
    free(connection);
    return fd;
}

static void evict_connection(struct pending_socket *pending_socket)
{
    struct pending_connection *connection =
        container_of(pending_socket, struct pending_connection, pending_socket);
    struct listener *listener = connection->listener;
    listener->close_socket(forget_connection(connection));
}

static void connection_ready(struct watch *watch, uint32_t events)
{
    struct pending_connection *connection = container_of(watch, struct pending_connection, watch);
    struct listener *listener = connection->listener;
    if (has_handshake(listener, watch->fd))
        listener->on_handshake(listener, forget_connection(connection));
    else if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))
        evict_connection(&connection->pending_socket);
}

static void await_handshake(struct listener *listener, int fd)
{
    struct pending_connection *connection = malloc(sizeof(*connection));
    if (connection) {
        *connection =
            (struct pending_connection){.watch.ready = connection_ready, .listener = listener};
        /* Edge-triggered, because part of a handshake stays unread. */
        if (loop_add(listener->loop, &connection->watch, WATCH_CONTROL, fd,
                     EPOLLIN | EPOLLRDHUP | EPOLLET) == 0) {
            pending_add(&listener->pending, &connection->pending_socket, evict_connection);
            return;
        }
    }
    free(connection);
    listener->close_socket(fd);
}

/* The socket stays readable while accept fails for lack of a descriptor, so stop watching it for a
 * while. */
static void pause_accepting(struct listener *listener)
{
    loop_modify(listener->loop, &listener->watch, 0);
    alarm_set(&listener->retry, monotonic_now() + RETRY_PAUSE);
}

static void resume_accepting(struct watch *retry, uint32_t events)
{
    (void)events;
    struct listener *listener = container_of(retry, struct listener, retry);
    alarm_set(retry, NEVER);
    loop_modify(listener->loop, &listener->watch, EPOLLIN);
}

static void accept_connections(struct watch *watch, uint32_t events)
{
    (void)events;
    struct listener *listener = container_of(watch, struct listener, watch);
    for (int turn = 0; turn < ACCEPTS_PER_TURN; turn++) {
        int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0 && has_handshake(listener, fd)) {
            listener->on_handshake(listener, fd);
        } else if (fd >= 0) {
            await_handshake(listener, fd);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED) {
            /* accept fails in this way even if no connection is waiting. Only the first turn is
             * sure to have one. */
            if (turn == 0 && !pending_evict_oldest(&listener->pending))
                pause_accepting(listener);
            return;
        }
    }
}

static void close_directly(int fd)
{
    close(fd);
}

int listener_open(struct listener *listener, struct loop *loop, uint32_t max_pending, int fd)
{
    listener->loop = loop;
    if (!listener->close_socket)
        listener->close_socket = close_directly;
    listener->watch.ready = accept_connections;
    int result = pending_open(&listener->pending, loop, max_pending);
    if (result == 0)
        result = alarm_open(loop, &listener->retry, resume_accepting);
    if (result == 0 && listen(fd, LISTEN_BACKLOG) < 0)
        result = -errno;
    if (result == 0)
        result = loop_add(loop, &listener->watch, WATCH_CONTROL, fd, EPOLLIN);
    if (result < 0) {
        alarm_close(loop, &listener->retry);
        pending_close(&listener->pending);
        close(fd);
    }
    return result;
}

void listener_close(struct listener *listener)
{
    int fd = listener->watch.fd;
    loop_remove(listener->loop, &listener->watch);
    /* This frees a TCP port even if a child that has yet to exec holds a copy of the socket. */
    shutdown(fd, SHUT_RDWR);
    for (int connection; (connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        listener->close_socket(connection);
    close(fd);
    alarm_close(listener->loop, &listener->retry);
    pending_close(&listener->pending);
}

static const char *remedy_for(int code)
{
    switch (code) {
    case -EADDRINUSE:
        return "; stop the program that holds the port, or choose another port";
    case -EADDRNOTAVAIL:
        return "; choose an address that `ip address` lists";
    case -EACCES:
        return "; choose a port from 1024 up";
    case -EMFILE:
        return "; raise the limit with `ulimit -n`";
    default:
        return "";
    }
}

int listener_explain(int code, const char *transport, const struct urds_addr *local)
{
    char text[URDS_ADDR_TEXT];
    return explain(code, "cannot listen on %s over %s: %s%s", urds_addr_text(local, text),
                   transport, strerror(-code), remedy_for(code));
}
