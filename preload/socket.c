/* Creating, locking and closing a socket. */
#include "preload/libc.h"

#include <stdlib.h>
#include <string.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

#define TYPE_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

struct rds_socket *_Atomic all_sockets;
__thread unsigned socket_locks_held;

void socket_init_lock(struct rds_socket *socket)
{
    pthread_mutexattr_t checked;

    pthread_mutexattr_init(&checked);
    pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&socket->lock, &checked);
    pthread_mutexattr_destroy(&checked);
}

static struct rds_socket *allocate(void)
{
    struct rds_socket *socket;

    for (socket = all_sockets; socket; socket = socket->next)
        if (!socket->is_taken && !atomic_exchange(&socket->is_taken, true))
            return socket;
    socket = calloc(1, sizeof(*socket));
    if (!socket)
        return NULL;
    socket_init_lock(socket);
    socket->is_taken = true;
    socket->next = all_sockets;
    while (!atomic_compare_exchange_weak(&all_sockets, &socket->next, socket))
        continue;
    return socket;
}

void socket_forget_endpoint(struct rds_socket *socket)
{
    socket->endpoint = NULL;
    socket->has_message = socket->is_unasked = false;
    socket->stalls = (struct stalls){.releases = socket->stalls.releases + 1};
    socket->batch = (struct batch){0};
    socket->remote = (struct remote_memory){0};
    STAILQ_INIT(&socket->remote.notifications);
}

/* Nobody else can lock the socket until its generation is odd. */
static void start(struct rds_socket *socket, int fd, int type)
{
    const size_t kept = offsetof(struct rds_socket, cancel_state);

    memset((char *)socket + kept, 0, sizeof(*socket) - kept);
    STAILQ_INIT(&socket->kept);
    socket_forget_endpoint(socket);
    socket->is_nonblocking = type & SOCK_NONBLOCK;
    options_read_back(socket, fd);
    pthread_mutex_lock(&socket->lock);
    socket->generation++;
    pthread_mutex_unlock(&socket->lock);
}

/* The descriptor is a UNIX socket that is never connected. The kernel keeps its flags and generic
 * options, and refuses any use of it that goes past us. */
int socket_create(int type, int protocol)
{
    if (type & ~TYPE_FLAGS & ~0xF)
        return -EINVAL;
    if ((type & ~TYPE_FLAGS) != SOCK_SEQPACKET || protocol)
        return -ESOCKTNOSUPPORT;
    process_note_socket();

    int fd = NEXT(socket)(AF_UNIX, type, 0);

    if (fd < 0)
        return -errno;

    struct rds_socket *socket = allocate();

    if (!socket) {
        NEXT(close)(fd);
        return -ENOMEM;
    }
    start(socket, fd, type);
    fd = descriptor_attach(fd, socket);
    if (fd < 0)
        socket_close(socket);
    return fd;
}

/* The library makes calls at which a thread can be cancelled, and must not be left half-way. */
int socket_lock(struct handle handle)
{
    struct rds_socket *socket = handle.socket;
    int error = handle.generation % 2 ? pthread_mutex_lock(&socket->lock) : EBADF;

    if (error)
        return -error;
    if (socket->generation != handle.generation) {
        pthread_mutex_unlock(&socket->lock);
        return -EBADF;
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &socket->cancel_state);
    socket_locks_held++;
    return 0;
}

int socket_use(struct handle handle)
{
    struct rds_socket *socket = handle.socket;

    threads_note_caller();

    int result = socket_lock(handle);

    if (result)
        return result;
    socket->is_unasked = false;
    if (socket->endpoint || !socket->is_bound || socket->has_ended)
        return 0;
    result = handover_take(socket);
    if (result)
        socket_unlock(socket);
    return result;
}

void socket_unlock_quietly(struct rds_socket *socket)
{
    int cancel_state = socket->cancel_state;

    socket_locks_held--;
    pthread_mutex_unlock(&socket->lock);
    pthread_setcancelstate(cancel_state, NULL);
}

/* Any call on the endpoint may have taken in what a sleeper was to be woken for. */
void socket_unlock(struct rds_socket *socket)
{
    if (socket->sleeper_count || socket->mirror.exists)
        readiness_pass_on(socket);
    socket_unlock_quietly(socket);
}

static void free_closed(struct rds_socket *socket)
{
    if (handover_is_owner(socket)) {
        endpoint_flush(socket, endpoint_flush_deadline());
        handover_leave(socket);
    }
    kept_clear(socket);
    handover_close(&socket->handover);
    free(socket->sleepers);
    socket->is_taken = false;
}

/* The flush comes after the unlock, so that it holds up neither a fork nor the background thread.
 * No other thread can lock the socket by then. */
void socket_close(struct rds_socket *socket)
{
    if (socket_lock(handle_of(socket)))
        return;

    int cancel_state = socket->cancel_state, error = errno;

    mirror_close(&socket->mirror);
    socket->standby_tries = 0;
    socket->has_news = true;
    readiness_tell(socket);
    socket->generation++;
    if (atomic_exchange(&socket->has_chores, false))
        background_wake();
    pthread_mutex_unlock(&socket->lock);
    free_closed(socket);
    socket_locks_held--;
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
}

void socket_warn(struct rds_socket *socket, const char *text, const char *remedy)
{
    if (!socket->has_warned)
        dprintf(STDERR_FILENO, "urds-run: %s%s%s\n", text, remedy ? "; " : "", remedy ?: "");
    socket->has_warned = true;
}
