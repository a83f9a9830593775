/* The addresses that an endpoint has sent to or heard from. */
#include <search.h>

#include "rds/backend/af_rds/endpoint.h"
#include "rds/base/addr.h"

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

/* The kernel holds the messages, so forgetting a peer loses only its counts and later events. */
static bool forget_oldest(struct kernel_endpoint *kernel)
{
    struct kernel_peer *peer;

    cds_list_for_each_entry(peer, &kernel->peers, node) {
        if (!peer->block_reason && peer != kernel->reserved_for) {
            forget(kernel, peer);
            return true;
        }
    }
    return false;
}

struct kernel_peer *kernel_get_peer(struct kernel_endpoint *kernel, const struct urds_addr *addr)
{
    struct kernel_peer *peer = kernel_find_peer(kernel, addr);

    if (peer || (kernel->peer_count >= kernel->base.attr.max_peers && !forget_oldest(kernel)))
        return peer;
    peer = calloc(1, sizeof(*peer));
    if (!peer)
        return NULL;
    peer->link = (struct urds_link_info){.state = URDS_LINK_CONNECTING,
                                         .local = kernel->base.attr.local,
                                         .peer = *addr,
                                         .path = kernel->path};
    peer->down_since = monotonic_now();
    if (!tsearch(&peer->link.peer, &kernel->peer_tree, addr_compare)) {
        free(peer);
        return NULL;
    }
    cds_list_add_tail(&peer->node, &kernel->peers);
    kernel->peer_count++;
    kernel_poll_links_within(kernel, LINK_POLL_INTERVAL);
    return peer;
}

void kernel_forget_peers(struct kernel_endpoint *kernel)
{
    struct kernel_peer *peer, *next;

    cds_list_for_each_entry_safe(peer, next, &kernel->peers, node)
        forget(kernel, peer);
}
