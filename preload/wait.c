/* Waiting for our sockets and other descriptors together: a brief spin, and then ppoll.
 *
 * No socket is locked during ppoll. Signals are blocked between sleeps, since one whose handler ran
 * there would not end the wait. */
#include "preload/libc.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "preload/descriptors.h"
#include "preload/socket.h"
#include "preload/waker.h"

#define LONGEST_SPIN (50 * NS_PER_US)
#define SHORTEST_SPIN (2 * NS_PER_US)
#define WAITS_BETWEEN_TRIAL_SPINS 64U
/* Finding the handlers that have SA_RESTART takes a system call for each signal. So a send or
 * receive first waits this long, which is usually enough, with all blocked but those that were last
 * found to interrupt it. If those were blocked too, another thread would take them. */
#define SIGNAL_DELAY (10 * NS_PER_MS)
#define OWN_DESCRIPTORS 2 /* the waker's */
#define DESCRIPTORS_ON_STACK 32

atomic_bool waits_never_spin;

struct wait {
    struct pollfd *fds; /* the caller's */
    nfds_t count, others;
    struct handle *handles; /* one for each; the socket is NULL if it is not ours */
    struct pollfd *kernel;  /* what the kernel waits for: one for each, and then our own */
    int64_t deadline;
    int64_t wake_at; /* the end of this sleep */
    bool is_call;
    unsigned releases;
    const sigset_t *mask; /* during a sleep, or NULL for the thread's own */
    struct waker *waker;
};

int64_t wait_deadline(const struct timespec *timeout)
{
    if (!timeout)
        return NEVER;
    if (timeout->tv_sec < 0 || timeout->tv_nsec < 0 || timeout->tv_nsec >= NS_PER_S)
        return -EINVAL;
    if (!timeout->tv_sec && !timeout->tv_nsec)
        return 0;
    return clock_now_ns() + MIN(timeout->tv_sec, INT32_MAX) * NS_PER_S + timeout->tv_nsec;
}

struct timespec wait_time_left(int64_t deadline)
{
    int64_t now = clock_now_ns(), left = deadline > now ? deadline - now : 0;

    return (struct timespec){left / NS_PER_S, left % NS_PER_S};
}

static short events_of(const struct wait *wait, struct rds_socket *socket, short wanted)
{
    if (wait->is_call && wanted == POLLOUT)
        return socket->stalls.releases == wait->releases ? 0 : POLLOUT;
    return (short)(readiness_events(socket) & wanted);
}

/* As in the kernel, one poll reports a change in congestion. */
static void note_reported(struct rds_socket *socket, short events)
{
    if (events & (POLL_READABLE | POLLWRBAND))
        socket->congestion_changed = false;
}

static short events_of_failure(int error)
{
    return error == -EBADF ? POLLNVAL : POLLERR;
}

static short look_at_socket(struct wait *wait, nfds_t i)
{
    struct rds_socket *socket = wait->handles[i].socket;
    int error = socket_use(wait->handles[i]);

    if (error)
        return events_of_failure(error);
    if (wait->waker)
        readiness_remove_sleeper(socket, wait->waker->wake_fd);
    batch_end_burst(socket);
    readiness_update(socket);

    short events = events_of(wait, socket, wait->fds[i].events);

    note_reported(socket, events);
    socket_unlock(socket);
    return events;
}

/* Takes the results for other descriptors from the last system call. */
static int count_ready(struct wait *wait)
{
    int ready = 0;

    for (nfds_t i = 0; i < wait->count; i++) {
        struct pollfd *fd = &wait->fds[i];

        fd->revents = wait->kernel[i].revents;
        if (wait->handles[i].socket) {
            fd->revents = look_at_socket(wait, i);
            wait->kernel[i].fd = -1;
        }
        ready += fd->revents != 0;
    }
    return ready;
}

static int look(struct wait *wait)
{
    if (wait->others && NEXT(poll)(wait->kernel, wait->count, 0) < 0)
        return -errno;
    return count_ready(wait);
}

/* A spin that finds nothing has only kept the CPU from the peer, so it halves the next. */
static int spin(struct wait *wait)
{
    static __thread int64_t budget = LONGEST_SPIN;
    static __thread unsigned waits;
    int ready = 0;

    if (waits_never_spin || (budget < SHORTEST_SPIN && waits++ % WAITS_BETWEEN_TRIAL_SPINS))
        return 0;

    int64_t until = clock_now_ns() + (budget < SHORTEST_SPIN ? LONGEST_SPIN : budget);

    while (!ready && clock_now_ns() < MIN(until, wait->deadline))
        ready = look(wait);
    budget = ready ? LONGEST_SPIN : budget / 2;
    return ready;
}

/* Returns whether the thread may sleep. */
static bool prepare_socket(struct wait *wait, nfds_t i)
{
    struct rds_socket *socket = wait->handles[i].socket;
    short wanted = wait->fds[i].events;
    /* A send is woken by the news of a release, whatever POLLOUT says. */
    const struct sleeper sleeper = {wait->waker->wake_fd,
                                    wait->is_call ? wanted & ~POLLOUT : wanted};

    if (socket_use(wait->handles[i]))
        return false;
    readiness_arm(socket);
    readiness_tell(socket);

    bool may_sleep = !events_of(wait, socket, wanted) && !readiness_add_sleeper(socket, sleeper);

    if (socket->endpoint)
        wait->kernel[i] = (struct pollfd){.fd = urds_fd(socket->endpoint), .events = POLLIN};
    if (socket->stalls.count)
        wait->wake_at = MIN(wait->wake_at, socket->stalls.check_at);
    socket_unlock_quietly(socket);
    return may_sleep;
}

