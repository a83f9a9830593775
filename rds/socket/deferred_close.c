#include "rds/socket/deferred_close.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "rds/base/fork.h"
#include "rds/base/thread.h"

/* If all these threads are stuck, descriptors queue up. That may prevent new links, but does not
 * affect existing ones. */
#define CLOSERS_MAX 16

struct queued_fd {
    struct queued_fd *next;
    int fd;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queued_fd *queue;
static unsigned closers;

bool user_is_trusted(uid_t user)
{
    return user == 0 || user == geteuid();
}

uid_t peer_user(int socket)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
    return peer.uid;
}

static void lock_queue(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_queue(void)
{
    pthread_mutex_unlock(&lock);
}

/* A fork must not take the lock, because it also waits for the control thread, which may need it.
 * So the child starts afresh, and the queued descriptors stay open there until an exec. The child
 * has only one thread, but ThreadSanitizer would report a race with the parent's threads. */
__attribute__((no_sanitize("thread"))) static void forget_closers(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    queue = NULL;
    closers = 0;
}

FORK_HANDLERS(FORK_ORDER_DEFERRED_CLOSE, NULL, NULL, forget_closers)

static void *run_closer(void *unused)
{
    lock_queue();
    while (queue) {
        struct queued_fd *queued_fd = queue;
        int fd = queued_fd->fd;
        queue = queued_fd->next;
        unlock_queue();
        free(queued_fd);
        close(fd);
        lock_queue();
    }
    closers--;
    unlock_queue();
    return unused;
}

static bool start_closer(void)
{
    pthread_t thread;
    bool started = thread_start(&thread, "urds-closer", run_closer, NULL) == 0;
    if (started)
        pthread_detach(thread);
    return started;
}

static void close_elsewhere(int fd)
{
    struct queued_fd *queued_fd = malloc(sizeof(*queued_fd));
    if (!queued_fd) {
        close(fd);
        return;
    }
    fork_handlers_install();
    lock_queue();
    *queued_fd = (struct queued_fd){queue, fd};
    queue = queued_fd;
    if (closers < CLOSERS_MAX && start_closer())
        closers++;
    unlock_queue();
}

void deferred_close(int fd)
{
    bool is_memory = fcntl(fd, F_GET_SEALS) >= 0;
    if (is_memory)
        close(fd);
    else
        close_elsewhere(fd);
}

void deferred_close_all(const int *fds, int count)
{
    for (int i = 0; i < count; i++)
        deferred_close(fds[i]);
}

void deferred_close_socket(int socket)
{
    shutdown(socket, SHUT_RDWR);
    if (user_is_trusted(peer_user(socket)))
        close(socket);
    else
        close_elsewhere(socket);
}
