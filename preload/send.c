/* sendmsg, of which the other sending calls are special cases. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "preload/socket.h"

/* The kernel ignores MSG_ZEROCOPY on a socket without SO_ZEROCOPY. */
#define SEND_FLAGS (MSG_DONTWAIT | MSG_ZEROCOPY)

struct outgoing {
    const struct msghdr *header;
    struct urds_addr to;
    size_t length;
    bool may_wait;
    struct remote_work work;
};

ssize_t vector_length(const struct msghdr *header)
{
    size_t length = 0;

    if (header->msg_iovlen > IOV_MAX)
        return -EMSGSIZE;
    if (header->msg_iovlen && !header->msg_iov)
        return -EFAULT;
    for (size_t i = 0; i < header->msg_iovlen; i++) {
        const struct iovec *part = &header->msg_iov[i];

        if (part->iov_len > SSIZE_MAX - length)
            return -EINVAL;
        if (part->iov_len && !part->iov_base)
            return -EFAULT;
        length += part->iov_len;
    }
    return (ssize_t)length;
}

static void gather(uint8_t *to, const struct msghdr *header)
{
    for (size_t i = 0; i < header->msg_iovlen; i++)
        if (header->msg_iov[i].iov_len)
            to = mempcpy(to, header->msg_iov[i].iov_base, header->msg_iov[i].iov_len);
}

static int send_gathered(struct urds_endpoint *endpoint, const struct outgoing *message,
                         unsigned flags)
{
    void *data;
    int result = urds_send_reserve(endpoint, &message->to, message->length, &data);

    if (result)
        return result;
    gather(data, message->header);
    return urds_send_commit(endpoint, message->length, flags);
}

static int send_plain(struct rds_socket *socket, const struct outgoing *message)
{
    const struct msghdr *header = message->header;
    unsigned flags = batch_flags(socket, message->length);
    int result = header->msg_iovlen == 1
                     ? urds_send(socket->endpoint, &message->to, header->msg_iov->iov_base,
                                 message->length, flags)
                     : send_gathered(socket->endpoint, message, flags);

    if (!result)
        batch_note_sent(socket, message->length, flags);
    return result;
}

static int send_with_remote_work(struct rds_socket *socket, const struct outgoing *message)
{
    const struct msghdr *header = message->header;
    struct urds_request request = {
        .size = sizeof(request), .peer = message->to, .length = message->length};
    void *copy = NULL;

    if (header->msg_iovlen == 1) {
        request.data = header->msg_iov->iov_base;
    } else if (message->length) {
        request.data = copy = malloc(message->length);
        if (!copy)
            return -ENOMEM;
        gather(copy, header);
    }

    int result = remote_send(socket, &message->work, &request);

    free(copy);
    return result;
}

/* The kernel answers a ping with an empty message, whereas rdsd echoes what it gets. */
static int send_ping(struct rds_socket *socket, const struct urds_addr *to)
{
    socket->has_pinged = true;
    return urds_send(socket->endpoint, to, NULL, 0, 0);
}

static int check(struct rds_socket *socket, struct outgoing *message)
{
    int result = address_of_destination(socket, message->header, &message->to);

    if (result)
        return result;
    /* Half of a buffer's size is for the kernel's overhead. */
    if (message->length > RDS_MAX_BYTES || message->length > socket->send_buffer / 2)
        return -EMSGSIZE;
    if (socket->has_ended)
        return -ESHUTDOWN;
    return message->header->msg_controllen ? control_read(message->header, &message->work) : 0;
}

static int submit(struct rds_socket *socket, struct outgoing *message)
{
    const struct remote_work *work = &message->work;

    socket->has_sent = true;
    if (message->to.port && (work->transfer || work->map || work->cookie))
        return send_with_remote_work(socket, message);

    int result = message->to.port ? send_plain(socket, message) : send_ping(socket, &message->to);

    /* The address has passed the kernel's checks, so only the library can say what is wrong. */
    if (result == -EINVAL)
        socket_warn(socket, urds_last_error(), NULL);
    return result;
}

/* Sets must_wait if the failure ends when the endpoint next reports room. */
static int try_to_send(struct rds_socket *socket, struct outgoing *message, bool *must_wait)
{
    int result = check(socket, message);

    *must_wait = false;
    if (result)
        return result;
    /* A send that may wait takes any room that there is, which keeps the link busy. */
    if (!message->may_wait && socket->stalls.congested &&
        stalls_is_congested(socket, &message->to)) {
        readiness_update(socket);
        return -ENOBUFS;
    }
    result = submit(socket, message);
    *must_wait = result == -EAGAIN;
    if (*must_wait) {
        batch_end_burst(socket);
        result = stalls_add_refusal(socket, &message->to);
        readiness_update(socket);
    } else if (result == -ENOBUFS || result == -ENOMEM) {
        socket_warn(socket, urds_last_error(), NULL);
        /* rds-rdma(7) gives EAGAIN for a limit on mappings. ENOBUFS would mean congestion. */
        result = message->work.map || message->work.transfer ? -EAGAIN : -ENOMEM;
    }
    return result;
}

ssize_t socket_send(struct handle handle, const struct msghdr *header, int flags)
{
    struct rds_socket *socket = handle.socket;
    ssize_t length = header ? vector_length(header) : -EFAULT;
    struct outgoing message = {.header = header, .length = (size_t)length};

    if (length < 0)
        return length;
    if (flags & ~SEND_FLAGS)
        return -EOPNOTSUPP;
    for (int64_t deadline = 0;;) {
        int result = socket_use(handle);

        if (result)
            return result;

        unsigned releases = socket->stalls.releases;
        int64_t timeout = socket->send_timeout;
        bool must_wait;

        message.may_wait = !socket->is_nonblocking && !(flags & MSG_DONTWAIT);
        result = try_to_send(socket, &message, &must_wait);
        socket_unlock(socket);
        if (!must_wait || !message.may_wait)
            return result ?: length;
        deadline = deadline ?: timeout ? clock_now_ns() + timeout : NEVER;
        result = wait_in_call(handle, POLLOUT, releases, deadline);
        if (result <= 0)
            return result ?: -ETIMEDOUT;
    }
}
