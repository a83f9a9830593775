/* epoll. An instance watches a mirror in place of our socket, so that the kernel does all the rest:
 * edges, one-shot events, nested instances, and threads that are already waiting. The background
 * thread keeps the mirror up to date between the program's calls. */
#include "preload/libc.h"

#include <stdlib.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

static int create(struct rds_socket *socket, int fd)
{
    int pair[2], least = 1;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair))
        return -errno;
    setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &least, sizeof(least));
    socket->mirror = (struct mirror){.exists = true,
                                     .shown = pair[0],
                                     .hidden = pair[1],
                                     .shown_id = file_id_of(pair[0]),
                                     .hidden_id = file_id_of(pair[1]),
                                     .first_fd = fd};

    int result = background_watch(socket);

    if (result)
        mirror_close(&socket->mirror);
    return result;
}

void mirror_close(struct mirror *mirror)
{
    if (!mirror->exists)
        return;
    for (unsigned i = 0; i < mirror->copy_count; i++)
        file_close_if_is(mirror->copies[i].shown, mirror->shown_id);
    free(mirror->copies);
    free(mirror->epolls);
    file_close_if_is(mirror->shown, mirror->shown_id);
    file_close_if_is(mirror->hidden, mirror->hidden_id);
    *mirror = (struct mirror){0};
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
    /* Room can come back before the mirror has shown a refusal, and congestion never shows. The
     * program waits for an edge all the same, which taking a byte out of the pair makes. */
    bool needs_edge = mirror->has_edges && socket->has_news && !is_blocked && !mirror->is_blocked;

    if (needs_edge)
        add_byte(mirror->shown);
    if (needs_edge || (mirror->is_blocked && !is_blocked))
        empty(mirror->hidden);
    while (is_blocked && !mirror->is_blocked && add_byte(mirror->shown))
        continue;
    mirror->is_blocked = is_blocked;
    mirror->arrivals = arrivals;
    if (socket->has_news && socket->stalls.count)
        background_wake();
}

/* An instance knows an entry by its descriptor's number too, so each of the program's descriptors
 * for the socket needs one of ours. */
static int shown_for(struct mirror *mirror, int fd)
{
    if (fd == mirror->first_fd)
        return mirror->shown;
    for (unsigned i = 0; i < mirror->copy_count; i++)
        if (mirror->copies[i].fd == fd)
            return mirror->copies[i].shown;

    struct mirror_copy *copies =
        reallocarray(mirror->copies, mirror->copy_count + 1, sizeof(*copies));

    if (!copies)
        return -ENOMEM;
    mirror->copies = copies;

    int shown = fcntl(mirror->shown, F_DUPFD_CLOEXEC, 0);

    if (shown < 0)
        return -errno;
    copies[mirror->copy_count++] = (struct mirror_copy){fd, shown};
    return shown;
}

static int *find_epoll(const struct mirror *mirror, int epoll)
{
    for (unsigned i = 0; i < mirror->epoll_count; i++)
        if (mirror->epolls[i] == epoll)
            return &mirror->epolls[i];
    return NULL;
}

static int change_entry(struct mirror *mirror, int shown, int epoll, int operation,
                        struct epoll_event *event)
{
    int *known = find_epoll(mirror, epoll);
    bool is_new = operation == EPOLL_CTL_ADD || (operation == EPOLL_CTL_MOD && !known);

    if (is_new) {
        int *epolls = reallocarray(mirror->epolls, mirror->epoll_count + 1, sizeof(*epolls));

        if (!epolls)
            return -ENOMEM;
        mirror->epolls = epolls;
    }
    if (NEXT(epoll_ctl)(epoll, operation, shown, event))
        return -errno;
    if (is_new)
        mirror->epolls[mirror->epoll_count++] = epoll;
    else if (operation == EPOLL_CTL_DEL && known)
        *known = mirror->epolls[--mirror->epoll_count];
    return 0;
}

static int control(struct rds_socket *socket, int fd, int epoll, int operation,
                   struct epoll_event *event)
{
    struct mirror *mirror = &socket->mirror;
    int result = mirror->exists ? 0 : create(socket, fd);
    int shown = result ?: shown_for(mirror, fd);

    if (shown < 0)
        return shown;
    result = change_entry(mirror, shown, epoll, operation, event);
    if (result || operation == EPOLL_CTL_DEL)
        return result;

    struct descriptor *descriptor = descriptor_make(epoll);

    if (descriptor)
        descriptor->is_epoll = true;
    mirror->has_edges |= (event->events & EPOLLET) != 0;
    return 0;
}

int mirror_control(struct handle handle, int fd, int epoll, int operation,
                   struct epoll_event *event)
{
    int result = operation == EPOLL_CTL_DEL ? socket_lock(handle) : socket_use(handle);

    if (result)
        return result;
    result = control(handle.socket, fd, epoll, operation, event);
    socket_unlock(handle.socket);
    return result;
}

bool mirror_is_awaited(const struct mirror *mirror)
{
    for (unsigned i = 0; i < mirror->epoll_count; i++) {
        const struct descriptor *epoll = descriptor_find(mirror->epolls[i]);

        if (epoll && epoll->waits)
            return true;
    }
    return false;
}

/* A wait is a use like any other: it ends a burst, and claims a socket after a fork. */
void mirrors_prepare_wait(int epoll)
{
    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        struct handle handle = handle_of(socket);

        if (socket_lock(handle))
            continue;

        bool is_watched = find_epoll(&socket->mirror, epoll);
        bool has_work = socket->endpoint ? socket->batch.held_bytes : socket->is_bound;

        if (is_watched)
            socket->batch.is_in_burst = socket->is_unasked = false;
        socket_unlock_quietly(socket);
        if (is_watched && has_work && !socket_use(handle)) {
            batch_end_burst(socket);
            socket_unlock(socket);
        }
    }
}
