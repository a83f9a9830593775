/* Sending, and what to do when the kernel will not take a message yet.
 *
 * A congested port gives -EAGAIN for that destination only. */
#include <assert.h>

#include "rds/backend/af_rds/endpoint.h"
#include "rds/base/addr.h"

#define NOT_READY_RETRY (5 * MILLISECOND)

static void block(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                  enum kernel_block_reason reason)
{
    assert(reason != NOT_BLOCKED);
    if (!peer->block_reason)
        cds_list_add_tail(&peer->blocked, &kernel->blocked);
    peer->block_reason = reason;
    if (reason == BLOCKED_NOT_READY)
        kernel_poll_links_within(kernel, NOT_READY_RETRY);
}

int kernel_refuse(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                  enum kernel_block_reason reason)
{
    block(kernel, peer, reason);
    peer->refused = true;
    kernel->counters[URDS_SEND_QUEUE_FULL]++;
    return -EAGAIN;
}

/* Returns 0, or a positive errno. */
static int try_sendmsg(const struct kernel_endpoint *kernel, const struct kernel_peer *peer,
                       const void *data, size_t length, const struct kernel_cmsg *cmsg)
{
    struct sockaddr_storage address;
    union {
        struct cmsghdr header;
        uint8_t bytes[CMSG_SPACE(sizeof(struct rds_rdma_args))];
    } control = {0};
    struct iovec part = {(void *)data, length};
    struct msghdr message = {.msg_name = &address,
                             .msg_namelen = urds_addr_to_sockaddr(&peer->link.peer, &address),
                             .msg_iov = &part,
                             .msg_iovlen = 1};

    if (cmsg) {
        control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(cmsg->length),
                                          .cmsg_level = kernel->socket.level,
                                          .cmsg_type = cmsg->type};
        memcpy(control.bytes + CMSG_LEN(0), cmsg->data, cmsg->length);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(cmsg->length);
    }
    return sendmsg(kernel->socket.fd, &message, 0) < 0 ? errno : 0;
}

/* An offer also fails with EAGAIN or ENODEV while there is no link or no free key. The socket is
 * writable all along, so waiting for that would spin. */
static enum kernel_block_reason block_reason_of(struct kernel_endpoint *kernel, int error,
                                                bool is_plain)
{
    if (error == ENOBUFS) {
        kernel->counters[URDS_CONG_SEND_BLOCKED]++;
        return BLOCKED_CONGESTED;
    }
    if (error == EAGAIN)
        return is_plain || !kernel_socket_is_ready(&kernel->socket, POLLOUT) ? BLOCKED_BUFFER_FULL
                                                                             : BLOCKED_NOT_READY;
    return error == ENODEV && !is_plain ? BLOCKED_NOT_READY : NOT_BLOCKED;
}

static int explain_failure(const struct kernel_peer *peer, int error)
{
    char name[URDS_ADDR_TEXT];

    return explain(-error, "kernel RDS cannot send to %s: %s; check the address and `dmesg`",
                   urds_addr_text(&peer->link.peer, name), strerror(error));
}

static int count_accepted(struct kernel_endpoint *kernel, struct kernel_peer *peer, size_t length)
{
    kernel->last_id++;
    kernel->counters[URDS_SEND_QUEUED]++;
    kernel->counters[URDS_SEND_BYTES] += length;
    peer->link.sent++;
    peer->link.sent_bytes += length;
    return 0;
}

int kernel_transmit(struct kernel_endpoint *kernel, struct kernel_peer *peer, const void *data,
                    size_t length, const struct kernel_cmsg *cmsg)
{
    int error = try_sendmsg(kernel, peer, data, length, cmsg);

    if (!error)
        return count_accepted(kernel, peer, length);

    enum kernel_block_reason reason = block_reason_of(kernel, error, !cmsg);

    return reason ? kernel_refuse(kernel, peer, reason) : explain_failure(peer, error);
}

/* The kernel has already found the message valid, so any new error is a temporary lack of memory.
 */
static bool send_held(struct kernel_endpoint *kernel, struct kernel_peer *peer)
{
    int error = try_sendmsg(kernel, peer, peer->held, peer->held_length, NULL);

    if (error) {
        block(kernel, peer, block_reason_of(kernel, error, true) ?: BLOCKED_NOT_READY);
        return false;
    }
    free(peer->held);
    peer->held = NULL;
    return true;
}

