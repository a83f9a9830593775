/* What poll says of a socket, and waking the threads that wait for it. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "preload/socket.h"

#define BESIDE_MESSAGES (URDS_WRITABLE | URDS_EVENT | URDS_NOTICE)

static void take_note(struct rds_socket *socket, int conditions)
{
    unsigned ready = conditions > 0 ? (unsigned)conditions : 0;

    if (ready & URDS_READABLE)
        socket->has_message = true;
    if (ready & URDS_WRITABLE)
        stalls_release(socket);
    if (ready & URDS_EVENT)
        stalls_read_events(socket);
    if (ready & URDS_NOTICE)
        remote_collect_notices(socket);
}

/* An endpoint that is asked for a message stops at the first, and would not see the
 * acknowledgements behind it. */
static unsigned wanted(const struct rds_socket *socket)
{
    return BESIDE_MESSAGES | (socket->has_message ? 0 : URDS_READABLE);
}

void readiness_await(struct rds_socket *socket, int64_t timeout)
{
    if (!socket->endpoint)
        return;
    stalls_check(socket);
    take_note(socket, urds_wait(socket->endpoint, wanted(socket), timeout));
}

void readiness_update(struct rds_socket *socket)
{
    readiness_await(socket, 0);
}

void readiness_arm(struct rds_socket *socket)
{
    int conditions;

    if (!socket->endpoint)
        return;
    stalls_check(socket);
    while ((conditions = urds_arm(socket->endpoint, wanted(socket))) > 0)
        take_note(socket, conditions);
}

short readiness_events(const struct rds_socket *socket)
{
    bool is_readable = socket->has_message || !STAILQ_EMPTY(&socket->kept) || socket->uncongested ||
                       !STAILQ_EMPTY(&socket->remote.notifications);

    return (short)((is_readable ? POLL_READABLE : 0) | (socket->stalls.full ? 0 : POLL_WRITABLE) |
                   (socket->congestion_changed ? POLL_READABLE | POLLWRBAND : 0));
}

int readiness_add_sleeper(struct rds_socket *socket, struct sleeper sleeper)
{
    for (unsigned i = 0; i < socket->sleeper_count; i++) {
        if (socket->sleepers[i].wake_fd == sleeper.wake_fd) {
            socket->sleepers[i].events |= sleeper.events;
            return 0;
        }
    }

    struct sleeper *list = reallocarray(socket->sleepers, socket->sleeper_count + 1, sizeof(*list));

    if (!list)
        return -ENOMEM;
    socket->sleepers = list;
    list[socket->sleeper_count++] = sleeper;
    return 0;
}

void readiness_remove_sleeper(struct rds_socket *socket, int wake_fd)
{
    for (unsigned i = socket->sleeper_count; i--;)
        if (socket->sleepers[i].wake_fd == wake_fd)
            socket->sleepers[i] = socket->sleepers[--socket->sleeper_count];
}

bool readiness_is_awaited(const struct rds_socket *socket)
{
    return socket->sleeper_count || mirror_is_awaited(&socket->mirror);
}

/* Waking a sleeper removes it, so one whose thread was cancelled does not stay for long. */
void readiness_tell(struct rds_socket *socket)
{
    short events = readiness_events(socket);

    for (unsigned i = socket->sleeper_count; i--;) {
        if (socket->has_news || socket->sleepers[i].events & events) {
            eventfd_write(socket->sleepers[i].wake_fd, 1);
            socket->sleepers[i] = socket->sleepers[--socket->sleeper_count];
        }
    }
    if (socket->mirror.exists)
        mirror_update(socket);
    socket->has_news = false;
}

/* While a message waits, epoll needs to hear of nothing but room and new edges. So a program that
 * reads many messages in a row pays for arming only after the last. */
void readiness_pass_on(struct rds_socket *socket)
{
    bool may_skip = !socket->sleeper_count && !socket->stalls.count && !socket->mirror.has_edges;

    if (may_skip)
        readiness_update(socket);
    if (!may_skip || !socket->has_message)
        readiness_arm(socket);
    readiness_tell(socket);
}
