/* Receiving. The kernel hands out its notices by the same call, ahead of any message. */
#include "rds/backend/af_rds/endpoint.h"

#define CONTROL_ROOM 1024

/* Returns whether the call gave notices, in which case it gave no message. */
static bool read_enclosures(struct kernel_endpoint *kernel, struct msghdr *message,
                            uint64_t *cookie)
{
    bool has_notices = false;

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
            kernel_unblock(kernel, OBSTACLE_CONGESTED, body.number);
        has_notices |=
            each->cmsg_type == RDS_CMSG_RDMA_STATUS || each->cmsg_type == RDS_CMSG_CONG_UPDATE;
    }
    return has_notices;
}

static int fetch(struct kernel_endpoint *kernel, struct iovec *parts, size_t count, int flags,
                 struct kernel_arrival *arrival)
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
        *arrival = (struct kernel_arrival){.length = (size_t)length};
        if (read_enclosures(kernel, &message, &arrival->cookie) || !from.ss_family)
            continue;
        urds_addr_from_sockaddr(&arrival->from, (struct sockaddr *)&from);
        if (!(message.msg_flags & MSG_TRUNC) || flags & MSG_PEEK)
            return 0;

        char name[URDS_ADDR_TEXT];

        return explain(-EPROTO, "%s sent a message above the limit of %u bytes; it was dropped",
                       urds_addr_text(&arrival->from, name), KERNEL_MAX_MESSAGE);
    }
}

/* What does not fit in data goes to its own place in our buffer, so that one call serves whether
 * the message fits or not. */
static int take(struct kernel_endpoint *kernel, void *data, size_t room)
{
    size_t direct = min_u64(room, KERNEL_MAX_MESSAGE);
    struct iovec parts[] = {{data, direct},
                            {kernel->incoming + direct, KERNEL_MAX_MESSAGE - direct}};
    int result = fetch(kernel, parts + !direct, COUNT_OF(parts) - !direct, 0, &kernel->arrival);

    if (result) {
        kernel_check_room(kernel);
        return result;
    }

    struct kernel_peer *peer = kernel_meet_peer(kernel, &kernel->arrival.from);

    if (peer) {
        peer->link.received++;
        peer->link.received_bytes += kernel->arrival.length;
    }
    kernel->counters[URDS_RECV_QUEUED]++;
    kernel->counters[URDS_RECV_BYTES] += kernel->arrival.length;
    return 0;
}

/* A peek gives the notices and leaves the message. It also counts as a delivery in the kernel's
 * statistics, so a poll does instead while no notice is expected. */
bool kernel_collect(struct kernel_endpoint *kernel)
{
    if (!kernel->errand_count && cds_list_empty(&kernel->blocked))
        return kernel->has_arrival || kernel_socket_is(&kernel->socket, POLLIN);
    return fetch(kernel, NULL, 0, MSG_PEEK, &(struct kernel_arrival){0}) != -EAGAIN ||
           kernel->has_arrival;
}

static ssize_t deliver(struct kernel_endpoint *kernel, struct urds_addr *from)
{
    if (from)
        *from = kernel->arrival.from;
    kernel->has_arrival = false;
    kernel->received_cookie = kernel->arrival.cookie;
    return (ssize_t)kernel->arrival.length;
}

ssize_t kernel_recv(void *state, struct urds_addr *from, void *data, size_t room)
{
    struct kernel_endpoint *kernel = state;
    bool was_here = kernel->has_arrival;
    int result = was_here ? 0 : take(kernel, data, room);
    size_t length = kernel->arrival.length;

    if (result)
        return result;
    if (length <= room) {
        if (was_here && length)
            memcpy(data, kernel->incoming, length);
        return deliver(kernel, from);
    }
    if (!was_here && room)
        memcpy(kernel->incoming, data, room);
    kernel->has_arrival = true;
    return explain(-EMSGSIZE, "the next message has %zu bytes, and there is room for %zu", length,
                   room);
}

ssize_t kernel_borrow(void *state, struct urds_addr *from, const void **data)
{
    struct kernel_endpoint *kernel = state;
    int result = kernel->has_arrival ? 0 : take(kernel, NULL, 0);

    if (result)
        return result;
    *data = kernel->incoming;
    return deliver(kernel, from);
}
