/* The C library's calls that wait for descriptors. */
#include "preload/libc.h"

#include <stdlib.h>
#include <sys/param.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

#define SETS 3 /* of select: readable, writable and exceptional */

/* glibc declares that poll only writes its array, so gcc would take reading it for a mistake. */
static __attribute__((noinline)) bool has_our_socket(struct pollfd *fds, nfds_t count)
{
    for (nfds_t i = 0; fds && i < count; i++)
        if (descriptor_socket(fds[i].fd))
            return true;
    return false;
}

static int poll_until(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                      const sigset_t *mask)
{
    int64_t deadline = wait_deadline(timeout);

    return deadline < 0 ? (int)deadline : wait_in_poll(fds, count, deadline, mask);
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    if (!all_sockets || !has_our_socket(fds, count))
        return NEXT(poll)(fds, count, timeout_ms);

    const struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * NS_PER_MS};

    return (int)libc_result(poll_until(fds, count, timeout_ms < 0 ? NULL : &timeout, NULL));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask)
{
    if (!all_sockets || !has_our_socket(fds, count))
        return NEXT(ppoll)(fds, count, timeout, mask);
    return (int)libc_result(poll_until(fds, count, timeout, mask));
}

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size)
{
    if (count > size / sizeof(*fds))
        __chk_fail();
    return poll(fds, count, timeout_ms);
}

EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size)
{
    if (count > size / sizeof(*fds))
        __chk_fail();
    return ppoll(fds, count, timeout, mask);
}

/* ---- select ---- */

static const short asked_by_set[SETS] = {POLLIN, POLLOUT, POLLPRI};
static const short counted_by_set[SETS] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};

static short events_asked(fd_set *const sets[SETS], int fd)
{
    int events = 0;

    for (int i = 0; i < SETS; i++)
        if (sets[i] && FD_ISSET(fd, sets[i]))
            events |= asked_by_set[i];
    return (short)events;
}

/* select refuses a closed descriptor inside the kernel's table, and ignores one beyond it. */
static bool is_in_table(int fd)
{
    if (NEXT(fcntl)(fd, F_GETFD) >= 0)
        return true;

    fd_set *set = calloc((size_t)fd / FD_SETSIZE + 1, sizeof(*set));

    if (!set)
        return false;
    FD_SET(fd % FD_SETSIZE, &set[fd / FD_SETSIZE]);

    bool is_refused =
        NEXT(select)(fd + 1, set, NULL, NULL, &(struct timeval){0}) < 0 && errno == EBADF;

    free(set);
    return is_refused;
}

/* A program may give a limit far above the size of its sets, since the kernel reads them only as
 * far as its table of descriptors goes. That table's size is a power of two. */
static int limit_of_sets(int limit)
{
    int64_t size = NFDBITS;

    if (limit <= FD_SETSIZE)
        return limit;
    while (size < limit && is_in_table((int)size))
        size *= 2;
    return (int)MIN(size, limit);
}

static bool sets_have_our_socket(int limit, fd_set *const sets[SETS])
{
    for (int fd = 0; fd < limit && fd <= descriptors_highest_socket; fd++)
        if (descriptor_socket(fd) && events_asked(sets, fd))
            return true;
    return false;
}

static int count_for_sets(struct pollfd *fds, nfds_t count)
{
    int ready = 0;

    for (struct pollfd *fd = fds; fd < fds + count; fd++) {
        int counted = 0;

        if (fd->revents & POLLNVAL)
            return -EBADF;
        for (int i = 0; i < SETS; i++)
            if (fd->events & asked_by_set[i] && fd->revents & counted_by_set[i])
                counted |= asked_by_set[i];
        /* poll reports a hang-up even where select does not, and would do so again at once. */
        if (fd->revents && !counted)
            fd->fd = -1;
        fd->revents = (short)counted;
        ready += __builtin_popcount((unsigned)counted);
    }
    return ready;
}

