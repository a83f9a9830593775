/* The links of an af_rds endpoint. The kernel does not announce that a connection has come up or
 * gone down, so the endpoint polls the kernel's tables. It misses a link that fails and recovers
 * between two polls.
 *
 * The polls are 100 ms apart. Over TCP only a connection's first path is seen, and a mainline
 * kernel ignores the ToS. */
#include "rds/backend/af_rds/endpoint.h"
#include "rds/backend/af_rds/records.h"
#include "rds/base/addr.h"

#define DIAL_TIMEOUT SECOND
#define ORACLE_CONN_RESET 8
#define ORACLE_CONN_RESET6 11

/* The connections of the endpoint's address and ToS that are up, in order of the peer's address. */
struct working_links {
    struct urds_kernel_row *rows;
    size_t count;
};

static int compare_rows(const void *first, const void *second)
{
    const struct urds_kernel_row *a = first, *b = second;

    return memcmp(&a->peer.ip, &b->peer.ip, sizeof(a->peer.ip));
}

static bool is_ours_and_up(const struct kernel_endpoint *kernel, const struct urds_kernel_row *row)
{
    if (!IN6_ARE_ADDR_EQUAL(&row->local.ip, &kernel->base.attr.local.ip))
        return false;
    if (kernel->transport == KERNEL_OVER_RDMA)
        return row->tos == kernel->path.tos && !IN6_IS_ADDR_UNSPECIFIED(&row->rdma.peer_gid);
    return row->connection.flags & RDS_INFO_CONNECTION_FLAG_CONNECTED &&
           strcmp(row->connection.transport, "infiniband") != 0;
}

/* Over RDMA this reads that transport's own table, because the general one has no ToS for IPv6. */
static int read_links(struct kernel_endpoint *kernel, struct working_links *links)
{
    enum urds_kernel_table which =
        kernel->transport == KERNEL_OVER_RDMA ? URDS_KERNEL_RDMA : URDS_KERNEL_CONNECTIONS;
    bool ipv6 = !urds_addr_is_ipv4(&kernel->base.attr.local);
    int result = kernel_read(&kernel->socket, which, &ipv6, &kernel->table);

    *links = (struct working_links){0};
    if (result || !(links->rows = calloc(kernel->table.count + 1, sizeof(*links->rows))))
        return result ?: -ENOMEM;
    for (size_t i = 0; i < kernel->table.count; i++) {
        kernel_decode(which, ipv6, &kernel->table, i, &links->rows[links->count]);
        links->count += is_ours_and_up(kernel, &links->rows[links->count]);
    }
    qsort(links->rows, links->count, sizeof(*links->rows), compare_rows);
    return 0;
}

/* Fills in the rest of the event. Returns its time. */
static uint64_t add_event(struct kernel_endpoint *kernel, const struct kernel_peer *peer,
                          struct urds_event event)
{
    event.reason = peer->link.reason;
    event.time_ns = clock_read(CLOCK_REALTIME);
    event.local = kernel->base.attr.local;
    event.peer = peer->link.peer;
    event.path = peer->link.path;
    event_queue_push(&kernel->events, &event, kernel->peer_count);
    return event.time_ns;
}

static void note_up(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                    const struct urds_kernel_row *row, uint64_t now)
{
    struct urds_link_info *link = &peer->link;

    if (kernel->transport == KERNEL_OVER_RDMA) {
        link->path.gid = row->rdma.gid;
        link->path.peer_gid = row->rdma.peer_gid;
        link->path.service_level = row->rdma.service_level;
    }

    const struct urds_event event = {.type = URDS_EVENT_LINK_UP,
                                     .outage_ns = link->resets ? now - peer->down_since : 0};

    link->state = URDS_LINK_UP;
    link->connected_ns = add_event(kernel, peer, event);
    kernel->counters[URDS_CONN_ESTABLISHED]++;
}

static void note_down(struct kernel_endpoint *kernel, struct kernel_peer *peer, uint64_t now)
{
    struct urds_link_info *link = &peer->link;
    bool was_up = link->state == URDS_LINK_UP;

    link->state = URDS_LINK_DOWN;
    link->reason = URDS_REASON_KERNEL;

    uint64_t time_ns = add_event(
        kernel, peer, (struct urds_event){.type = URDS_EVENT_LINK_DOWN, .was_up = was_up});

    kernel->counters[was_up ? URDS_CONN_RESET : URDS_CONN_DIAL_FAILED]++;
    if (was_up) {
        link->resets++;
        link->reset_ns = time_ns;
        peer->down_since = now;
    }
}

