/* Passing a bound socket's endpoint to another process after a fork.
 *
 * Queue pairs cannot be inherited, so the endpoint stays where it is until another process uses the
 * socket, or until its owner goes (standby.c). The owner then closes it and leaves the unread
 * messages in the parcel, and the other opens one on the same port.
 *
 * The owner holds a record lock on the parcel, which no child inherits and which ends with its
 * process. The parcel begins with the time at which the owner left. */
#include "preload/libc.h"

#include <sys/eventfd.h>
#include <sys/mman.h>

#include "preload/socket.h"

#define TAKE_TIMEOUT (10 * NS_PER_S) /* longer than the owner's flush and close */
#define RETRY_INTERVAL (5 * NS_PER_MS)
#define HEAD_START (100 * NS_PER_MS) /* for a process that has asked, over those that stand by */

static bool set_lock(const struct handover *handover, short type)
{
    return !fcntl(handover->parcel, F_SETLK, &(struct flock){.l_type = type});
}

int handover_prepare(struct rds_socket *socket)
{
    struct handover *handover = &socket->handover;

    if (handover->exists)
        return 0;
    *handover = (struct handover){.exists = true,
                                  .request = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                  .parcel = memfd_create("urds-handover", MFD_CLOEXEC)};
    handover->request_id = file_id_of(handover->request);
    handover->parcel_id = file_id_of(handover->parcel);
    if (handover->request >= 0 && set_lock(handover, F_WRLCK))
        return 0;
    handover_close(handover);
    return -EMFILE;
}

static bool has_descriptors(const struct rds_socket *socket)
{
    const struct handover *handover = &socket->handover;
    const struct mirror *mirror = &socket->mirror;

    return file_is(handover->parcel, handover->parcel_id) &&
           file_is(handover->request, handover->request_id) &&
           (!mirror->exists || (file_is(mirror->shown, mirror->shown_id) &&
                                file_is(mirror->hidden, mirror->hidden_id)));
}

/* This runs in each round of the background thread, so it looks only at the parcel. */
bool handover_is_owner(struct rds_socket *socket)
{
    const struct handover *handover = &socket->handover;

    if (socket->endpoint && handover->exists && !file_is(handover->parcel, handover->parcel_id))
        socket_forget_endpoint(socket);
    return socket->endpoint;
}

/* Every eventfd and epoll instance has the same inode, so only the parcel shows that the request is
 * still ours. */
void handover_close(struct handover *handover)
{
    if (handover->exists && file_is(handover->parcel, handover->parcel_id)) {
        file_close_if_is(handover->request, handover->request_id);
        close(handover->parcel);
    }
    handover->exists = false;
}

static bool pack_messages(struct rds_socket *socket, off_t offset)
{
    struct kept_message *kept;

    STAILQ_FOREACH(kept, &socket->kept, node)
    {
        const struct iovec parts[] = {{&kept->message, sizeof(kept->message)},
                                      {kept->data, kept->message.length}};
        ssize_t size = (ssize_t)(parts[0].iov_len + parts[1].iov_len);

        if (pwritev(socket->handover.parcel, parts, 2, offset) != size)
            return false;
        offset += size;
    }
    return true;
}

static void pack(struct rds_socket *socket, int64_t left_at)
{
    if (pwrite(socket->handover.parcel, &left_at, sizeof(left_at), 0) != sizeof(left_at) ||
        !pack_messages(socket, sizeof(left_at)))
        socket_warn(socket, "cannot save a socket's unread messages for another process",
                    "check `ulimit -f` and the free memory");
    kept_clear(socket);
}

/* Returns false if there is an owner, or if the last one had no chance to write the time. */
static bool read_left_at(const struct handover *handover, int64_t *left_at)
{
    return pread(handover->parcel, left_at, sizeof(*left_at), 0) == sizeof(*left_at);
}

/* Senders cannot tell a port that is between two owners from one that nobody has bound. */
static void report_gap(struct rds_socket *socket)
{
    char name[URDS_ADDR_TEXT], text[URDS_ADDR_TEXT + 160];
    int64_t left_at;
    bool has_left = read_left_at(&socket->handover, &left_at);

    if (has_left && clock_now_ns() < left_at + UNBOUND_GRACE)
        return;
    snprintf(text, sizeof(text), "messages to %s may have been lost, because %s",
             urds_addr_text(&socket->local, name),
             has_left ? "no process served it for over 2 s after its owner had closed it or exited"
                      : "the process that served it was killed or called exec");
    socket_warn(socket, text, "bind the socket after the fork");
}