void kernel_unblock(struct kernel_endpoint *kernel, enum kernel_block_reason reason, uint64_t ports)
{
    struct kernel_peer *peer, *next;

    cds_list_for_each_entry_safe(peer, next, &kernel->blocked, blocked) {
        if (peer->block_reason != reason ||
            !(ports & RDS_CONG_MONITOR_MASK(peer->link.peer.port)) ||
            (peer->held && !send_held(kernel, peer)))
            continue;
        cds_list_del(&peer->blocked);
        kernel->writable |= peer->refused;
        peer->block_reason = NOT_BLOCKED;
        peer->refused = false;
    }
}

static bool awaits_room(const struct kernel_endpoint *kernel)
{
    const struct kernel_peer *peer;

    cds_list_for_each_entry(peer, &kernel->blocked, blocked)
        if (peer->block_reason == BLOCKED_BUFFER_FULL)
            return true;
    return false;
}

bool kernel_check_room(struct kernel_endpoint *kernel)
{
    if (awaits_room(kernel) && kernel_socket_is_ready(&kernel->socket, POLLOUT))
        kernel_unblock(kernel, BLOCKED_BUFFER_FULL, UINT64_MAX);
    return awaits_room(kernel);
}

static int check_length(const struct kernel_endpoint *kernel, size_t length)
{
    if (length > kernel->send_limit)
        return explain(-EMSGSIZE,
                       "a message of %zu bytes does not fit the kernel's send buffer of %u; raise "
                       "the limit with `sysctl -w net.core.wmem_max=%u`",
                       length, kernel->send_limit,
                       max_u32(kernel->base.attr.send_buffer, KERNEL_MAX_MESSAGE));
    return 0;
}

int kernel_prepare_send(struct kernel_endpoint *kernel, const struct urds_addr *to, size_t length,
                        struct kernel_peer **peer)
{
    int result = addr_check_destination(&kernel->base.attr.local, to);

    if (result || (result = check_length(kernel, length)))
        return result;
    *peer = kernel_get_peer(kernel, to);
    if (!*peer)
        return backend_refuse_new_peer(to, kernel->peer_count);
    if (kernel->reserved_for == *peer)
        kernel->reserved_for = NULL;
    if ((*peer)->block_reason) {
        kernel_poll_socket(kernel);
        kernel_check_room(kernel);
        kernel_poll_links_if_due(kernel, monotonic_now());
    }
    return (*peer)->block_reason ? kernel_refuse(kernel, *peer, (*peer)->block_reason) : 0;
}

int kernel_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
                size_t length, unsigned flags)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    struct kernel_peer *peer;

    (void)flags; /* the kernel has nothing like URDS_MORE */
    return kernel_prepare_send(kernel, to, length, &peer)
               ?: kernel_transmit(kernel, peer, data, length, NULL);
}

int kernel_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                   void **data)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    struct kernel_peer *peer;

    kernel->reserved_for = NULL;

    int result = kernel_prepare_send(kernel, to, length, &peer);

    if (result)
        return result;
    kernel->reserved_for = peer;
    kernel->reserved_length = length;
    *data = kernel->outgoing;
    return 0;
}

/* The kernel cannot reserve room, and a commit must not fail with -EAGAIN. So if the kernel refuses
 * the message we keep a copy, and refuse later messages to that peer until the copy has gone. */
int kernel_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    struct kernel_peer *peer = kernel->reserved_for;

    (void)flags;
    if (!peer || length > kernel->reserved_length)
        return backend_refuse_commit(length);
    kernel->reserved_for = NULL;

    int error = try_sendmsg(kernel, peer, kernel->outgoing, length, NULL);

    if (!error)
        return count_accepted(kernel, peer, length);

    enum kernel_block_reason reason = block_reason_of(kernel, error, true);

    if (!reason)
        return explain_failure(peer, error);
    assert(!peer->held);
    peer->held = malloc(length + 1);
    if (!peer->held)
        return explain(-ENOMEM, "no memory for a message of %zu bytes", length);
    memcpy(peer->held, kernel->outgoing, length);
    peer->held_length = length;
    block(kernel, peer, reason);
    return count_accepted(kernel, peer, length);
}
