/* Waiting on an af_rds endpoint.
 *
 * The socket is readable for as long as any message is unread, so a level-triggered wait for
 * anything else, such as a notice, would spin. The socket is therefore watched edge-triggered: each
 * sleep follows a check of everything, and ends at the socket's next change.
 *
 * With URDS_WAIT_AUTO the endpoint sleeps at once. */
#include "rds/backend/wait.h"

#include <sys/epoll.h>

#include "rds/backend/af_rds/endpoint.h"
#include "rds/socket/alarm.h"

#define SOCKET_EVENTS (EPOLLIN | EPOLLET)

/* The check that follows every sleep does the work. */
static void only_wake(struct watch *watch, uint32_t events)
{
    (void)watch;
    (void)events;
}

static void stop_timer(struct watch *timer, uint32_t events)
{
    (void)events;
    alarm_set(timer, NEVER);
    container_of(timer, struct kernel_endpoint, timer)->timer_at = NEVER;
}

int kernel_watch_socket(struct kernel_endpoint *kernel)
{
    struct loop *loop = &kernel->base.loop;
    int result = alarm_open(loop, &kernel->timer, stop_timer);

    if (result)
        return explain(result, "cannot open a timer: %s; check `ulimit -n`", strerror(-result));
    kernel->timer_at = NEVER;
    kernel->socket_watch.ready = only_wake;
    return loop_add(loop, &kernel->socket_watch, WATCH_DATA, kernel->socket.fd, SOCKET_EVENTS);
}

bool kernel_progress(struct kernel_endpoint *kernel)
{
    kernel_poll_links_if_due(kernel, monotonic_now());

    bool readable = kernel_poll_socket(kernel), awaits_room = kernel_check_room(kernel);

    /* EPOLLOUT is watched only while a peer needs it, since every acknowledgement would wake us. */
    if (awaits_room != kernel->watches_room)
        loop_modify(&kernel->base.loop, &kernel->socket_watch,
                    SOCKET_EVENTS | (awaits_room ? EPOLLOUT : 0));
    kernel->watches_room = awaits_room;
    return readable;
}

static int take_conditions(struct kernel_endpoint *kernel, unsigned wanted)
{
    bool readable = kernel_progress(kernel);
    unsigned ready = (readable ? URDS_READABLE : 0) | (kernel->writable ? URDS_WRITABLE : 0) |
                     (event_queue_is_readable(&kernel->events) ? URDS_EVENT : 0) |
                     (request_queue_has_notices(&kernel->transfers) ? URDS_NOTICE : 0);

    kernel->writable &= !(wanted & URDS_WRITABLE);
    return (int)(ready & wanted);
}

static int check_wanted(struct waiter *waiter)
{
    struct kernel_endpoint *kernel = kernel_of(waiter->endpoint);
    int ready = take_conditions(kernel, waiter->wanted);

    waiter->wake_by = min_u64(waiter->wake_by, kernel->next_link_poll);
    return ready;
}

int kernel_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns)
{
    struct waiter waiter = {.check = check_wanted, .endpoint = endpoint, .wanted = wanted};

    return backend_wait(&waiter, timeout_ns);
}

int kernel_arm(struct urds_endpoint *endpoint, unsigned wanted)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);

    backend_clear_wakeups(endpoint);

    int ready = take_conditions(kernel, wanted);

    /* A timer that is set for earlier is left alone: a needless wake-up costs less than moving it.
     */
    if (kernel->next_link_poll < kernel->timer_at) {
        kernel->timer_at = kernel->next_link_poll;
        alarm_set(&kernel->timer, kernel->timer_at);
    }
    return ready;
}