static void poll_links(struct kernel_endpoint *kernel, uint64_t now)
{
    struct working_links links;
    struct kernel_peer *peer;

    kernel->next_link_poll = kernel->peer_count ? now + LINK_POLL_INTERVAL : NEVER;
    kernel_unblock(kernel, BLOCKED_NOT_READY, UINT64_MAX);
    if (read_links(kernel, &links))
        return;
    cds_list_for_each_entry(peer, &kernel->peers, node) {
        const struct urds_kernel_row key = {.peer = peer->link.peer};
        const struct urds_kernel_row *row =
            bsearch(&key, links.rows, links.count, sizeof(key), compare_rows);
        bool was_up = peer->link.state == URDS_LINK_UP;
        bool is_overdue =
            peer->link.state == URDS_LINK_CONNECTING && now >= peer->down_since + DIAL_TIMEOUT;

        if (row && !was_up)
            note_up(kernel, peer, row, now);
        else if (!row && (was_up || is_overdue))
            note_down(kernel, peer, now);
    }
    free(links.rows);
}

void kernel_poll_links_within(struct kernel_endpoint *kernel, uint64_t delay)
{
    kernel->next_link_poll = min_u64(kernel->next_link_poll, monotonic_now() + delay);
}

void kernel_poll_links_if_due(struct kernel_endpoint *kernel, uint64_t now)
{
    if (now >= kernel->next_link_poll)
        poll_links(kernel, now);
}

bool kernel_next_event(struct urds_endpoint *endpoint, struct urds_event *event)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);

    kernel_poll_links_if_due(kernel, monotonic_now());
    return event_queue_pop(&kernel->events, &endpoint->attr.local, clock_read(CLOCK_REALTIME),
                           event);
}

int kernel_link(struct urds_endpoint *endpoint, const struct urds_addr *addr,
                struct urds_link_info *info)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    const struct kernel_peer *peer = kernel_find_peer(kernel, addr);

    if (!peer) {
        *info = (struct urds_link_info){.state = URDS_LINK_CLOSED,
                                        .local = kernel->base.attr.local,
                                        .peer = *addr,
                                        .path = kernel->path};
        return addr_check_destination(&endpoint->attr.local, addr);
    }
    kernel_poll_socket(kernel);
    poll_links(kernel, monotonic_now());
    *info = peer->link;
    if (info->state == URDS_LINK_UP && peer->block_reason == BLOCKED_CONGESTED)
        info->state = URDS_LINK_CONGESTED;
    return kernel_count_queued(kernel, addr, &info->queued, &info->unacknowledged);
}

static int reset_connection(const struct kernel_endpoint *kernel, const struct urds_addr *peer)
{
    const struct in6_addr *local = &kernel->base.attr.local.ip;
    const struct kernel_socket *socket = &kernel->socket;
    const struct {
        uint8_t tos;
        uint32_t source, destination;
    } v4 = {kernel->path.tos, local->s6_addr32[3], peer->ip.s6_addr32[3]};
    const struct {
        uint8_t tos;
        struct in6_addr source, destination;
    } v6 = {kernel->path.tos, *local, peer->ip};

    if (urds_addr_is_ipv4(peer)
            ? setsockopt(socket->fd, socket->level, ORACLE_CONN_RESET, &v4, sizeof(v4))
            : setsockopt(socket->fd, socket->level, ORACLE_CONN_RESET6, &v6, sizeof(v6)))
        return explain(-errno,
                       "kernel RDS refuses to reset a connection: %m; only root may do that");
    return 0;
}

int kernel_reset(struct urds_endpoint *endpoint, const struct urds_addr *addr)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    struct kernel_peer *peer;
    int count = 0;

    if (!kernel->socket.is_oracle)
        return explain(-EOPNOTSUPP, "this kernel's RDS cannot reset a connection, as Oracle's can; "
                                    "take the interface down, or use transport verbs");
    poll_links(kernel, monotonic_now());
    cds_list_for_each_entry(peer, &kernel->peers, node) {
        if (peer->link.state != URDS_LINK_UP || (addr && peer != kernel_find_peer(kernel, addr)))
            continue;

        int result = reset_connection(kernel, &peer->link.peer);

        if (result)
            return result;
        count++;
    }
    /* The host has one connection to a peer, which may be stuck, or in use only by others. */
    return addr && !count ? reset_connection(kernel, addr) : count;
}
