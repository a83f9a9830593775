/* A thread for what cannot wait for the program's next call: batches that were left behind, the
 * mirrors of epoll, requests for an endpoint, and ending a process whose own threads have all
 * ended. It starts when one of those is first needed. */
#include "preload/libc.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "preload/socket.h"

#define LAST_THREAD_INTERVAL (100 * NS_PER_MS)

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int wake_fd = -1;

struct round {
    struct pollfd *fds;
    nfds_t count, room;
    int64_t wake_at;
    bool is_tick; /* a BATCH_PERIOD has passed since the last round that was one */
    bool needs_tick;
};

/* Without memory to watch a descriptor, the thread looks again soon. */
static void watch(struct round *round, int fd)
{
    if (round->count == round->room) {
        struct pollfd *fds = reallocarray(round->fds, 2 * round->room + 8, sizeof(*fds));

        if (!fds) {
            round->needs_tick = true;
            return;
        }
        round->fds = fds;
        round->room = 2 * round->room + 8;
    }
    round->fds[round->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
}

static void do_chores(struct rds_socket *socket, struct round *round)
{
    if (socket->endpoint && socket->handover.exists)
        handover_answer(socket);
    if (socket->batch.is_timed && round->is_tick)
        batch_tick(socket);
    if (socket->sleeper_count || socket->mirror.exists) {
        readiness_arm(socket);
        readiness_tell(socket);
    }
    socket->has_chores = socket->endpoint && (socket->handover.exists || socket->mirror.exists ||
                                              socket->batch.is_timed);
    if (!socket->has_chores)
        return;
    round->needs_tick |= socket->batch.is_timed;
    if (socket->handover.exists)
        watch(round, socket->handover.request);
    if (socket->mirror.exists)
        watch(round, urds_fd(socket->endpoint));
    if (socket->mirror.exists && socket->stalls.count)
        round->wake_at = MIN(round->wake_at, socket->stalls.check_at);
}

static void sleep_after(const struct round *round)
{
    const struct timespec timeout = wait_time_left(round->wake_at);

    NEXT(ppoll)(round->fds, round->count, round->wake_at == NEVER ? NULL : &timeout, NULL);
    if (round->count && round->fds[0].revents)
        eventfd_read(wake_fd, &(eventfd_t){0});
}

/* The C library would call exit when the last thread ended, but it counts ours too. */
static void exit_after_last_thread(struct round *round)
{
    static int64_t look_at;

    if (clock_now_ns() >= look_at) {
        if (threads_only_ours_remain())
            exit(0);
        look_at = clock_now_ns() + LAST_THREAD_INTERVAL;
    }
    round->wake_at = MIN(round->wake_at, look_at);
}

static void *background_main(void *unused)
{
    struct round round = {0};

    for (int64_t tick_at = 0;;) {
        round.is_tick = clock_now_ns() >= tick_at;
        round.count = 0;
        round.wake_at = NEVER;
        round.needs_tick = false;
        watch(&round, wake_fd);
        for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
            if (socket->has_chores && !socket_lock(handle_of(socket))) {
                do_chores(socket, &round);
                socket_unlock_quietly(socket);
            }
        }
        if (round.is_tick)
            tick_at = clock_now_ns() + BATCH_PERIOD;
        if (round.needs_tick)
            round.wake_at = MIN(round.wake_at, tick_at);
        if (threads_main_has_ended())
            exit_after_last_thread(&round);
        sleep_after(&round);
    }
    return unused;
}

static int start(void)
{
    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return -errno;

    int result = threads_start(background_main);

    if (result)
        close(atomic_exchange(&wake_fd, -1));
    return result;
}

void background_wake(void)
{
    if (wake_fd >= 0)
        eventfd_write(wake_fd, 1);
}

int background_start(void)
{
    pthread_mutex_lock(&start_lock);

    int result = wake_fd < 0 ? start() : 0;

    pthread_mutex_unlock(&start_lock);
    background_wake();
    return result;
}

int background_watch(struct rds_socket *socket)
{
    socket->has_chores = true;

    int result = background_start();

    socket->has_chores = !result;
    return result;
}

void background_forget(void)
{
    pthread_mutex_init(&start_lock, NULL);
    if (wake_fd >= 0)
        close(atomic_exchange(&wake_fd, -1));
}
