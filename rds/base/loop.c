#include "rds/base/loop.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "rds/base/error.h"
#include "rds/base/fork.h"

#define CONTROL_BATCH 64
#define SLEEP_BATCH 64
#define LONG_SLEEP (20 * MILLISECOND)

static pthread_mutex_t watches_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_watches(void)
{
    pthread_mutex_lock(&watches_lock);
}

static void unlock_watches(void)
{
    pthread_mutex_unlock(&watches_lock);
}

/* The child of a fork walks the lists of watches, so none may be half-way through a change. */
FORK_HANDLERS(FORK_ORDER_WATCHES, lock_watches, unlock_watches, unlock_watches)

static int change_watch(struct loop *loop, struct watch *watch, int operation, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};
    int epoll = watch->kind == WATCH_DATA ? loop->sleep_epoll : loop->control_epoll;

    return watch->kind == WATCH_FORK_ONLY ? 0 : epoll_ctl(epoll, operation, watch->fd, &event);
}

int loop_add(struct loop *loop, struct watch *watch, enum watch_kind kind, int fd,
             uint32_t epoll_events)
{
    watch->fd = fd;
    watch->kind = kind;
    if (change_watch(loop, watch, EPOLL_CTL_ADD, epoll_events))
        return explain(-errno, "cannot watch a descriptor: %m; check fs.epoll.max_user_watches");
    watch->active = true;
    lock_watches();
    cds_list_add(&watch->node, &loop->watches);
    unlock_watches();
    return 0;
}

void loop_modify(struct loop *loop, struct watch *watch, uint32_t epoll_events)
{
    change_watch(loop, watch, EPOLL_CTL_MOD, epoll_events);
}

void loop_remove(struct loop *loop, struct watch *watch)
{
    if (!watch->active)
        return;
    change_watch(loop, watch, EPOLL_CTL_DEL, 0);
    watch->active = false;
    lock_watches();
    cds_list_del(&watch->node);
    unlock_watches();
}

/* liburcu orders the queue with barriers of its own, which ThreadSanitizer cannot see. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_release(address) ((void)0)
#define __tsan_acquire(address) ((void)0)
#endif

void loop_post(struct loop *loop, struct work_item *work)
{
    cds_wfcq_node_init(&work->node);
    __tsan_release(work);
    cds_wfcq_enqueue(&loop->work_head, &loop->work_tail, &work->node);
    eventfd_raise(loop->work_fd);
}

/* WOULDBLOCK means that a producer is in mid-enqueue. It raises work_fd when it has finished. */
static void run_posted_work(struct loop *loop, bool discard)
{
    struct cds_wfcq_node *node;

    while ((node = __cds_wfcq_dequeue_nonblocking(&loop->work_head, &loop->work_tail)) &&
           node != CDS_WFCQ_WOULDBLOCK) { // NOLINT(performance-no-int-to-ptr): liburcu's marker
        struct work_item *work = container_of(node, struct work_item, node);

        __tsan_acquire(work);
        work->run(work, discard);
    }
}

static void on_work(struct watch *watch, uint32_t events)
{
    (void)events;
    eventfd_clear(watch->fd);
    run_posted_work(container_of(watch, struct loop, work_watch), false);
}

static void on_wakeup(struct watch *watch, uint32_t events)
{
    (void)events;
    eventfd_clear(watch->fd);
}

static void on_control(struct watch *watch, uint32_t events)
{
    (void)events;
    container_of(watch, struct loop, control_watch)->control_ready = true;
}

static int add_to_program_epoll(const struct loop *loop, int fd)
{
    return epoll_ctl(loop->program_epoll, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN});
}

int loop_open(struct loop *loop)
{
    *loop = (struct loop){
        .sleep_epoll = epoll_create1(EPOLL_CLOEXEC),
        .control_epoll = epoll_create1(EPOLL_CLOEXEC),
        .program_epoll = epoll_create1(EPOLL_CLOEXEC),
        .work_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .work_watch.ready = on_work,
        .wakeup_watch.ready = on_wakeup,
        .control_watch.ready = on_control,
    };
    CDS_INIT_LIST_HEAD(&loop->watches);
    __cds_wfcq_init(&loop->work_head, &loop->work_tail);
    if ((loop->sleep_epoll | loop->control_epoll | loop->program_epoll | loop->work_fd |
         loop->wakeup_fd | loop->ready_fd) >= 0 &&
        !loop_add(loop, &loop->work_watch, WATCH_CONTROL, loop->work_fd, EPOLLIN) &&
        !loop_add(loop, &loop->wakeup_watch, WATCH_DATA, loop->wakeup_fd, EPOLLIN) &&
        !loop_add(loop, &loop->control_watch, WATCH_DATA, loop->control_epoll, EPOLLIN) &&
        !add_to_program_epoll(loop, loop->ready_fd))
        return 0;

    int result = explain(-errno, "cannot open a descriptor: %m; check `ulimit -n`");

    loop_close(loop);
    return result;
}

/* This is done only on demand, since each level of nested epoll slows every wake-up. */
int loop_expose(struct loop *loop)
{
    if (!loop->exposed && add_to_program_epoll(loop, loop->sleep_epoll))
        return explain(-errno, "cannot watch the endpoint: %m; check fs.epoll.max_user_watches");
    loop->exposed = true;
    return 0;
}

static void close_own_descriptors(const struct loop *loop)
{
    const int fds[] = {loop->program_epoll, loop->sleep_epoll, loop->control_epoll,
                       loop->work_fd,       loop->wakeup_fd,   loop->ready_fd};

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

void loop_close(struct loop *loop)
{
    run_posted_work(loop, true);
    close_own_descriptors(loop);
}

void loop_disown(struct loop *loop)
{
    const struct watch *watch;

    cds_list_for_each_entry(watch, &loop->watches, node)
        close(watch->fd);
    close_own_descriptors(loop);
}

/* One event at a time, because a handler may free the watch of the next. */
bool loop_run_control(struct loop *loop)
{
    struct epoll_event event;
    int count = 0;

    loop->control_ready = false;
    while (!loop->control_ready && epoll_wait(loop->control_epoll, &event, 1, 0) == 1) {
        struct watch *watch = event.data.ptr;

        watch->ready(watch, event.events);
        /* A flood of events must not keep the owner from its traffic. The limit is a count and not
         * a time, because on a starved host a time limit would end each turn after one event, and
         * dials would then time out with their answers unread. */
        loop->control_ready = ++count == CONTROL_BATCH;
    }
    return count;
}

/* epoll_wait counts in milliseconds, so a shorter wait goes through ppoll. A long one is rounded
 * up, which spares a second sleep for its last fraction. */
int loop_sleep(struct loop *loop, uint64_t timeout)
{
    struct epoll_event events[SLEEP_BATCH];

    if (timeout >= LONG_SLEEP)
        timeout += MILLISECOND - 1;
    if (timeout && timeout < MILLISECOND) {
        struct timespec time = timespec_of(timeout);
        int ready =
            ppoll(&(struct pollfd){.fd = loop->sleep_epoll, .events = POLLIN}, 1, &time, NULL);

        if (ready <= 0)
            return ready ? -EINTR : 0;
    }

    int count = epoll_wait(loop->sleep_epoll, events, SLEEP_BATCH,
                           (int)min_u64(timeout / MILLISECOND, INT_MAX));

    for (int i = 0; i < count; i++) {
        struct watch *watch = events[i].data.ptr;

        watch->ready(watch, events[i].events);
    }
    return count < 0 ? -EINTR : 0;
}