/* Returns how many descriptors are ready. */
static int sleep_once(struct wait *wait, int64_t until, const sigset_t *mask)
{
    struct pollfd *own = &wait->kernel[wait->count];

    wait->wake_at = until;
    for (nfds_t i = 0; i < wait->count; i++)
        if (wait->handles[i].socket && !prepare_socket(wait, i))
            wait->wake_at = 0;

    const struct timespec timeout = wait_time_left(wait->wake_at);
    int result = NEXT(ppoll)(wait->kernel, wait->count + OWN_DESCRIPTORS,
                             wait->wake_at == NEVER ? NULL : &timeout, mask);
    int error = result < 0 ? -errno : 0;

    if (own->revents)
        eventfd_read(own->fd, &(eventfd_t){0});
    return count_ready(wait) ?: error;
}

static int sleep_until(struct wait *wait, int64_t until, const sigset_t *mask,
                       const sigset_t *usual)
{
    const struct pollfd *signals = &wait->kernel[wait->count + 1];
    sigset_t all;
    int ready;

    do {
        ready = sleep_once(wait, until, mask);
        if (signals->revents) {
            pthread_sigmask(SIG_SETMASK, usual, &all);
            pthread_sigmask(SIG_SETMASK, &all, NULL);
        }
    } while (!ready && clock_now_ns() < until);
    return ready;
}

/* Sleeping in the library is cheaper than arming it and sleeping on its descriptor. But the socket
 * stays locked, so no handler may run, and no other thread may want the socket or take a signal
 * that was for this one. A signal that comes meanwhile ends the ppoll that follows. */
static int sleep_in_library(struct wait *wait, int64_t now, int64_t until)
{
    struct rds_socket *socket = wait->count == 1 ? wait->handles->socket : NULL;
    struct pollfd *fd = wait->fds;

    if (!socket || wait->mask || !threads_main_is_alone() || socket_use(*wait->handles))
        return 0;
    while (!(fd->revents = events_of(wait, socket, fd->events)) && socket->endpoint &&
           !socket->has_chores && !socket->stalls.count && now < until) {
        readiness_await(socket, until - now);
        now = clock_now_ns();
    }
    note_reported(socket, fd->revents);
    socket_unlock(socket);
    return fd->revents != 0;
}

static int sleep_in_call(struct wait *wait, int64_t soon, const sigset_t *usual)
{
    sigset_t mask = *usual;

    waker_block_all_but_interrupting_signals(wait->waker, &mask);

    int ready = sleep_until(wait, soon, &mask, usual);

    if (ready && (ready != -EINTR || !waker_may_have_restarted(wait->waker)))
        return ready;
    mask = *usual;
    waker_divert_restarting_signals(wait->waker, &mask);
    wait->kernel[wait->count + 1].fd = wait->waker->signal_fd;
    return sleep_until(wait, wait->deadline, &mask, usual);
}

static int sleep_with_signals(struct wait *wait)
{
    sigset_t all, usual;

    wait->waker = waker_get();
    if (!wait->waker)
        return -ENOMEM;
    wait->kernel[wait->count] = (struct pollfd){.fd = wait->waker->wake_fd, .events = POLLIN};
    wait->kernel[wait->count + 1] = (struct pollfd){.fd = -1, .events = POLLIN};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);

    int64_t now = clock_now_ns(), soon = MIN(now + SIGNAL_DELAY, wait->deadline);
    int ready = sleep_in_library(wait, now, soon);

    if (!ready)
        ready = wait->is_call ? sleep_in_call(wait, soon, &usual)
                              : sleep_until(wait, wait->deadline, wait->mask ?: &usual, &usual);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return ready;
}

/* Even with no time to wait, ppoll lets in the pending signals that its mask allows. A send or
 * receive has only just looked. */
static int run(struct wait *wait)
{
    int ready = wait->is_call ? 0 : look(wait);

    if (ready || (!wait->deadline && !wait->mask))
        return ready;
    return spin(wait) ?: sleep_with_signals(wait);
}

int wait_in_call(struct handle handle, short events, unsigned releases, int64_t deadline)
{
    struct pollfd fd = {.events = events}, kernel[1 + OWN_DESCRIPTORS] = {{.fd = -1}};

    return run(&(struct wait){.fds = &fd,
                              .count = 1,
                              .handles = &handle,
                              .kernel = kernel,
                              .deadline = deadline,
                              .is_call = true,
                              .releases = releases});
}

static int sort_and_run(struct wait *wait)
{
    for (nfds_t i = 0; i < wait->count; i++) {
        const struct pollfd *fd = &wait->fds[i];
        struct rds_socket *socket = descriptor_socket(fd->fd);

        wait->handles[i] = socket ? handle_of(socket) : (struct handle){0};
        wait->kernel[i] = (struct pollfd){.fd = socket ? -1 : fd->fd, .events = fd->events};
        wait->others += wait->kernel[i].fd >= 0;
    }
    return run(wait);
}

int wait_in_poll(struct pollfd *fds, nfds_t count, int64_t deadline, const sigset_t *mask)
{
    struct handle handles[DESCRIPTORS_ON_STACK];
    struct pollfd kernel[DESCRIPTORS_ON_STACK + OWN_DESCRIPTORS];
    struct wait wait = {.fds = fds,
                        .count = count,
                        .handles = handles,
                        .kernel = kernel,
                        .deadline = deadline,
                        .mask = mask};

    if (count <= DESCRIPTORS_ON_STACK)
        return sort_and_run(&wait);
    wait.handles = calloc(count, sizeof(*handles));
    wait.kernel = calloc(count + OWN_DESCRIPTORS, sizeof(*kernel));

    int ready = wait.handles && wait.kernel ? sort_and_run(&wait) : -ENOMEM;

    free(wait.handles);
    free(wait.kernel);
    return ready;
}
