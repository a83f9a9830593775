/* recvmsg, of which the other receiving calls are special cases. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "preload/socket.h"

struct kept_message *kept_add(struct rds_socket *socket, const struct message *message)
{
    struct kept_message *kept = malloc(sizeof(*kept) + message->length);

    if (kept) {
        kept->message = *message;
        STAILQ_INSERT_TAIL(&socket->kept, kept, node);
    }
    return kept;
}

static void kept_drop_first(struct rds_socket *socket)
{
    struct kept_message *first = STAILQ_FIRST(&socket->kept);

    STAILQ_REMOVE_HEAD(&socket->kept, node);
    free(first);
}

void kept_clear(struct rds_socket *socket)
{
    while (!STAILQ_EMPTY(&socket->kept))
        kept_drop_first(socket);
}

static int borrow(struct rds_socket *socket, struct message *message, const void **data)
{
    ssize_t length =
        socket->endpoint ? urds_recv_borrow(socket->endpoint, &message->from, data) : -EAGAIN;

    socket->has_message = false;
    if (length < 0)
        return (int)length;
    message->length = (size_t)length;
    message->cookie = urds_recv_cookie(socket->endpoint);
    if (socket->has_pinged && message->from.port == URDS_PING_PORT)
        message->from.port = 0;
    return 0;
}

int kept_take_next(struct rds_socket *socket)
{
    struct message message;
    const void *data;
    int result = borrow(socket, &message, &data);

    if (result)
        return result;

    struct kept_message *kept = kept_add(socket, &message);

    if (kept && message.length)
        memcpy(kept->data, data, message.length);
    urds_recv_release(socket->endpoint);
    return kept ? 0 : -ENOMEM;
}

/* What a call gives back besides the payload. It reaches the program's header only on success. */
struct incoming {
    struct msghdr *header;
    int flags;
    size_t control_used;
    bool has_sender;
};

static size_t control_room(const struct incoming *incoming)
{
    const struct msghdr *header = incoming->header;

    return header->msg_control ? header->msg_controllen - incoming->control_used : 0;
}

/* As in the kernel, a control message that does not fit is cut short, and is not given again. */
static void add_control(struct incoming *incoming, int type, const void *data, size_t length)
{
    size_t room = control_room(incoming);
    const struct cmsghdr head = {
        .cmsg_len = MIN(CMSG_LEN(length), room), .cmsg_level = SOL_RDS, .cmsg_type = type};

    if (room < CMSG_LEN(length))
        incoming->flags |= MSG_CTRUNC;
    if (room < sizeof(head))
        return;

    uint8_t *place = (uint8_t *)incoming->header->msg_control + incoming->control_used;

    memcpy(mempcpy(place, &head, sizeof(head)), data, head.cmsg_len - sizeof(head));
    incoming->control_used += MIN(CMSG_SPACE(length), room);
}

static bool give_notifications(struct rds_socket *socket, struct incoming *incoming)
{
    struct rds_rdma_notify notification;
    size_t most = MAX(control_room(incoming) / CMSG_SPACE(sizeof(notification)), 1), count = 0;

    remote_collect_notices(socket);
    for (; count < most && remote_next_notification(socket, &notification); count++)
        add_control(incoming, RDS_CMSG_RDMA_STATUS, &notification, sizeof(notification));
    if (count || !socket->uncongested)
        return count;
    add_control(incoming, RDS_CMSG_CONG_UPDATE, &socket->uncongested, sizeof(socket->uncongested));
    socket->uncongested = 0;
    return true;
}

static size_t scatter(const struct msghdr *header, const uint8_t *data, size_t length)
{
    size_t done = 0;

    for (size_t i = 0; i < header->msg_iovlen && done < length; i++) {
        size_t part = MIN(header->msg_iov[i].iov_len, length - done);

        if (part)
            memcpy(header->msg_iov[i].iov_base, data + done, part);
        done += part;
    }
    return done;
}

static ssize_t give_message(struct incoming *incoming, const struct message *message,
                            const void *data, int flags)
{
    struct msghdr *header = incoming->header;
    size_t copied = scatter(header, data, message->length);

    if (copied < message->length)
        incoming->flags |= MSG_TRUNC;
    if (message->cookie)
        add_control(incoming, RDS_CMSG_RDMA_DEST, &message->cookie, sizeof(message->cookie));
    if (header->msg_name)
        address_write(&message->from, header->msg_name, &header->msg_namelen);
    incoming->has_sender = true;
    return (ssize_t)(flags & MSG_TRUNC ? message->length : copied);
}

/* A message that is only peeked at is copied out of the endpoint, since one that stayed borrowed
 * would hold up its link. */
static ssize_t give_next_message(struct rds_socket *socket, struct incoming *incoming, int flags)
{
    struct message message;
    const void *data;
    ssize_t result = flags & MSG_PEEK && STAILQ_EMPTY(&socket->kept) ? kept_take_next(socket) : 0;
    const struct kept_message *kept = STAILQ_FIRST(&socket->kept);

    if (kept) {
        result = give_message(incoming, &kept->message, kept->data, flags);
        if (!(flags & MSG_PEEK))
            kept_drop_first(socket);
    } else if (!result && !(result = borrow(socket, &message, &data))) {
        result = give_message(incoming, &message, data, flags);
        urds_recv_release(socket->endpoint);
    }
    return result;
}

static ssize_t try_to_receive(struct rds_socket *socket, struct incoming *incoming, int flags)
{
    batch_end_burst(socket);
    socket->congestion_changed = false;
    return give_notifications(socket, incoming) ? 0 : give_next_message(socket, incoming, flags);
}

static ssize_t receive(struct handle handle, struct incoming *incoming, int flags)
{
    struct rds_socket *socket = handle.socket;

    for (int64_t deadline = 0;;) {
        ssize_t result = socket_use(handle);

        if (result)
            return result;

        bool may_wait = !socket->is_nonblocking && !(flags & MSG_DONTWAIT);
        int64_t timeout = socket->receive_timeout;

        result = try_to_receive(socket, incoming, flags);
        /* A program that never waits must still hear that congestion has ended. */
        if (result == -EAGAIN && !may_wait && socket->stalls.count)
            readiness_update(socket);
        socket_unlock(socket);
        if (result != -EAGAIN || !may_wait)
            return result;
        deadline = deadline ?: timeout ? clock_now_ns() + timeout : NEVER;
        result = wait_in_call(handle, POLLIN, 0, deadline);
        if (result <= 0)
            return result ?: -ETIMEDOUT;
    }
}

ssize_t socket_receive(struct handle handle, struct msghdr *header, int flags)
{
    struct incoming incoming = {.header = header, .flags = flags & MSG_CMSG_CLOEXEC};
    ssize_t result = header ? vector_length(header) : -EFAULT;

    if (result < 0)
        return result;
    if (flags & (MSG_OOB | MSG_ERRQUEUE))
        result = flags & MSG_OOB ? 0 : -EAGAIN;
    else
        result = receive(handle, &incoming, flags);
    if (result < 0)
        return result;
    if (header->msg_name && !incoming.has_sender)
        header->msg_namelen = 0;
    header->msg_controllen = incoming.control_used;
    header->msg_flags = incoming.flags;
    return result;
}
