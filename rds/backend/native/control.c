#include "rds/backend/native/control.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "rds/backend/native/gate.h"
#include "rds/backend/native/supervise.h"
#include "rds/base/error.h"
#include "rds/base/shared_watch.h"
#include "rds/base/thread.h"
#include "rds/state/publisher.h"

#define MAX_ENDPOINTS 4096U
#define OWN_DESCRIPTORS 2U

/* Locks are taken in the order in which they stand here. */
static struct {
    pthread_mutex_t life; /* holders, the two descriptors and the thread */
    pthread_mutex_t list; /* held whenever the thread is not asleep or in a shared handler */
    unsigned holders;
    int wake_fd, shared_epoll;
    pthread_t thread;
    bool running, stopping, list_changed;
    struct cds_list_head endpoints;
} control = {
    .life = PTHREAD_MUTEX_INITIALIZER,
    .list = PTHREAD_MUTEX_INITIALIZER,
    .endpoints = CDS_LIST_HEAD_INIT(control.endpoints),
};

void control_wake(void)
{
    eventfd_raise(control.wake_fd);
}

/* Looks after every endpoint, and notes what to sleep on and until when. */
static nfds_t make_rounds(struct pollfd *fds, uint64_t *until)
{
    struct urds_endpoint *endpoint;
    nfds_t count = OWN_DESCRIPTORS;
    uint64_t now = monotonic_now();

    cds_list_for_each_entry(endpoint, &control.endpoints, supervision.node) {
        /* After a change the results belong to other endpoints. What is ready stays ready. */
        endpoint->supervision.woken = !control.list_changed && fds[count].revents;
        fds[count++] = (struct pollfd){.fd = supervise(endpoint, now), .events = POLLIN};
        *until = min_u64(*until, endpoint->supervision.next_look);
    }
    control.list_changed = false;
    return count;
}

static void *control_main(void *unused)
{
    struct pollfd fds[OWN_DESCRIPTORS + MAX_ENDPOINTS];

    fds[0] = (struct pollfd){.fd = control.wake_fd, .events = POLLIN};
    fds[1] = (struct pollfd){.fd = control.shared_epoll, .events = POLLIN};
    pthread_mutex_lock(&control.list);
    while (!control.stopping) {
        uint64_t until = NEVER;
        nfds_t count = make_rounds(fds, &until);

        pthread_mutex_unlock(&control.list);

        struct timespec timeout = timespec_of(time_until(until));

        ppoll(fds, count, until == NEVER ? NULL : &timeout, NULL);
        if (fds[0].revents)
            eventfd_clear(control.wake_fd);
        if (fds[1].revents)
            shared_watches_run();
        pthread_mutex_lock(&control.list);
    }
    pthread_mutex_unlock(&control.list);
    return unused;
}

static int start_thread(void)
{
    int result = thread_start(&control.thread, "urds-control", control_main, NULL);

    control.running = !result;
    return result;
}

static void stop_thread(void)
{
    pthread_mutex_lock(&control.list);
    control.stopping = true;
    pthread_mutex_unlock(&control.list);
    control_wake();
    pthread_join(control.thread, NULL);
    control.running = control.stopping = false;
}

static void close_descriptors(void)
{
    close(control.wake_fd);
    shared_watches_close();
}

static void before_fork(void)
{
    pthread_mutex_lock(&control.life);
    pthread_mutex_lock(&control.list);
    shared_watches_lock();
    loop_lock_watches();
}

static void after_fork(void)
{
    loop_unlock_watches();
    shared_watches_unlock();
    pthread_mutex_unlock(&control.list);
    pthread_mutex_unlock(&control.life);
}

static void after_fork_in_child(void)
{
    struct urds_endpoint *endpoint;

    cds_list_for_each_entry(endpoint, &control.endpoints, supervision.node) {
        atomic_fetch_or(&endpoint->gate, GATE_FORKED);
        loop_disown(&endpoint->loop);
        publisher_disown(endpoint->engine.publisher);
    }
    CDS_INIT_LIST_HEAD(&control.endpoints);
    if (control.holders)
        close_descriptors();
    control.holders = 0;
    control.running = false;
    after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

static int open_descriptors(void)
{
    control.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    control.shared_epoll = shared_watches_open();
    if (control.wake_fd >= 0 && control.shared_epoll >= 0)
        return 0;

    int error = errno;

    close_descriptors();
    return explain(-error, "cannot open a descriptor: %s; check `ulimit -n`", strerror(error));
}

int control_hold(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int result = 0;

    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&control.life);
    if (control.holders == MAX_ENDPOINTS)
        result = explain(-EMFILE, "a process may have %u endpoints; close some", MAX_ENDPOINTS);
    else if (!control.holders)
        result = open_descriptors();
    control.holders += !result;
    pthread_mutex_unlock(&control.life);
    return result;
}

void control_release(void)
{
    pthread_mutex_lock(&control.life);
    if (!--control.holders) {
        if (control.running)
            stop_thread();
        close_descriptors();
    }
    pthread_mutex_unlock(&control.life);
}

static void change_list(struct urds_endpoint *endpoint, bool add)
{
    pthread_mutex_lock(&control.list);
    if (add)
        cds_list_add_tail(&endpoint->supervision.node, &control.endpoints);
    else
        cds_list_del(&endpoint->supervision.node);
    control.list_changed = true;
    pthread_mutex_unlock(&control.list);
    control_wake();
}

int control_supervise(struct urds_endpoint *endpoint)
{
    pthread_mutex_lock(&control.life);

    int result = control.running ? 0 : start_thread();

    pthread_mutex_unlock(&control.life);
    if (!result)
        change_list(endpoint, true);
    return result;
}

void control_dismiss(struct urds_endpoint *endpoint)
{
    change_list(endpoint, false);
}
