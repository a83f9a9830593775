/* What a fork and the end of the process do to its sockets. */
#include <errno.h>
#include <unistd.h>

#include "preload/socket.h"
#include "preload/waker.h"

static _Atomic pid_t process_id; /* 0 until the first socket */
/* It is held from before a fork until after it, together with the lock of every socket. */
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread int cancel_state_at_fork = -1;

bool process_is_borrowed(void)
{
    return getpid() != process_id;
}

static void restore_cancel_state(void)
{
    if (cancel_state_at_fork >= 0)
        pthread_setcancelstate(cancel_state_at_fork, NULL);
    cancel_state_at_fork = -1;
}

/* The endpoints, and all that points into them, are the parent's. Nothing is freed, since a thread
 * may have been half-way through a change. */
static void start_child(void)
{
    process_id = getpid();
    socket_locks_held = 0;
    standby_forget();
    epoll_waits_forget();
    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        socket_init_lock(socket);
        socket_forget_endpoint(socket);
        STAILQ_INIT(&socket->kept);
        socket->has_chores = socket->is_held_for_fork = false;
        socket->standby_tries = 0;
        socket->sleeper_count = 0;
    }
    background_forget();
    wakers_forget();
    pthread_mutex_init(&fork_lock, NULL);
    restore_cancel_state();
}

static void prepare_for_fork(void)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_at_fork);
    pthread_mutex_lock(&fork_lock);
    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        if (socket_lock(handle_of(socket)))
            continue;
        socket->is_held_for_fork = true;
        if (socket->endpoint)
            handover_prepare(socket);
    }
}

static void resume_parent(void)
{
    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        if (!atomic_exchange(&socket->is_held_for_fork, false))
            continue;
        if (socket->endpoint && socket->handover.exists)
            background_watch(socket);
        socket_unlock_quietly(socket);
    }
    pthread_mutex_unlock(&fork_lock);
    restore_cancel_state();
}

static void watch_children(void)
{
    process_id = getpid();
    pthread_atfork(NULL, NULL, start_child);
}

void process_note_socket(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_children);
}

/* This runs after start_child and the library's own handler, so a thread may use both. */
static void stand_by_in_child(void)
{
    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        if (socket_lock(handle_of(socket)))
            continue;
        if (socket->handover.exists)
            standby_begin(socket);
        socket_unlock_quietly(socket);
    }
}

static void watch_forks(void)
{
    pthread_atfork(prepare_for_fork, resume_parent, stand_by_in_child);
}

/* A thread that holds a socket's lock may be waiting for one of the library's, so ours must be
 * taken first. Handlers run in the opposite order to that of their installation, and the library
 * installs its own in its first urds_open. */
void process_note_endpoint(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
}

static bool lock_if_served(struct rds_socket *socket)
{
    if (socket_lock(handle_of(socket)))
        return false;
    if (handover_is_owner(socket))
        return true;
    socket_unlock_quietly(socket);
    return false;
}

static void flush_all(void)
{
    int64_t deadline = endpoint_flush_deadline();

    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        if (lock_if_served(socket)) {
            endpoint_flush(socket, deadline);
            socket_unlock(socket);
        }
    }
}

/* The exec may fail, and the socket must then work as before, with all that it has accepted. */
static bool can_leave_before_exec(const struct rds_socket *socket)
{
    return socket->handover.exists && !readiness_is_awaited(socket) &&
           !settings_have_kernel_peers() && LIST_EMPTY(&socket->remote.regions) &&
           LIST_EMPTY(&socket->remote.unfinished) && STAILQ_EMPTY(&socket->remote.notifications) &&
           urds_flush(socket->endpoint, NULL, 0) != -ETIMEDOUT;
}

/* An endpoint that was taken from here on would end with the program, and its messages too. */
bool process_prepare_exec(void)
{
    if (!all_sockets || process_is_borrowed())
        return false;
    flush_all();
    standby_pause();
    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        if (!lock_if_served(socket))
            continue;
        if (can_leave_before_exec(socket)) {
            handover_leave(socket);
            standby_begin(socket);
        }
        socket_unlock(socket);
    }
    return true;
}

/* All are flushed before any is closed, since they may be sending to each other. Threads that are
 * waiting for them sleep on, as they would until the kernel ended them. */
void process_end(bool goes_on)
{
    if (!all_sockets || process_is_borrowed())
        return;
    flush_all();
    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        if (socket_lock(handle_of(socket)))
            continue;
        socket->standby_tries = 0;
        if (handover_is_owner(socket)) {
            if (goes_on)
                handover_prepare(socket);
            handover_leave(socket);
            socket->has_ended = !goes_on;
        }
        socket_unlock_quietly(socket);
    }
}

__attribute__((destructor)) static void end_at_exit(void)
{
    process_end(false);
}
