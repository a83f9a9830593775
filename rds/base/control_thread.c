#include "rds/base/control_thread.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "rds/base/clock.h"
#include "rds/base/error.h"
#include "rds/base/fork.h"
#include "rds/base/loop.h"
#include "rds/base/shared_watch.h"
#include "rds/base/thread.h"

#define MAX_HOLDERS 4096U
#define OWN_DESCRIPTORS 2U

/* The locks must be taken in the order in which they are declared, and before that of the shared
 * watches. */
static struct {
    pthread_mutex_t life; /* protects holders, the two descriptors and the thread */
    pthread_mutex_t list; /* protects the tasks; the thread holds it while it runs them */
    unsigned holders;
    int wake_fd, shared_epoll;
    pthread_t thread;
    bool stopping, list_changed;
    struct cds_list_head tasks;
} control = {
    .life = PTHREAD_MUTEX_INITIALIZER,
    .list = PTHREAD_MUTEX_INITIALIZER,
    .tasks = CDS_LIST_HEAD_INIT(control.tasks),
};

void control_thread_wake(void)
{
    eventfd_raise(control.wake_fd);
}

/* Runs every task, and collects the descriptors and the deadline for the next sleep. */
static nfds_t run_tasks(struct pollfd *fds, uint64_t *until)
{
    struct control_task *task;
    nfds_t count = OWN_DESCRIPTORS;
    uint64_t now = monotonic_now();

    cds_list_for_each_entry(task, &control.tasks, node) {
        /* After the list has changed, the results of the last poll belong to other tasks. They can
         * be ignored, because a descriptor that was ready will be ready in the next poll too. */
        task->fd_ready = !control.list_changed && fds[count].revents;
        fds[count++] = (struct pollfd){.fd = task->run(task, now), .events = POLLIN};
        *until = min_u64(*until, task->next_run);
    }
    control.list_changed = false;
    return count;
}

static void *control_main(void *unused)
{
    struct pollfd fds[OWN_DESCRIPTORS + MAX_HOLDERS];

    fds[0] = (struct pollfd){.fd = control.wake_fd, .events = POLLIN};
    fds[1] = (struct pollfd){.fd = control.shared_epoll, .events = POLLIN};
    pthread_mutex_lock(&control.list);
    while (!control.stopping) {
        uint64_t until = NEVER;
        nfds_t count = run_tasks(fds, &until);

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

static void close_descriptors(void)
{
    close(control.wake_fd);
    shared_watches_close();
}

static int start(void)
{
    control.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    control.shared_epoll = shared_watches_open();

    int result = control.wake_fd < 0 || control.shared_epoll < 0
                     ? explain(-errno, "cannot open a descriptor: %m; check `ulimit -n`")
                     : thread_start(&control.thread, "urds-control", control_main, NULL);

    if (result)
        close_descriptors();
    return result;
}

static void stop(void)
{
    pthread_mutex_lock(&control.list);
    control.stopping = true;
    pthread_mutex_unlock(&control.list);
    control_thread_wake();
    pthread_join(control.thread, NULL);
    control.stopping = false;
    close_descriptors();
}

static void lock_all(void)
{
    pthread_mutex_lock(&control.life);
    pthread_mutex_lock(&control.list);
    shared_watches_lock();
}

static void unlock_all(void)
{
    shared_watches_unlock();
    pthread_mutex_unlock(&control.list);
    pthread_mutex_unlock(&control.life);
}

/* The child has no control thread, and the tasks belong to the parent. */
static void reset_in_child(void)
{
    CDS_INIT_LIST_HEAD(&control.tasks);
    if (control.holders)
        close_descriptors();
    control.holders = 0;
    unlock_all();
}

FORK_HANDLERS(FORK_ORDER_CONTROL_THREAD, lock_all, unlock_all, reset_in_child)

int control_thread_hold(void)
{
    int result = 0;

    fork_handlers_install();
    pthread_mutex_lock(&control.life);
    if (control.holders == MAX_HOLDERS)
        result = explain(-EMFILE, "a process may have at most %u endpoints; close some first",
                         MAX_HOLDERS);
    else if (!control.holders)
        result = start();
    control.holders += !result;
    pthread_mutex_unlock(&control.life);
    return result;
}

void control_thread_release(void)
{
    pthread_mutex_lock(&control.life);
    if (!--control.holders)
        stop();
    pthread_mutex_unlock(&control.life);
}

static void change_list(struct control_task *task, bool add)
{
    pthread_mutex_lock(&control.list);
    if (add)
        cds_list_add_tail(&task->node, &control.tasks);
    else
        cds_list_del(&task->node);
    control.list_changed = true;
    pthread_mutex_unlock(&control.list);
    control_thread_wake();
}

void control_thread_add(struct control_task *task)
{
    change_list(task, true);
}

void control_thread_remove(struct control_task *task)
{
    change_list(task, false);
}
