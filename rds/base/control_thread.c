#include "rds/base/control_thread.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/base/clock.h"
#include "rds/base/error.h"
#include "rds/base/fork.h"
#include "rds/base/loop.h"
#include "rds/base/shared_watch.h"
#include "rds/base/thread.h"

#define MAX_HOLDERS 4096U
#define READY_BATCH 64
#define REFUSED_INTERVAL (10 * MILLISECOND)

static struct deadline *deadlines[MAX_HOLDERS];

/* The locks must be taken in the order in which they are declared, and before that of the shared
 * watches. No step here visits all the tasks, so a process may have thousands. */
static struct {
    pthread_mutex_t life;   /* protects holders, the three descriptors and the thread */
    pthread_mutex_t list;   /* protects the tasks; the thread holds it while it runs them */
    pthread_mutex_t waking; /* protects the list of woken tasks */
    unsigned holders;
    int wake_fd, shared_epoll, task_epoll;
    pthread_t thread;
    bool stopping;
    struct deadline_heap tasks;
    struct cds_list_head woken;
} control = {
    .life = PTHREAD_MUTEX_INITIALIZER,
    .list = PTHREAD_MUTEX_INITIALIZER,
    .waking = PTHREAD_MUTEX_INITIALIZER,
    .tasks.of = deadlines,
    .woken = CDS_LIST_HEAD_INIT(control.woken),
};

void control_thread_wake(struct control_task *task)
{
    pthread_mutex_lock(&control.waking);
    list_add_once(&task->woken, &control.woken);
    pthread_mutex_unlock(&control.waking);
    eventfd_raise(control.wake_fd);
}

static int change_entry(struct control_task *task, int operation, int fd, bool watched)
{
    struct epoll_event event = {.events = watched ? EPOLLIN : 0, .data.ptr = task};

    return epoll_ctl(control.task_epoll, operation, fd, &event);
}

static void remove_entry(struct control_task *task)
{
    if (task->fd >= 0)
        change_entry(task, EPOLL_CTL_DEL, task->fd, false);
    task->fd = -1;
}

/* A task that wants no descriptor keeps its entry. To add an epoll descriptor again, the kernel
 * would visit everything in it. */
static void watch_descriptor(struct control_task *task, int fd)
{
    bool wanted = fd >= 0;

    if (wanted && fd != task->fd) {
        remove_entry(task);
        if (change_entry(task, EPOLL_CTL_ADD, fd, true) == 0)
            task->fd = fd;
    } else if (task->fd >= 0 && wanted != task->watched) {
        change_entry(task, EPOLL_CTL_MOD, task->fd, wanted);
    }
    task->watched = wanted;
    task->refused = wanted && task->fd < 0;
}

/* The next deadline is after now, so that a task which is always due cannot starve the others. */
static void run_task(struct control_task *task, bool fd_ready, uint64_t now)
{
    task->fd_ready = fd_ready || task->refused;
    watch_descriptor(task, task->run(task, now));

    uint64_t next = min_u64(task->next_run, task->refused ? now + REFUSED_INTERVAL : NEVER);

    deadline_heap_move(&control.tasks, &task->due, max_u64(next, now + 1));
}

/* The events are read under the lock, so none can be for a task that has been removed. */
static void run_ready_tasks(uint64_t now)
{
    struct epoll_event events[READY_BATCH];
    int count = epoll_wait(control.task_epoll, events, READY_BATCH, 0);

    for (int i = 0; i < count; i++)
        run_task(events[i].data.ptr, true, now);
}

static void make_woken_tasks_due(void)
{
    pthread_mutex_lock(&control.waking);
    while (!list_is_empty(&control.woken)) {
        struct control_task *task =
            container_of(list_pop(&control.woken), struct control_task, woken);

        deadline_heap_move(&control.tasks, &task->due, 0);
    }
    pthread_mutex_unlock(&control.waking);
}

static uint64_t next_deadline(void)
{
    return control.tasks.count ? control.tasks.of[0]->at : NEVER;
}

static void run_tasks(bool any_ready)
{
    uint64_t now = monotonic_now();

    if (any_ready)
        run_ready_tasks(now);
    make_woken_tasks_due();
    while (next_deadline() <= now)
        run_task(container_of(control.tasks.of[0], struct control_task, due), false, now);
}

static void *control_main(void *unused)
{
    struct pollfd fds[] = {{.fd = control.wake_fd, .events = POLLIN},
                           {.fd = control.shared_epoll, .events = POLLIN},
                           {.fd = control.task_epoll, .events = POLLIN}};

    pthread_mutex_lock(&control.list);
    while (!control.stopping) {
        run_tasks(fds[2].revents);

        uint64_t until = next_deadline();

        pthread_mutex_unlock(&control.list);

        struct timespec timeout = timespec_of(time_until(until));

        ppoll(fds, COUNT_OF(fds), until == NEVER ? NULL : &timeout, NULL);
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
    close(control.task_epoll);
    shared_watches_close();
}

static int start(void)
{
    control.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    control.task_epoll = epoll_create1(EPOLL_CLOEXEC);
    control.shared_epoll = shared_watches_open();

    int result = (control.wake_fd | control.task_epoll | control.shared_epoll) < 0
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
    eventfd_raise(control.wake_fd);
    pthread_join(control.thread, NULL);
    control.stopping = false;
    close_descriptors();
}

static void lock_all(void)
{
    pthread_mutex_lock(&control.life);
    pthread_mutex_lock(&control.list);
    pthread_mutex_lock(&control.waking);
    shared_watches_lock();
}

static void unlock_all(void)
{
    shared_watches_unlock();
    pthread_mutex_unlock(&control.waking);
    pthread_mutex_unlock(&control.list);
    pthread_mutex_unlock(&control.life);
}

/* The child has no control thread, and the tasks belong to the parent. */
static void reset_in_child(void)
{
    control.tasks.count = 0;
    CDS_INIT_LIST_HEAD(&control.woken);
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

void control_thread_add(struct control_task *task)
{
    task->fd = -1;
    task->refused = false;
    CDS_INIT_LIST_HEAD(&task->woken);
    pthread_mutex_lock(&control.list);
    deadline_heap_add(&control.tasks, &task->due, 0);
    pthread_mutex_unlock(&control.list);
    eventfd_raise(control.wake_fd);
}

void control_thread_remove(struct control_task *task)
{
    pthread_mutex_lock(&control.list);
    remove_entry(task);
    deadline_heap_remove(&control.tasks, &task->due);
    pthread_mutex_lock(&control.waking);
    cds_list_del_init(&task->woken);
    pthread_mutex_unlock(&control.waking);
    pthread_mutex_unlock(&control.list);
}
