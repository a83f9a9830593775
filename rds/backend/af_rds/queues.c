/* The messages that the kernel still holds: counting them, awaiting them and cancelling them. */
#include <limits.h>

#include "rds/backend/af_rds/endpoint.h"
#include "rds/backend/af_rds/records.h"

#define PONGS_AT_ONCE 64
#define FIRST_PAUSE (200 * MICROSECOND)
#define LONGEST_PAUSE (50 * MILLISECOND)

/* The pongs go to a second socket, so that the program never sees them. A ping that cannot be sent
 * only makes a wait longer. */
void kernel_prompt(struct kernel_endpoint *kernel, struct urds_addr host)
{
    struct kernel_socket *prompter = &kernel->prompter;
    struct urds_addr local = kernel->attr.local;
    struct sockaddr_storage address;

    local.port = host.port = 0;
    host.scope_id = local.scope_id;
    if (prompter->fd < 0 && !kernel_socket_open(prompter))
        kernel_socket_bind(prompter, kernel->carrier, &local, kernel->path.tos);
    for (int i = 0; i < PONGS_AT_ONCE && recv(prompter->fd, NULL, 0, 0) == 0; i++)
        continue;
    sendto(prompter->fd, "", 0, 0, (struct sockaddr *)&address,
           urds_addr_to_sockaddr(&host, &address));
}

/* Mainline's IPv4 queues have 0.0.0.0 for every address. So the IPv6 ones are read where the kernel
 * has them, and otherwise the port alone decides. */
static bool matches(const struct urds_addr *listed, const struct urds_addr *wanted)
{
    bool is_blank = urds_addr_is_ipv4(listed) && !listed->ip.s6_addr32[3];

    return listed->port == wanted->port &&
           (is_blank || IN6_ARE_ADDR_EQUAL(&listed->ip, &wanted->ip));
}

static int count_in(struct kernel_endpoint *kernel, enum urds_kernel_table queue,
                    const struct urds_addr *peer, uint64_t *count, bool prompt)
{
    bool ipv6 = true;
    int result = kernel_read(&kernel->socket, queue, &ipv6, &kernel->table);
    struct in6_addr prompted = in6addr_any;
    struct urds_kernel_row row;

    if (result)
        return explain(result, "cannot read kernel RDS's queues: %s", strerror(-result));
    for (size_t i = 0; i < kernel->table.count; i++) {
        kernel_decode(queue, ipv6, &kernel->table, i, &row);
        if (!matches(&row.local, &kernel->attr.local) || (peer && !matches(&row.peer, peer)))
            continue;
        ++*count;
        if (prompt && !IN6_ARE_ADDR_EQUAL(&row.peer.ip, &prompted))
            kernel_prompt(kernel, peer ? *peer : row.peer);
        prompted = row.peer.ip;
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

/* Sending moves a message from the first queue to the second, and a failure of the link moves it
 * back. So the first is read before the second and after it. */
static int count_pending(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                         uint64_t *count, bool prompt)
{
    uint64_t before = 0, after = 0;
    int result = count_unsent(kernel, peer, &before)
                     ?: count_in(kernel, URDS_KERNEL_RETRANSMIT_QUEUE, peer, count, prompt)
                     ?: count_unsent(kernel, peer, &after);

    *count += max_u64(before, after);
    return result;
}

/* The kernel asks for an acknowledgement only with every ninth message, and over RDMA none comes
 * unasked. A pong carries one. */
static int await_acknowledgements(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                                  uint64_t newest, uint64_t deadline)
{
    char name[URDS_ADDR_TEXT];

    for (uint64_t pause = FIRST_PAUSE;; pause = min_u64(2 * pause, LONGEST_PAUSE)) {
        uint64_t pending = 0, now = monotonic_now();
        bool prompt = kernel->carrier == KERNEL_OVER_RDMA && (!newest || pause > FIRST_PAUSE);
        int result = count_pending(kernel, peer, &pending, prompt);

        if (result || pending <= newest)
            return result;
        if (now >= deadline)
            return explain(
                -ETIMEDOUT,
                "messages to %s were not acknowledged in time; see `rds-info -a -n -s -t`",
                peer ? urds_addr_text(peer, name) : "some peer");
        result = kernel_wait(kernel, 0, (int64_t)min_u64(pause, deadline - now));
        if (result)
            return result;
    }
}

int kernel_flush(void *state, const struct urds_addr *peer, int64_t timeout_ns)
{
    return await_acknowledgements(state, peer, 0,
                                  timeout_ns < 0 ? NEVER : monotonic_now() + (uint64_t)timeout_ns);
}

int kernel_linger(struct kernel_endpoint *kernel, const struct urds_addr *peer, uint64_t newest)
{
    uint64_t deadline = monotonic_now() + kernel->attr.linger_ms * MILLISECOND;
    bool interrupted = false;
    int result;

    while ((result = await_acknowledgements(kernel, peer, newest, deadline)) == -EINTR)
        interrupted = true;
    if (interrupted) /* that was meant for the program's next wait */
        atomic_store(&kernel->interrupted, true);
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