static void write_sets(int limit, fd_set *const sets[SETS], const struct pollfd *fds, nfds_t count)
{
    for (int i = 0; i < SETS; i++) {
        for (int fd = 0; sets[i] && fd < limit; fd++)
            FD_CLR(fd, sets[i]);
        for (nfds_t j = 0; sets[i] && j < count; j++)
            if (fds[j].revents & asked_by_set[i])
                FD_SET(fds[j].fd, sets[i]);
    }
}

static int select_until(int limit, fd_set *const sets[SETS], int64_t deadline, const sigset_t *mask)
{
    struct pollfd *fds = deadline < 0 ? NULL : calloc((size_t)limit, sizeof(*fds));
    nfds_t count = 0;
    int ready;

    if (!fds)
        return deadline < 0 ? (int)deadline : -ENOMEM;
    for (int fd = 0; fd < limit; fd++)
        if (events_asked(sets, fd))
            fds[count++] = (struct pollfd){.fd = fd, .events = events_asked(sets, fd)};
    while ((ready = wait_in_poll(fds, count, deadline, mask)) > 0 &&
           !(ready = count_for_sets(fds, count)))
        continue;
    if (ready >= 0)
        write_sets(limit, sets, fds, count);
    free(fds);
    return ready;
}

EXPORT int pselect(int limit, fd_set *readable, fd_set *writable, fd_set *exceptional,
                   const struct timespec *timeout, const sigset_t *mask)
{
    fd_set *const sets[SETS] = {readable, writable, exceptional};

    if (!sets_have_our_socket(limit, sets))
        return NEXT(pselect)(limit, readable, writable, exceptional, timeout, mask);
    return (int)libc_result(select_until(limit_of_sets(limit), sets, wait_deadline(timeout), mask));
}

EXPORT int select(int limit, fd_set *readable, fd_set *writable, fd_set *exceptional,
                  struct timeval *timeout)
{
    fd_set *const sets[SETS] = {readable, writable, exceptional};

    if (!sets_have_our_socket(limit, sets))
        return NEXT(select)(limit, readable, writable, exceptional, timeout);
    if (!timeout)
        return (int)libc_result(select_until(limit_of_sets(limit), sets, NEVER, NULL));

    struct timespec time = {timeout->tv_sec + timeout->tv_usec / 1000000,
                            timeout->tv_usec % 1000000 * NS_PER_US};
    int64_t deadline = wait_deadline(&time);
    int ready = select_until(limit_of_sets(limit), sets, deadline, NULL);

    time = wait_time_left(deadline);
    *timeout = (struct timeval){time.tv_sec, time.tv_nsec / NS_PER_US};
    return (int)libc_result(ready);
}

/* ---- epoll ---- */

EXPORT int epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? (int)libc_result(mirror_control(handle_of(ours), fd, epoll, operation, event))
                : NEXT(epoll_ctl)(epoll, operation, fd, event);
}

/* The wait is counted before it claims the sockets, so none can leave between the two. Returns
 * whether the instance has had any. */
static bool begin_wait(int epoll)
{
    struct descriptor *descriptor = descriptor_find(epoll);

    if (!descriptor || !descriptor->is_epoll)
        return false;
    epoll_waits_begin(descriptor);
    mirrors_prepare_wait(epoll);
    return true;
}

static int end_wait(bool is_counted, int result)
{
    if (is_counted)
        epoll_waits_end();
    return result;
}

EXPORT int epoll_wait(int epoll, struct epoll_event *events, int room, int timeout_ms)
{
    bool is_counted = begin_wait(epoll);

    return end_wait(is_counted, NEXT(epoll_wait)(epoll, events, room, timeout_ms));
}

EXPORT int epoll_pwait(int epoll, struct epoll_event *events, int room, int timeout_ms,
                       const sigset_t *mask)
{
    bool is_counted = begin_wait(epoll);

    return end_wait(is_counted, NEXT(epoll_pwait)(epoll, events, room, timeout_ms, mask));
}

#if __GLIBC_PREREQ(2, 35)
EXPORT int epoll_pwait2(int epoll, struct epoll_event *events, int room,
                        const struct timespec *timeout, const sigset_t *mask)
{
    bool is_counted = begin_wait(epoll);

    return end_wait(is_counted, NEXT(epoll_pwait2)(epoll, events, room, timeout, mask));
}
#endif
