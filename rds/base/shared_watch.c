#include "rds/base/shared_watch.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/base/error.h"

/* The lock is held while a handler runs, which is how shared_watch_stop waits for one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int epoll = -1;

void shared_watches_lock(void)
{
    pthread_mutex_lock(&lock);
}

void shared_watches_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

int shared_watches_open(void)
{
    epoll = epoll_create1(EPOLL_CLOEXEC);
    return epoll;
}

void shared_watches_close(void)
{
    close(epoll);
    epoll = -1;
}

void shared_watches_run(void)
{
    struct epoll_event event;

    shared_watches_lock();
    if (epoll_wait(epoll, &event, 1, 0) == 1) {
        struct shared_watch *watch = event.data.ptr;

        watch->ready(watch);
    }
    shared_watches_unlock();
}

int shared_watch_start(struct shared_watch *watch)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = watch};

    shared_watches_lock();

    int error = epoll_ctl(epoll, EPOLL_CTL_ADD, watch->fd, &event) ? errno : 0;

    shared_watches_unlock();
    return error ? explain(-error, "cannot watch a device for events: %s", strerror(error)) : 0;
}

void shared_watch_mute(struct shared_watch *watch)
{
    epoll_ctl(epoll, EPOLL_CTL_DEL, watch->fd, NULL);
}

void shared_watch_stop(struct shared_watch *watch)
{
    shared_watches_lock();
    shared_watch_mute(watch);
    shared_watches_unlock();
}
