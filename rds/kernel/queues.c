/* The messages that the kernel still holds: counting them, awaiting them and cancelling them. */
#include <limits.h>
#include <unistd.h>

#include "rds/kernel/endpoint.h"
#include "rds/kernel/records.h"

#define FIRST_PAUSE (200 * MICROSECOND)
#define LONGEST_PAUSE (50 * MILLISECOND)

/* The kernel asks for an acknowledgement only with every ninth message, and over RDMA none comes
 * unasked. A pong carries one, so a flush pings, from a socket whose pongs nobody will read. */
struct prompter {
    struct kernel_socket socket;
    struct in6_addr last;
};

static void prompt(const struct kernel_endpoint *kernel, struct prompter *prompter,
                   struct urds_addr host)
{
    struct urds_addr local = kernel->attr.local;
    struct sockaddr_storage address;

    if (IN6_ARE_ADDR_EQUAL(&host.ip, &prompter->last))
        return;
    prompter->last = host.ip;
    local.port = host.port = 0;
    host.scope_id = local.scope_id;
    if (prompter->socket.fd < 0 && !kernel_socket_open(&prompter->socket))
        kernel_socket_bind(&prompter->socket, kernel->carrier, &local, kernel->path.tos);
    sendto(prompter->socket.fd, "", 0, 0, (struct sockaddr *)&address,
           urds_addr_to_sockaddr(&host, &address));
}

static bool is_same(const struct urds_addr *a, const struct urds_addr *b)
{
    return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->ip, &b->ip);
}

/* prompter may be NULL. */
static int count_in(struct kernel_endpoint *kernel, enum urds_kernel_table queue,
                    const struct urds_addr *peer, uint64_t *count, struct prompter *prompter)
{
    bool ipv6 = !urds_addr_is_ipv4(&kernel->attr.local);
    int result = kernel_table_read(&kernel->socket, kernel_option(queue, ipv6), &kernel->table);
    struct urds_kernel_row row;

    if (result)
        return explain(result, "cannot read kernel RDS's queues: %s", strerror(-result));
    for (size_t i = 0; i < kernel->table.count; i++) {
        kernel_decode(queue, ipv6, &kernel->table, i, &row);
        if (!is_same(&row.local, &kernel->attr.local) || (peer && !is_same(&row.peer, peer)))
            continue;
        ++*count;
        if (prompter)
            prompt(kernel, prompter, row.peer);
    }
    return 0;
}

static int count_unsent(struct kernel_endpoint *kernel, const struct urds_addr *addr,
                        uint64_t *count)
{
    const struct kernel_peer *peer;

    cds_list_for_each_entry(peer, &kernel->blocked, blocked)
        *count += peer->held && (!addr || is_same(&peer->link.peer, addr));
    return count_in(kernel, URDS_KERNEL_SEND_QUEUE, addr, count, NULL);
}

int kernel_count_queued(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                        uint64_t *unsent, uint64_t *unacknowledged)
{
    return count_unsent(kernel, peer, unsent)
               ?: count_in(kernel, URDS_KERNEL_RETRANSMIT_QUEUE, peer, unacknowledged, NULL);
}

/* Sending moves a message from the first queue to the second, and a failure of the link moves it
 * back. So the first is read before the second and after it. */
static int count_pending(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                         uint64_t *count, struct prompter *prompter)
{
    prompter->last = in6addr_any;
    return count_unsent(kernel, peer, count)
               ?: count_in(kernel, URDS_KERNEL_RETRANSMIT_QUEUE, peer, count,
                           kernel->carrier == KERNEL_OVER_RDMA ? prompter : NULL)
               ?: count_unsent(kernel, peer, count);
}

static int await_empty_queues(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                              uint64_t deadline, struct prompter *prompter)
{
    char name[URDS_ADDR_TEXT];

    for (uint64_t pause = FIRST_PAUSE;; pause = min_u64(2 * pause, LONGEST_PAUSE)) {
        uint64_t pending = 0, now = monotonic_now();
        int result = count_pending(kernel, peer, &pending, prompter);

        if (result || !pending)
            return result;
        if (now >= deadline)
            return explain(-ETIMEDOUT,
                           "messages to %s were not acknowledged in time; see `rds-info -n -s -t`",
                           peer ? urds_addr_text(peer, name) : "some peer");
        result = kernel_wait(kernel, 0, (int64_t)min_u64(pause, deadline - now));
        if (result)
            return result;
    }
}

int kernel_flush(void *state, const struct urds_addr *peer, int64_t timeout_ns)
{
    struct prompter prompter = {.socket.fd = -1};
    int result = await_empty_queues(
        state, peer, timeout_ns < 0 ? NEVER : monotonic_now() + (uint64_t)timeout_ns, &prompter);

    if (prompter.socket.fd >= 0)
        close(prompter.socket.fd);
    return result;
}

int kernel_cancel(void *state, const struct urds_addr *addr)
{
    struct kernel_endpoint *kernel = state;
    struct kernel_peer *peer = kernel_find_peer(kernel, addr);
    struct sockaddr_storage address;
    uint64_t count = 0;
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
