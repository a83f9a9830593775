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

struct caller {
    struct pending_socket pending_socket;
    struct watch watch;
    struct listener *listener;
};

static bool has_greeted(const struct listener *listener, int fd)
{
    int waiting = 0;
    return ioctl(fd, FIONREAD, &waiting) == 0 && waiting >= (int)listener->greeting_size;
}

/* Returns the caller's socket. */
static int forget_caller(struct caller *caller)
{
    int fd = caller->watch.fd;
    loop_remove(caller->listener->loop, &caller->watch);
    pending_remove(&caller->listener->pending, &caller->pending_socket);
    free(caller);
    return fd;
}

static void evict_caller(struct pending_socket *pending_socket)
{
    struct caller *caller = container_of(pending_socket, struct caller, pending_socket);
    struct listener *listener = caller->listener;
    listener->close_socket(forget_caller(caller));
}

static void caller_ready(struct watch *watch, uint32_t events)
{
    struct caller *caller = container_of(watch, struct caller, watch);
    struct listener *listener = caller->listener;
    if (has_greeted(listener, watch->fd))
        listener->on_greeting(listener, forget_caller(caller));
    else if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))
        evict_caller(&caller->pending_socket);
}

static void await_greeting(struct listener *listener, int fd)
{
    struct caller *caller = malloc(sizeof(*caller));
    if (caller) {
        *caller = (struct caller){.watch.ready = caller_ready, .listener = listener};
        /* Edge-triggered, because part of a greeting stays unread. */
        if (loop_add(listener->loop, &caller->watch, WATCH_CONTROL, fd,
                     EPOLLIN | EPOLLRDHUP | EPOLLET) == 0) {
            pending_add(&listener->pending, &caller->pending_socket, evict_caller);
            return;
        }
    }
    free(caller);
    listener->close_socket(fd);
}

/* The socket stays readable while accept fails for want of a descriptor, so stop watching it. */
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

static void accept_callers(struct watch *watch, uint32_t events)
{
    (void)events;
    struct listener *listener = container_of(watch, struct listener, watch);
    for (int turn = 0; turn < ACCEPTS_PER_TURN; turn++) {
        int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0 && has_greeted(listener, fd)) {
            listener->on_greeting(listener, fd);
        } else if (fd >= 0) {
            await_greeting(listener, fd);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED) {
            /* Only the first turn knows that someone is waiting for the descriptor. */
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
    listener->watch.ready = accept_callers;
    int result = pending_open(&listener->pending, loop, max_pending);
    if (result == 0)
        result = alarm_open(loop, &listener->retry, resume_accepting);
    if (result == 0 && listen(fd, SOMAXCONN) < 0)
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
    for (int caller; (caller = accept4(fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        listener->close_socket(caller);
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
