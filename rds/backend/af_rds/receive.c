/* Receiving on an af_rds endpoint. recvmsg also returns the kernel's notifications, of transfers
 * that have ended and ports that are no longer congested, ahead of any message.
 *
 * A message counts as received only when the program reads it. */
#include "rds/backend/af_rds/endpoint.h"

#define CONTROL_ROOM 1024

/* Returns whether the call gave notifications, in which case it gave no message. */
static bool read_cmsgs(struct kernel_endpoint *kernel, struct msghdr *message, uint64_t *cookie)
{
    bool has_notifications = false;

    for (struct cmsghdr *each = CMSG_FIRSTHDR(message); each; each = CMSG_NXTHDR(message, each)) {
        union {
            uint64_t number;
            struct rds_rdma_notify notice;
        } body = {0};

        if (each->cmsg_level != kernel->socket.level)
            continue;
        memcpy(&body, CMSG_DATA(each), min_u64(sizeof(body), each->cmsg_len - CMSG_LEN(0)));
        if (each->cmsg_type == RDS_CMSG_RDMA_DEST)
            *cookie = body.number;
        else if (each->cmsg_type == RDS_CMSG_RDMA_STATUS)
            kernel_end_transfer(kernel, &body.notice);
        else if (each->cmsg_type == RDS_CMSG_CONG_UPDATE)
            kernel_unblock(kernel, BLOCKED_CONGESTED, body.number);
        has_notifications |=
            each->cmsg_type == RDS_CMSG_RDMA_STATUS || each->cmsg_type == RDS_CMSG_CONG_UPDATE;
    }
    return has_notifications;
}

static int fetch(struct kernel_endpoint *kernel, struct iovec *parts, size_t count, int flags,
                 struct kernel_message *received)
{
    for (;;) {
        struct sockaddr_storage from = {0};
        _Alignas(struct cmsghdr) uint8_t control[CONTROL_ROOM];
        struct msghdr message = {.msg_name = &from,
                                 .msg_namelen = sizeof(from),
                                 .msg_iov = parts,
                                 .msg_iovlen = count,
                                 .msg_control = control,
                                 .msg_controllen = sizeof(control)};
        ssize_t length = recvmsg(kernel->socket.fd, &message, flags);

        if (length < 0)
            return errno == EAGAIN ? -EAGAIN : explain(-errno, "cannot read from kernel RDS: %m");
        *received = (struct kernel_message){.length = (size_t)length};
        if (read_cmsgs(kernel, &message, &received->cookie) || !from.ss_family)
            continue;
        urds_addr_from_sockaddr(&received->from, (struct sockaddr *)&from);
        if (!(message.msg_flags & MSG_TRUNC) || flags & MSG_PEEK)
            return 0;

        char name[URDS_ADDR_TEXT];

        return explain(-EPROTO, "%s sent a message above the limit of %u bytes; it was dropped",
                       urds_addr_text(&received->from, name), KERNEL_MAX_MESSAGE);
    }
}

/* The part of the message that does not fit in data goes into our own buffer, at the same offset.
 * So one system call is enough, whether the message fits or not. */
static int take(struct kernel_endpoint *kernel, void *data, size_t room)
{
    size_t direct = min_u64(room, KERNEL_MAX_MESSAGE);
    struct iovec parts[] = {{data, direct},
                            {kernel->incoming + direct, KERNEL_MAX_MESSAGE - direct}};
    int result = fetch(kernel, parts + !direct, COUNT_OF(parts) - !direct, 0, &kernel->received);

    if (result) {
        kernel_check_room(kernel);
        return result;
    }

    struct kernel_peer *peer = kernel_get_peer(kernel, &kernel->received.from);

    if (peer) {
        peer->link.received++;
        peer->link.received_bytes += kernel->received.length;
    }
    kernel->counters[URDS_RECV_QUEUED]++;
    kernel->counters[URDS_RECV_BYTES] += kernel->received.length;
    return 0;
}

/* MSG_PEEK returns the notifications and leaves the message. But it counts as a delivery in the
 * kernel's statistics, so we use poll(2) while no notification is expected. */
bool kernel_poll_socket(struct kernel_endpoint *kernel)
{
    if (!kernel->transfers.open_count && cds_list_empty(&kernel->blocked))
        return kernel->has_message || kernel_socket_is_ready(&kernel->socket, POLLIN);
    return fetch(kernel, NULL, 0, MSG_PEEK, &(struct kernel_message){0}) != -EAGAIN ||
           kernel->has_message;
}

static ssize_t deliver(struct kernel_endpoint *kernel, struct urds_addr *from)
{
    if (from)
        *from = kernel->received.from;
    kernel->has_message = false;
    kernel->received_cookie = kernel->received.cookie;
    return (ssize_t)kernel->received.length;
}

ssize_t kernel_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data, size_t room)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    bool was_here = kernel->has_message;
    int result = was_here ? 0 : take(kernel, data, room);
    size_t length = kernel->received.length;

    if (result)
        return result;
    if (length <= room) {
        if (was_here && length)
            memcpy(data, kernel->incoming, length);
        return deliver(kernel, from);
    }
    if (!was_here && room)
        memcpy(kernel->incoming, data, room);
    kernel->has_message = true;
    return refuse_short_buffer(length, room);
}

ssize_t kernel_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    int result = kernel->has_message ? 0 : take(kernel, NULL, 0);

    if (result)
        return result;
    *data = kernel->incoming;
    return deliver(kernel, from);
}
