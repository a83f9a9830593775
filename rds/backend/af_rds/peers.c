/* The addresses that an endpoint has sent to or heard from. */
#include <search.h>

#include "rds/backend/af_rds/endpoint.h"
#include "rds/base/addr.h"

int kernel_check_peer(const struct kernel_endpoint *kernel, const struct urds_addr *addr)
{
    char from[URDS_ADDR_TEXT], to[URDS_ADDR_TEXT];

    if (urds_addr_is_ipv4(addr) == urds_addr_is_ipv4(&kernel->attr.local))
        return 0;
    return explain(-EAFNOSUPPORT, "%s cannot be reached from %s; use addresses of one family",
                   urds_addr_host(addr, to), urds_addr_host(&kernel->attr.local, from));
}

struct kernel_peer *kernel_find_peer(struct kernel_endpoint *kernel, const struct urds_addr *addr)
{
    struct urds_addr **found = tfind(addr, &kernel->peer_tree, addr_compare);

    return found ? container_of(*found, struct kernel_peer, link.peer) : NULL;
}

static void forget(struct kernel_endpoint *kernel, struct kernel_peer *peer)
{
    tdelete(&peer->link.peer, &kernel->peer_tree, addr_compare);
    cds_list_del(&peer->node);
    kernel->peer_count--;
    free(peer->held);
    free(peer);
}

/* The messages are the kernel's, so forgetting a peer costs only its counts and events. */
static bool forget_oldest(struct kernel_endpoint *kernel)
{
    struct kernel_peer *peer;

    cds_list_for_each_entry(peer, &kernel->peers, node) {
        if (!peer->obstacle && peer != kernel->reserved_for) {
            forget(kernel, peer);
            return true;
        }
    }
    return false;
}

struct kernel_peer *kernel_meet_peer(struct kernel_endpoint *kernel, const struct urds_addr *addr)
{
    struct kernel_peer *peer = kernel_find_peer(kernel, addr);

    if (peer || (kernel->peer_count >= kernel->attr.max_peers && !forget_oldest(kernel)))
        return peer;
    peer = calloc(1, sizeof(*peer));
    if (!peer)
        return NULL;
    peer->link = (struct urds_link_info){.state = URDS_LINK_CONNECTING,
                                         .local = kernel->attr.local,
                                         .peer = *addr,
                                         .path = kernel->path};
    peer->down_since = monotonic_now();
    if (!tsearch(&peer->link.peer, &kernel->peer_tree, addr_compare)) {
        free(peer);
        return NULL;
    }
    cds_list_add_tail(&peer->node, &kernel->peers);
    kernel->peer_count++;
    kernel_look_within(kernel, KERNEL_LOOK_INTERVAL);
    return peer;
}

void kernel_forget_peers(struct kernel_endpoint *kernel)
{
    struct kernel_peer *peer, *next;

    cds_list_for_each_entry_safe(peer, next, &kernel->peers, node)
        forget(kernel, peer);
}
