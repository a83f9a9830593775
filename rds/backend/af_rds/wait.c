/* Waiting. The kernel has one "readable" for messages and notices, and it holds for as long as a
 * message is unread. So a sleep is edge-triggered: it follows a check of everything, and ends at
 * the socket's next change. */
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "rds/backend/af_rds/endpoint.h"

#define WATCHED 3

static int watch(const struct kernel_endpoint *kernel, int operation, int fd, uint32_t events)
{
    return epoll_ctl(kernel->epoll, operation, fd,
                     &(struct epoll_event){.events = events | EPOLLIN | EPOLLET});
}

int kernel_open_waiting(struct kernel_endpoint *kernel)
{
    if ((kernel->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (kernel->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0 ||
        (kernel->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        watch(kernel, EPOLL_CTL_ADD, kernel->socket.fd, 0) ||
        watch(kernel, EPOLL_CTL_ADD, kernel->timer, 0) ||
        watch(kernel, EPOLL_CTL_ADD, kernel->wakeup, 0))
        return explain(-errno, "cannot open a descriptor: %m; check `ulimit -n`");
    return 0;
}

static unsigned check(struct kernel_endpoint *kernel, unsigned wanted, uint64_t now)
{
    kernel_look_if_due(kernel, now);

    bool readable = kernel_collect(kernel), awaits_room = kernel_check_room(kernel);

    /* Only while it matters, since every acknowledgement would wake us. */
    if (awaits_room != kernel->watches_room)
        watch(kernel, EPOLL_CTL_MOD, kernel->socket.fd, awaits_room ? EPOLLOUT : 0);
    kernel->watches_room = awaits_room;

    unsigned ready = (readable ? URDS_READABLE : 0) | (kernel->writable ? URDS_WRITABLE : 0) |
                     (kernel->events_read < kernel->events_made ? URDS_EVENT : 0) |
                     (cds_list_empty(&kernel->ended) ? 0 : URDS_NOTICE);

    kernel->writable &= !(wanted & URDS_WRITABLE);
    return ready & wanted;
}

/* A timer that is set for earlier is left alone: waking for nothing costs less than moving it. */
static void wake_by(struct kernel_endpoint *kernel, uint64_t deadline, uint64_t now)
{
    uint64_t when = min_u64(deadline, kernel->next_look);

    if (when == NEVER || (kernel->timer_at > now && kernel->timer_at <= when))
        return;
    kernel->timer_at = when;
    timerfd_settime(kernel->timer, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = timespec_of(when)}, NULL);
}

static int take_edges(const struct kernel_endpoint *kernel, int timeout_ms)
{
    struct epoll_event events[WATCHED];

    return epoll_wait(kernel->epoll, events, WATCHED, timeout_ms);
}

int kernel_wait(void *state, unsigned wanted, int64_t timeout_ns)
{
    struct kernel_endpoint *kernel = state;
    uint64_t now = monotonic_now();
    uint64_t deadline = timeout_ns < 0 ? NEVER : now + (uint64_t)timeout_ns;

    for (int slept = 0; !atomic_exchange(&kernel->interrupted, false) && slept >= 0;
         now = monotonic_now()) {
        unsigned ready = check(kernel, wanted, now);

        if (ready || now >= deadline)
            return (int)ready;
        if (kernel->attr.wait_mode == URDS_WAIT_SPIN) {
            sched_yield();
        } else {
            wake_by(kernel, deadline, now);
            slept = take_edges(kernel, -1);
        }
    }
    return -EINTR;
}

int kernel_arm(void *state, unsigned wanted)
{
    struct kernel_endpoint *kernel = state;

    take_edges(kernel, 0);

    uint64_t now = monotonic_now();
    unsigned ready = check(kernel, wanted, now);

    wake_by(kernel, NEVER, now);
    return (int)ready;
}
