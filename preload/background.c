/* A thread for what cannot wait for the program's next call: batches that were left behind, the
 * mirrors of epoll, requests for an endpoint, and ending a process whose own threads have all
 * ended. It starts when one of those is first needed. */
#include "preload/libc.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

#define LAST_THREAD_INTERVAL (100 * NS_PER_MS)
#define LONGEST_ROUND (10 * NS_PER_S) /* longer than a flush and close */

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int wake_fd = -1; /* the thread ends once this is no longer its own */
static atomic_uint threads_ended;
/* All eventfds have one identity, which tells them from a file that the program has opened after
 * closing ours by a system call of its own. It is written before the first wake_fd. */
static struct file_id eventfd_id;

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
    if (handover_is_owner(socket) && socket->handover.exists)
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

/* Returns whether the thread goes on. */
static bool sleep_after(const struct round *round, int own_fd)
{
    const struct timespec timeout = wait_time_left(round->wake_at);

    NEXT(ppoll)(round->fds, round->count, round->wake_at == NEVER ? NULL : &timeout, NULL);
    if (!round->count || !round->fds[0].revents)
        return wake_fd == own_fd;
    if (!file_is(own_fd, eventfd_id)) {
        atomic_compare_exchange_strong(&wake_fd, &own_fd, -1);
        return false;
    }
    eventfd_read(own_fd, &(eventfd_t){0});
    return wake_fd == own_fd;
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

static void *background_main(void *argument)
{
    const int own_fd = (int)(intptr_t)argument;
    struct round round = {0};

    for (int64_t tick_at = 0;;) {
        round.is_tick = clock_now_ns() >= tick_at;
        round.count = 0;
        round.wake_at = NEVER;
        round.needs_tick = false;
        watch(&round, own_fd);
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
        if (!sleep_after(&round, own_fd))
            break;
    }
    free(round.fds);
    threads_ended++;
    return NULL;
}

static int start(void)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (fd < 0)
        return -errno;
    if (!eventfd_id.inode)
        eventfd_id = file_id_of(fd);
    helpers_mark(fd);
    wake_fd = fd;

    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never used as a pointer
    int result = threads_start(background_main, (void *)(intptr_t)fd);

    if (result)
        NEXT(close)(atomic_exchange(&wake_fd, -1));
    return result;
}

static void wake(int fd)
{
    if (fd >= 0 && file_is(fd, eventfd_id))
        eventfd_write(fd, 1);
}

void background_wake(void)
{
    wake(wake_fd);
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

bool background_let_go(unsigned first, unsigned last)
{
    unsigned ended = threads_ended;
    int fd = wake_fd;

    if (!descriptor_is_within(fd, first, last) ||
        !atomic_compare_exchange_strong(&wake_fd, &fd, -1) || !file_is(fd, eventfd_id))
        return false;
    wake(fd);
    for (int64_t deadline = clock_now_ns() + LONGEST_ROUND;
         threads_ended == ended && clock_now_ns() < deadline;)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    return true;
}

void background_start_if_needed(void)
{
    bool is_needed = threads_main_has_ended();

    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next)
        is_needed |= socket->has_chores;
    if (is_needed)
        background_start();
}

void background_forget(void)
{
    pthread_mutex_init(&start_lock, NULL);
    if (wake_fd >= 0)
        file_close_if_is(atomic_exchange(&wake_fd, -1), eventfd_id);
}
