/* The messages that the kernel still holds: counting them, waiting for them and cancelling them. */
#include <limits.h>

#include "rds/backend/af_rds/endpoint.h"
#include "rds/backend/af_rds/records.h"
#include "rds/backend/wait.h"
#include "rds/base/addr.h"

#define PONGS_AT_ONCE 64
#define FIRST_PAUSE (200 * MICROSECOND)
#define LONGEST_PAUSE (50 * MILLISECOND)

/* The pongs go to a second socket, so that the program never sees them. A ping that cannot be sent
 * only makes a wait longer. */
void kernel_send_ping(struct kernel_endpoint *kernel, struct urds_addr host)
{
    struct kernel_socket *ping_socket = &kernel->ping_socket;
    struct urds_addr local = kernel->base.attr.local;
    struct sockaddr_storage address;

    local.port = host.port = 0;
    host.scope_id = local.scope_id;
    if (ping_socket->fd < 0 && !kernel_socket_open(ping_socket)) {
        loop_add(&kernel->base.loop, &kernel->ping_watch, WATCH_FORK_ONLY, ping_socket->fd, 0);
        kernel_socket_bind(ping_socket, kernel->transport, &local, kernel->path.tos);
    }
    for (int i = 0; i < PONGS_AT_ONCE && recv(ping_socket->fd, NULL, 0, 0) == 0; i++)
        continue;
    sendto(ping_socket->fd, "", 0, 0, (struct sockaddr *)&address,
           urds_addr_to_sockaddr(&host, &address));
}

/* In a mainline kernel the IPv4 tables of queues give 0.0.0.0 for every address. So we read the
 * IPv6 tables where the kernel has them, and otherwise compare only the ports. */
static bool matches(const struct urds_addr *listed, const struct urds_addr *wanted)
{
    bool is_blank = urds_addr_is_ipv4(listed) && !listed->ip.s6_addr32[3];

    return listed->port == wanted->port &&
           (is_blank || IN6_ARE_ADDR_EQUAL(&listed->ip, &wanted->ip));
}

static int count_in(struct kernel_endpoint *kernel, enum urds_kernel_table queue,
                    const struct urds_addr *peer, uint64_t *count, bool send_pings)
{
    bool ipv6 = true;
    int result = kernel_read(&kernel->socket, queue, &ipv6, &kernel->table);
    struct in6_addr pinged = in6addr_any;
    struct urds_kernel_row row;

    if (result)
        return explain(result, "cannot read kernel RDS's queues: %s", strerror(-result));
    for (size_t i = 0; i < kernel->table.count; i++) {
        kernel_decode(queue, ipv6, &kernel->table, i, &row);
        if (!matches(&row.local, &kernel->base.attr.local) || (peer && !matches(&row.peer, peer)))
            continue;
        ++*count;
        if (send_pings && !IN6_ARE_ADDR_EQUAL(&row.peer.ip, &pinged))
            kernel_send_ping(kernel, peer ? *peer : row.peer);
        pinged = row.peer.ip;
    }
    return 0;
}

static int count_unsent(struct kernel_endpoint *kernel, const struct urds_addr *addr,
                        uint64_t *count)
{
    const struct kernel_peer *peer;

    cds_list_for_each_entry(peer, &kernel->blocked, blocked)
        *count += peer->held && (!addr || matches(&peer->link.peer, addr));
    return count_in(kernel, URDS_KERNEL_SEND_QUEUE, addr, count, false);
}

int kernel_count_queued(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                        uint64_t *unsent, uint64_t *unacknowledged)
{
    return count_unsent(kernel, peer, unsent)
               ?: count_in(kernel, URDS_KERNEL_RETRANSMIT_QUEUE, peer, unacknowledged, false);
}

/* Sending moves a message from the send queue to the retransmit queue, and a link failure moves it
 * back. So that no message is missed, the send queue is read both before and after the other. */
static int count_pending(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                         uint64_t *count, bool send_pings)
{
    uint64_t before = 0, after = 0;
    int result = count_unsent(kernel, peer, &before)
                     ?: count_in(kernel, URDS_KERNEL_RETRANSMIT_QUEUE, peer, count, send_pings)
                     ?: count_unsent(kernel, peer, &after);

    *count += max_u64(before, after);
    return result;
}

/* Nothing wakes us when messages are acknowledged, so a wait reads the kernel's queues, with a
 * growing pause between readings. */
struct ack_waiter {
    struct waiter waiter;
    uint64_t newest; /* how many of the newest messages may remain unacknowledged */
    uint64_t pause, next_reading;
};

/* Over RDMA the peer acknowledges only when asked, and the kernel asks only with every ninth
 * message. So we send pings, because a pong carries an acknowledgement. */
static int check_acknowledged(struct waiter *waiter)
{
    struct ack_waiter *wait = container_of(waiter, struct ack_waiter, waiter);
    struct kernel_endpoint *kernel = kernel_of(waiter->endpoint);
    uint64_t deadline = waiter->wake_by;

    kernel_progress(kernel);
    if (monotonic_now() >= min_u64(wait->next_reading, deadline)) {
        bool send_pings = kernel->transport == KERNEL_OVER_RDMA && (!wait->newest || wait->pause);
        uint64_t pending = 0;
        int result = count_pending(kernel, waiter->peer, &pending, send_pings);

        if (result || pending <= wait->newest)
            return result ?: 1;
        wait->pause = wait->pause ? min_u64(2 * wait->pause, LONGEST_PAUSE) : FIRST_PAUSE;
        wait->next_reading = monotonic_now() + wait->pause;
    }
    waiter->wake_by = min_u64(deadline, wait->next_reading);
    return 0;
}

int kernel_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns)
{
    struct ack_waiter wait = {
        .waiter = {.check = check_acknowledged, .endpoint = endpoint, .peer = peer}};
    int result = backend_wait(&wait.waiter, timeout_ns);

    return result > 0 ? 0 : result ?: -ETIMEDOUT;
}

bool kernel_linger(struct kernel_endpoint *kernel, const struct urds_addr *peer, uint64_t newest)
{
    struct ack_waiter wait = {
        .waiter = {.check = check_acknowledged, .endpoint = &kernel->base, .peer = peer},
        .newest = newest};

    return backend_linger(&wait.waiter) > 0;
}

int kernel_cancel(struct urds_endpoint *endpoint, const struct urds_addr *addr)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    struct kernel_peer *peer = kernel_find_peer(kernel, addr);
    struct sockaddr_storage address;
    uint64_t count = 0;

    if (addr_check_destination(&endpoint->attr.local, addr))
        return 0; /* nothing can have been sent to it, and the kernel would give an error */

    int result = count_unsent(kernel, addr, &count);

    if (result)
        return result;
    if (setsockopt(kernel->socket.fd, kernel->socket.level, RDS_CANCEL_SENT_TO, &address,
                   urds_addr_to_sockaddr(addr, &address)))
        return explain(-errno, "kernel RDS refuses to cancel messages: %m");
    if (peer) {
        free(peer->held);
        peer->held = NULL;
        if (kernel->reserved_for == peer)
            kernel->reserved_for = NULL;
    }
    return (int)min_u64(count, INT_MAX);
}
