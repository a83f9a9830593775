/* Sending, and what to do when the kernel will not take a message yet. */
#include "rds/backend/af_rds/endpoint.h"

#define UNREADY_RETRY (5 * MILLISECOND)

static void block(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                  enum kernel_obstacle obstacle)
{
    if (!peer->obstacle)
        cds_list_add_tail(&peer->blocked, &kernel->blocked);
    peer->obstacle = obstacle;
    if (obstacle == OBSTACLE_UNREADY)
        kernel_look_within(kernel, UNREADY_RETRY);
}

int kernel_refuse(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                  enum kernel_obstacle obstacle)
{
    block(kernel, peer, obstacle);
    peer->refused = true;
    kernel->counters[URDS_SEND_QUEUE_FULL]++;
    return -EAGAIN;
}

/* Returns 0, or an errno. */
static int hand_over(const struct kernel_endpoint *kernel, const struct kernel_peer *peer,
                     const void *data, size_t length, const struct kernel_enclosure *enclosure)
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

    if (enclosure) {
        control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(enclosure->length),
                                          .cmsg_level = kernel->socket.level,
                                          .cmsg_type = enclosure->type};
        memcpy(control.bytes + CMSG_LEN(0), enclosure->data, enclosure->length);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(enclosure->length);
    }
    return sendmsg(kernel->socket.fd, &message, 0) < 0 ? errno : 0;
}

/* An offer also fails with EAGAIN or ENODEV while there is no link or no free key. The socket is
 * writable all along, so waiting for that would spin. */
static enum kernel_obstacle obstacle_of(struct kernel_endpoint *kernel, int error, bool is_plain)
{
    if (error == ENOBUFS) {
        kernel->counters[URDS_CONG_SEND_BLOCKED]++;
        return OBSTACLE_CONGESTED;
    }
    if (error == EAGAIN)
        return is_plain || !kernel_socket_is(&kernel->socket, POLLOUT) ? OBSTACLE_FULL
                                                                       : OBSTACLE_UNREADY;
    return error == ENODEV && !is_plain ? OBSTACLE_UNREADY : OBSTACLE_NONE;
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
                    size_t length, const struct kernel_enclosure *enclosure)
{
    int error = hand_over(kernel, peer, data, length, enclosure);

    if (!error)
        return count_accepted(kernel, peer, length);

    enum kernel_obstacle obstacle = obstacle_of(kernel, error, !enclosure);

    return obstacle ? kernel_refuse(kernel, peer, obstacle) : explain_failure(peer, error);
}

/* The kernel has judged the message once, so any new error is a passing lack of memory. */
static bool send_held(struct kernel_endpoint *kernel, struct kernel_peer *peer)
{
    int error = hand_over(kernel, peer, peer->held, peer->held_length, NULL);

    if (error) {
        block(kernel, peer, obstacle_of(kernel, error, true) ?: OBSTACLE_UNREADY);
        return false;
    }
    free(peer->held);
    peer->held = NULL;
    return true;
}

void kernel_unblock(struct kernel_endpoint *kernel, enum kernel_obstacle obstacle, uint64_t ports)
{
    struct kernel_peer *peer, *next;

    cds_list_for_each_entry_safe(peer, next, &kernel->blocked, blocked) {
        if (peer->obstacle != obstacle || !(ports & RDS_CONG_MONITOR_MASK(peer->link.peer.port)) ||
            (peer->held && !send_held(kernel, peer)))
            continue;
        cds_list_del(&peer->blocked);
        kernel->writable |= peer->refused;
        peer->obstacle = OBSTACLE_NONE;
        peer->refused = false;
    }
}

static bool awaits_room(const struct kernel_endpoint *kernel)
{
    const struct kernel_peer *peer;

    cds_list_for_each_entry(peer, &kernel->blocked, blocked)
        if (peer->obstacle == OBSTACLE_FULL)
            return true;
    return false;
}

bool kernel_check_room(struct kernel_endpoint *kernel)
{
    if (awaits_room(kernel) && kernel_socket_is(&kernel->socket, POLLOUT))
        kernel_unblock(kernel, OBSTACLE_FULL, UINT64_MAX);
    return awaits_room(kernel);
}

static int check_length(const struct kernel_endpoint *kernel, size_t length)
{
    if (length > KERNEL_MAX_MESSAGE)
        return explain(-EMSGSIZE, "a message of %zu bytes is above kernel RDS's limit of %u",
                       length, KERNEL_MAX_MESSAGE);
    if (length > kernel->send_limit)
        return explain(-EMSGSIZE,
                       "a message of %zu bytes does not fit the kernel's send buffer of %u; raise "
                       "the limit with `sysctl -w net.core.wmem_max=%u`",
                       length, kernel->send_limit,
                       max_u32(kernel->attr.send_buffer, KERNEL_MAX_MESSAGE));
    return 0;
}

int kernel_admit(struct kernel_endpoint *kernel, const struct urds_addr *to, size_t length,
                 struct kernel_peer **peer)
{
    int result = kernel_check_peer(kernel, to);

    if (result || (result = check_length(kernel, length)))
        return result;
    *peer = kernel_meet_peer(kernel, to);
    if (!*peer)
        return explain(-ENOBUFS, "no room for another peer beside %u; raise max_peers",
                       kernel->peer_count);
    if (kernel->reserved_for == *peer)
        kernel->reserved_for = NULL;
    if ((*peer)->obstacle) {
        kernel_collect(kernel);
        kernel_check_room(kernel);
        kernel_look_if_due(kernel, monotonic_now());
    }
    return (*peer)->obstacle ? kernel_refuse(kernel, *peer, (*peer)->obstacle) : 0;
}

int kernel_send(void *state, const struct urds_addr *to, const void *data, size_t length)
{
    struct kernel_peer *peer;
    int result = kernel_admit(state, to, length, &peer);

    return result ? result : kernel_transmit(state, peer, data, length, NULL);
}

int kernel_reserve(void *state, const struct urds_addr *to, size_t length, void **data)
{
    struct kernel_endpoint *kernel = state;
    struct kernel_peer *peer;

    kernel->reserved_for = NULL;

    int result = kernel_admit(kernel, to, length, &peer);

    if (result)
        return result;
    kernel->reserved_for = peer;
    kernel->reserved_length = length;
    *data = kernel->outgoing;
    return 0;
}

/* Nothing can be reserved in the kernel, and a commit must not give -EAGAIN. So a message that is
 * refused stays here, and later ones to that peer are refused until it has gone. */
int kernel_commit(void *state, size_t length)
{
    struct kernel_endpoint *kernel = state;
    struct kernel_peer *peer = kernel->reserved_for;

    if (!peer || length > kernel->reserved_length)
        return explain(-EINVAL, "a commit of %zu bytes has no reservation of that length", length);
    kernel->reserved_for = NULL;

    int error = hand_over(kernel, peer, kernel->outgoing, length, NULL);

    if (!error)
        return count_accepted(kernel, peer, length);

    enum kernel_obstacle obstacle = obstacle_of(kernel, error, true);

    if (!obstacle)
        return explain_failure(peer, error);
    peer->held = malloc(length + 1);
    if (!peer->held)
        return explain(-ENOMEM, "no memory for a message of %zu bytes", length);
    memcpy(peer->held, kernel->outgoing, length);
    peer->held_length = length;
    block(kernel, peer, obstacle);
    return count_accepted(kernel, peer, length);
}
