/* epoll. An instance watches a mirror in place of our socket, so that the kernel does all the rest:
 * edges, one-shot events, nested instances, and threads that are already waiting. The background
 * thread keeps the mirror up to date between the program's calls. */
#include "preload/libc.h"

#include "preload/descriptors.h"
#include "preload/socket.h"

static int create(struct rds_socket *socket)
{
    int pair[2], least = 1;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair))
        return -errno;
    setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &least, sizeof(least));
    socket->mirror = (struct mirror){.exists = true, .shown = pair[0], .hidden = pair[1]};

    int result = background_watch(socket);

    if (result)
        mirror_close(&socket->mirror);
    return result;
}

void mirror_close(struct mirror *mirror)
{
    if (!mirror->exists)
        return;
    close(mirror->shown);
    close(mirror->hidden);
    mirror->exists = false;
}

static void empty(int fd)
{
    while (recv(fd, &(char){0}, 1, 0) > 0)
        continue;
}

static bool add_byte(int fd)
{
    return send(fd, "", 1, MSG_NOSIGNAL) > 0;
}

void mirror_reset(struct mirror *mirror)
{
    empty(mirror->shown);
    empty(mirror->hidden);
    mirror->is_readable = mirror->is_blocked = false;
}

static uint64_t count_arrivals(const struct rds_socket *socket)
{
    uint64_t counters[URDS_RECV_QUEUED + 1] = {0};

    if (socket->mirror.has_edges && socket->endpoint)
        urds_counters(socket->endpoint, counters, URDS_RECV_QUEUED + 1);
    return counters[URDS_RECV_QUEUED];
}

/* After a fork the processes share the mirror, and only the endpoint's owner may change it. */
void mirror_update(struct rds_socket *socket)
{
    struct mirror *mirror = &socket->mirror;
    short events = readiness_events(socket);
    bool is_readable = events & POLLIN, is_blocked = !(events & POLLOUT);

    if (!socket->endpoint)
        return;

    uint64_t arrivals = count_arrivals(socket);

    /* A message behind unread ones is a new edge too. */
    if (mirror->is_readable && (!is_readable || arrivals != mirror->arrivals)) {
        empty(mirror->shown);
        mirror->is_readable = false;
    }
    if (is_readable && !mirror->is_readable)
        mirror->is_readable = add_byte(mirror->hidden);
    if (mirror->is_blocked && !is_blocked)
        empty(mirror->hidden);
    while (is_blocked && !mirror->is_blocked && add_byte(mirror->shown))
        continue;
    mirror->is_blocked = is_blocked;
    mirror->arrivals = arrivals;
    if (socket->has_news && socket->stalls.count)
        background_wake();
}

static int control(struct rds_socket *socket, int epoll, int operation, struct epoll_event *event)
{
    struct mirror *mirror = &socket->mirror;
    int result = mirror->exists ? 0 : create(socket);

    if (result)
        return result;
    if (NEXT(epoll_ctl)(epoll, operation, mirror->shown, event))
        return -errno;
    if (operation == EPOLL_CTL_DEL)
        return 0;

    struct descriptor *descriptor = descriptor_make(epoll);

    if (descriptor)
        descriptor->is_epoll = true;
    mirror->epoll = epoll;
    mirror->has_edges |= (event->events & EPOLLET) != 0;
    return 0;
}

int mirror_control(struct handle handle, int epoll, int operation, struct epoll_event *event)
{
    int result = operation == EPOLL_CTL_DEL ? socket_lock(handle) : socket_use(handle);

    if (result)
        return result;
    result = control(handle.socket, epoll, operation, event);
    socket_unlock(handle.socket);
    return result;
}

/* A wait is a use like any other: it ends a burst, and claims a socket after a fork. */
void mirrors_prepare_wait(int epoll)
{
    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        struct handle handle = handle_of(socket);

        if (socket_lock(handle))
            continue;

        bool is_watched = socket->mirror.exists && socket->mirror.epoll == epoll;
        bool has_work = socket->endpoint ? socket->batch.held_bytes : socket->is_bound;

        if (is_watched)
            socket->batch.is_in_burst = false;
        socket_unlock_quietly(socket);
        if (is_watched && has_work && !socket_use(handle)) {
            batch_end_burst(socket);
            socket_unlock(socket);
        }
    }
}
