#include "rds/endpoint/host.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "rds/core/error.h"

#define CONTROL_BATCH 64
#define SLEEP_BATCH 64
#define LONG_SLEEP (20 * MILLISECOND)

static pthread_mutex_t watches_lock = PTHREAD_MUTEX_INITIALIZER;

void host_lock_watches(void)
{
    pthread_mutex_lock(&watches_lock);
}

void host_unlock_watches(void)
{
    pthread_mutex_unlock(&watches_lock);
}

static int change_watch(struct host *host, struct watch *watch, int operation, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};
    int epoll = watch->kind == WATCH_DATA ? host->sleep_epoll : host->control_epoll;

    return watch->kind == WATCH_FORK_ONLY ? 0 : epoll_ctl(epoll, operation, watch->fd, &event);
}

int host_watch(struct host *host, struct watch *watch, enum watch_kind kind, int fd,
               uint32_t epoll_events)
{
    watch->fd = fd;
    watch->kind = kind;
    if (change_watch(host, watch, EPOLL_CTL_ADD, epoll_events))
        return explain(-errno, "cannot watch a descriptor: %m; check fs.epoll.max_user_watches");
    watch->active = true;
    host_lock_watches();
    cds_list_add(&watch->node, &host->watches);
    host_unlock_watches();
    return 0;
}

void host_rewatch(struct host *host, struct watch *watch, uint32_t epoll_events)
{
    change_watch(host, watch, EPOLL_CTL_MOD, epoll_events);
}

void host_unwatch(struct host *host, struct watch *watch)
{
    if (!watch->active)
        return;
    change_watch(host, watch, EPOLL_CTL_DEL, 0);
    watch->active = false;
    host_lock_watches();
    cds_list_del(&watch->node);
    host_unlock_watches();
}

/* liburcu orders the queue with barriers of its own, which ThreadSanitizer cannot see. */
#ifdef __SANITIZE_THREAD__
#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_release(address) ((void)0)
#define __tsan_acquire(address) ((void)0)
#endif

void host_post(struct host *host, struct mail *mail)
{
    cds_wfcq_node_init(&mail->node);
    __tsan_release(mail);
    cds_wfcq_enqueue(&host->mail_head, &host->mail_tail, &mail->node);
    eventfd_raise(host->mail_fd);
}

/* WOULDBLOCK means that a producer is in mid-enqueue. It raises mail_fd when it has finished. */
static void open_mail(struct host *host, bool discard)
{
    struct cds_wfcq_node *node;

    while ((node = __cds_wfcq_dequeue_nonblocking(&host->mail_head, &host->mail_tail)) &&
           node != CDS_WFCQ_WOULDBLOCK) { // NOLINT(performance-no-int-to-ptr): liburcu's marker
        struct mail *mail = container_of(node, struct mail, node);

        __tsan_acquire(mail);
        mail->open(mail, discard);
    }
}

static void on_mail(struct watch *watch, uint32_t events)
{
    (void)events;
    eventfd_clear(watch->fd);
    open_mail(container_of(watch, struct host, mail_watch), false);
}

static void on_wakeup(struct watch *watch, uint32_t events)
{
    (void)events;
    eventfd_clear(watch->fd);
}

static void on_control(struct watch *watch, uint32_t events)
{
    (void)events;
    container_of(watch, struct host, control_watch)->control_ready = true;
}

static int add_to_program_epoll(const struct host *host, int fd)
{
    return epoll_ctl(host->program_epoll, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN});
}

int host_open(struct host *host)
{
    *host = (struct host){
        .sleep_epoll = epoll_create1(EPOLL_CLOEXEC),
        .control_epoll = epoll_create1(EPOLL_CLOEXEC),
        .program_epoll = epoll_create1(EPOLL_CLOEXEC),
        .mail_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .mail_watch.ready = on_mail,
        .wakeup_watch.ready = on_wakeup,
        .control_watch.ready = on_control,
    };
    CDS_INIT_LIST_HEAD(&host->watches);
    __cds_wfcq_init(&host->mail_head, &host->mail_tail);
    if ((host->sleep_epoll | host->control_epoll | host->program_epoll | host->mail_fd |
         host->wakeup_fd | host->ready_fd) >= 0 &&
        !host_watch(host, &host->mail_watch, WATCH_CONTROL, host->mail_fd, EPOLLIN) &&
        !host_watch(host, &host->wakeup_watch, WATCH_DATA, host->wakeup_fd, EPOLLIN) &&
        !host_watch(host, &host->control_watch, WATCH_DATA, host->control_epoll, EPOLLIN) &&
        !add_to_program_epoll(host, host->ready_fd))
        return 0;

    int result = explain(-errno, "cannot open a descriptor: %m; check `ulimit -n`");

    host_close(host);
    return result;
}

/* Only on demand, since each level of nesting slows every wake-up. */
int host_expose(struct host *host)
{
    if (!host->exposed && add_to_program_epoll(host, host->sleep_epoll))
        return explain(-errno, "cannot watch the endpoint: %m; check fs.epoll.max_user_watches");
    host->exposed = true;
    return 0;
}

static void close_own_descriptors(const struct host *host)
{
    const int fds[] = {host->program_epoll, host->sleep_epoll, host->control_epoll,
                       host->mail_fd,       host->wakeup_fd,   host->ready_fd};

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

void host_close(struct host *host)
{
    open_mail(host, true);
    close_own_descriptors(host);
}

void host_disown(struct host *host)
{
    const struct watch *watch;

    cds_list_for_each_entry(watch, &host->watches, node)
        close(watch->fd);
    close_own_descriptors(host);
}

/* One event at a time, because a handler may free the watch of the next. */
bool host_run_control(struct host *host)
{
    struct epoll_event event;
    int count = 0;

    host->control_ready = false;
    while (count < CONTROL_BATCH && epoll_wait(host->control_epoll, &event, 1, 0) == 1) {
        struct watch *watch = event.data.ptr;

        watch->ready(watch, event.events);
        count++;
    }
    return count;
}

/* epoll_wait counts in milliseconds, so a shorter wait goes through ppoll. A long one is rounded
 * up, which spares a second sleep for its last fraction. */
int host_sleep(struct host *host, uint64_t timeout)
{
    struct epoll_event events[SLEEP_BATCH];

    if (timeout >= LONG_SLEEP)
        timeout += MILLISECOND - 1;
    if (timeout && timeout < MILLISECOND) {
        struct timespec time = timespec_of(timeout);
        int ready =
            ppoll(&(struct pollfd){.fd = host->sleep_epoll, .events = POLLIN}, 1, &time, NULL);

        if (ready <= 0)
            return ready ? -EINTR : 0;
    }

    int count = epoll_wait(host->sleep_epoll, events, SLEEP_BATCH,
                           (int)min_u64(timeout / MILLISECOND, INT_MAX));

    for (int i = 0; i < count; i++) {
        struct watch *watch = events[i].data.ptr;

        watch->ready(watch, events[i].events);
    }
    return count < 0 ? -EINTR : 0;
}