/* A message counts only if its last byte is there, since its writer may have been killed. */
static void unpack(struct rds_socket *socket)
{
    int parcel = socket->handover.parcel;
    off_t end = lseek(parcel, 0, SEEK_END), offset = sizeof(int64_t);
    struct message message;

    while (pread(parcel, &message, sizeof(message), offset) == sizeof(message)) {
        offset += (off_t)sizeof(message);

        struct kept_message *kept =
            message.length <= (size_t)(end - offset) ? kept_add(socket, &message) : NULL;

        if (!kept || pread(parcel, kept->data, message.length, offset) < 0)
            break;
        offset += (off_t)message.length;
    }
    if (ftruncate(parcel, 0))
        socket_warn(socket, "cannot discard the messages that another process left", NULL);
}

void handover_leave(struct rds_socket *socket)
{
    int64_t left_at = clock_now_ns();

    endpoint_close(socket, socket->handover.exists);
    if (!socket->handover.exists)
        return;
    pack(socket, left_at);
    set_lock(&socket->handover, F_UNLCK);
}

/* A thread that is waiting for the socket would take it straight back. */
void handover_answer(struct rds_socket *socket)
{
    if (eventfd_read(socket->handover.request, &(eventfd_t){0}) || readiness_is_awaited(socket))
        return;
    endpoint_flush(socket, endpoint_flush_deadline());
    handover_leave(socket);
    standby_begin(socket);
}

static bool may_retry(int64_t deadline)
{
    nanosleep(&(struct timespec){.tv_nsec = RETRY_INTERVAL}, NULL);
    return clock_now_ns() < deadline;
}

static int refuse(struct rds_socket *socket)
{
    socket_warn(socket, "cannot use an RDS socket while another process is using it",
                "after a fork, give each process a socket of its own");
    return -EBUSY;
}

/* This process has the lock, and has tried to open the endpoint with that result. */
static int finish_taking(struct rds_socket *socket, int result)
{
    if (result) {
        set_lock(&socket->handover, F_UNLCK);
        return result;
    }
    report_gap(socket);
    unpack(socket);
    if (socket->mirror.exists)
        mirror_reset(&socket->mirror);
    return 0;
}

/* The port of a process that was killed may come free a little later than its lock. */
int handover_take(struct rds_socket *socket)
{
    const struct handover *handover = &socket->handover;
    int64_t deadline = clock_now_ns() + TAKE_TIMEOUT;
    int result;

    if (!handover->exists)
        return endpoint_open(socket);
    if (!has_descriptors(socket)) {
        socket_warn(socket, "cannot use an RDS socket whose helper descriptors were closed",
                    "after a fork, close only the descriptors that the program opened");
        return -EBADF;
    }
    while (!set_lock(handover, F_WRLCK)) {
        eventfd_write(handover->request, 1);
        if (!may_retry(deadline)) {
            eventfd_read(handover->request, &(eventfd_t){0});
            return refuse(socket);
        }
    }
    eventfd_read(handover->request, &(eventfd_t){0});
    while ((result = endpoint_open(socket)) == -EADDRINUSE && may_retry(deadline))
        continue;
    return finish_taking(socket, result);
}

static int open_and_mark(struct rds_socket *socket)
{
    struct free_numbers numbers;

    helpers_find_free(&numbers);

    int result = endpoint_open(socket);

    helpers_mark_opened(&numbers);
    helpers_mark(socket->handover.request);
    helpers_mark(socket->handover.parcel);
    if (socket->mirror.exists) {
        helpers_mark(socket->mirror.shown);
        helpers_mark(socket->mirror.hidden);
    }
    return result;
}

int handover_take_if_abandoned(struct rds_socket *socket, bool at_once)
{
    const struct handover *handover = &socket->handover;
    int64_t left_at;

    if (!has_descriptors(socket))
        return -EBADF;
    if ((!at_once && read_left_at(handover, &left_at) && clock_now_ns() < left_at + HEAD_START) ||
        !set_lock(handover, F_WRLCK))
        return -EBUSY;
    return finish_taking(socket, open_and_mark(socket));
}
