#include "rdsd/datagrams.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "rdsd/cpu_wait.h"
#include "rdsd/thread.h"

int datagrams_open(struct datagrams *datagrams, const struct urds_attr *attr,
                   char detail[DATAGRAM_DETAIL_TEXT])
{
    bool is_auto = attr->transport == URDS_TRANSPORT_AUTO;
    const struct datagram_settings settings = {
        .answers_ud = is_auto || attr->transport == URDS_TRANSPORT_VERBS,
        .answers_udp = is_auto || attr->transport == URDS_TRANSPORT_TCP,
        .local = attr->local};
    datagrams->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (datagrams->wake_fd < 0) {
        int error = errno;
        snprintf(detail, DATAGRAM_DETAIL_TEXT, "%s", strerror(error));
        return -error;
    }
    int result = datagram_open(&datagrams->endpoint, &settings, detail);
    if (result < 0)
        close(datagrams->wake_fd);
    return result;
}

static void sleep_until(struct datagrams *datagrams, struct cpu_wait *cpu_wait, int64_t due_ns)
{
    struct pollfd fds[] = {{datagram_fd(datagrams->endpoint), POLLIN, 0},
                           {datagrams->wake_fd, POLLIN, 0},
                           {datagrams->user.fd ? *datagrams->user.fd : -1, POLLIN, 0}};
    eventfd_t wakes;
    cpu_wait_mark(cpu_wait);
    struct timespec timeout = clock_time_until(due_ns);
    ppoll(fds, 3, due_ns == INT64_MAX ? NULL : &timeout, NULL);
    if (fds[0].revents)
        datagram_woke(datagrams->endpoint, cpu_wait_take(cpu_wait, clock_now_ns()));
    if (fds[1].revents)
        eventfd_read(datagrams->wake_fd, &wakes);
}

/* must_stop publishes no other data, and the write to wake_fd that follows it ends any sleep. */
static void *serve(void *context)
{
    struct datagrams *datagrams = context;
    const struct datagram_user *user = &datagrams->user;
    struct cpu_wait cpu_wait;
    cpu_wait_open(&cpu_wait);
    while (!datagrams->must_stop) {
        for (struct datagram_event event; datagram_next(datagrams->endpoint, &event);)
            if (user->event)
                user->event(user->context, &event);
        int64_t due_ns =
            user->work ? user->work(user->context, datagrams->endpoint, clock_now_ns()) : INT64_MAX;
        sleep_until(datagrams, &cpu_wait, MIN(due_ns, datagram_due(datagrams->endpoint)));
    }
    if (user->stop)
        user->stop(user->context);
    cpu_wait_close(&cpu_wait);
    return NULL;
}

int datagrams_start(struct datagrams *datagrams, const struct datagram_user *user)
{
    if (user)
        datagrams->user = *user;
    sigset_t before = thread_block_signals();
    int error = pthread_create(&datagrams->thread, NULL, serve, datagrams);
    thread_restore_signals(&before);
    datagrams->is_running = !error;
    return -error;
}

void datagrams_stop(struct datagrams *datagrams)
{
    if (!datagrams->is_running)
        return;
    datagrams->must_stop = true;
    eventfd_write(datagrams->wake_fd, 1);
    pthread_join(datagrams->thread, NULL);
    datagrams->is_running = false;
}

void datagrams_close(struct datagrams *datagrams)
{
    if (!datagrams->endpoint)
        return;
    datagrams_stop(datagrams);
    datagram_close(datagrams->endpoint);
    datagrams->endpoint = NULL;
    close(datagrams->wake_fd);
}
