/* The peers that a relayed endpoint sends to, and what has become of their messages. */
#include <assert.h>
#include <search.h>

#include "rds/backend/relayed/endpoint.h"
#include "rds/base/addr.h"

static struct relay_completions *completions_of(const struct relayed_endpoint *client,
                                                const struct destination *destination)
{
    return &client->relay.control->completions[destination->slot];
}

uint64_t destination_outstanding(const struct relayed_endpoint *client,
                                 const struct destination *destination)
{
    return destination->total_messages -
           atomic_load(&completions_of(client, destination)->messages);
}

uint64_t destination_outstanding_bytes(const struct relayed_endpoint *client,
                                       const struct destination *destination)
{
    return destination->total_bytes - atomic_load(&completions_of(client, destination)->bytes);
}

struct destination *destination_find(struct relayed_endpoint *client, const struct urds_addr *addr)
{
    struct destination **found = tfind(addr, &client->destination_tree, addr_compare);

    return found ? *found : NULL;
}

static int check_loopback(const struct relayed_endpoint *client, const struct urds_addr *addr)
{
    char name[URDS_ADDR_TEXT];

    if (client->has_loopback || !IN6_ARE_ADDR_EQUAL(&addr->ip, &client->base.attr.local.ip))
        return 0;
    return explain(-EINVAL,
                   "%s is at the endpoint's own address, which this older gateway cannot reach; "
                   "restart `rdsd --gateway` after an upgrade",
                   urds_addr_text(addr, name));
}

int destination_check(const struct relayed_endpoint *client, const struct urds_addr *addr)
{
    const struct urds_addr *local = &client->base.attr.local;
    char name[URDS_ADDR_TEXT];
    int result = addr_check_destination(local, addr);

    if (result || relay_can_reach(local, addr))
        return result ?: check_loopback(client, addr);
    return explain(-EINVAL, "%s cannot be a kernel peer: %s", urds_addr_text(addr, name),
                   addr->port ? "it must be another port than 1, which kernel RDS reserves"
                              : "for a ping it must be another address than the endpoint's own");
}

/* The set of undelivered peers compares whole addresses, and the tree only these two fields. */
static struct urds_addr key_of(const struct urds_addr *addr)
{
    return (struct urds_addr){.ip = addr->ip, .port = addr->port};
}

/* Moves losses from the slot, which may pass to another address, to the set, which keeps them under
 * this one. The gateway counts a loss before it counts the message as finished, and both counts are
 * sequentially consistent. So once nothing is outstanding, this misses no loss. */
static void collect_losses(struct relayed_endpoint *client, struct destination *destination)
{
    uint64_t undelivered = atomic_load(&completions_of(client, destination)->undelivered);
    const struct urds_addr key = key_of(&destination->addr);

    if (undelivered != destination->undelivered_seen)
        undelivered_add(&client->undelivered, &key, client->base.attr.max_peers);
    destination->undelivered_seen = undelivered;
}

bool destinations_take_undelivered(struct relayed_endpoint *client, const struct urds_addr *peer)
{
    if (!peer) {
        for (uint32_t i = 0; i < client->destination_count; i++)
            collect_losses(client, client->destinations[i]);
        return undelivered_take(&client->undelivered, NULL);
    }

    struct destination *known = destination_find(client, peer);
    const struct urds_addr key = key_of(peer);

    if (known)
        collect_losses(client, known);
    return undelivered_take(&client->undelivered, &key);
}

static struct destination *add_destination(struct relayed_endpoint *client)
{
    struct destination *added = calloc(1, sizeof(*added));

    if (!added)
        return NULL;
    added->slot = client->destination_count++;
    CDS_INIT_LIST_HEAD(&added->blocked);
    return client->destinations[added->slot] = added;
}

static void remove_from_tree(struct relayed_endpoint *client, struct destination *destination)
{
    if (destination_find(client, &destination->addr) == destination)
        tdelete(destination, &client->destination_tree, addr_compare);
}

static struct destination *reuse_idle_destination(struct relayed_endpoint *client)
{
    relayed_check_room(client);
    for (uint32_t i = 0; i < client->destination_count; i++) {
        struct destination *each =
            client->destinations[(client->last_id + i) % client->destination_count];

        if (destination_outstanding(client, each) || !list_is_empty(&each->blocked) ||
            each == client->reserved_for)
            continue;
        collect_losses(client, each);
        remove_from_tree(client, each);
        each->sent = each->sent_bytes = each->received = each->received_bytes = 0;
        return each;
    }
    return NULL;
}

int destination_get(struct relayed_endpoint *client, const struct urds_addr *addr,
                    struct destination **found)
{
    /* The gateway may have changed since a known destination was checked. */
    int result = (*found = destination_find(client, addr)) ? check_loopback(client, addr)
                                                           : destination_check(client, addr);

    if (*found || result)
        return result;

    bool is_full = client->destination_count >= min_u32(client->base.attr.max_peers, RELAY_FLOWS);

    *found = is_full ? reuse_idle_destination(client) : add_destination(client);
    if (!*found && is_full)
        return backend_refuse_new_peer(addr, client->destination_count);
    if (*found) {
        (*found)->addr = *addr;
        if (tsearch(*found, &client->destination_tree, addr_compare))
            return 0;
    }
    return explain(-ENOMEM, "no memory for another peer");
}

static void give_up(struct relayed_endpoint *client, const struct destination *destination,
                    bool in_doubt)
{
    struct relay_completions *completions = completions_of(client, destination);
    uint64_t count = destination_outstanding(client, destination);
    uint64_t acknowledged_id = atomic_load(&completions->acknowledged_id);

    if (!count)
        return;
    relayed_add_event(client, destination,
                      (struct urds_event){
                          .type = URDS_EVENT_UNDELIVERABLE,
                          .first_id = max_u64(destination->first_id, acknowledged_id + 1),
                          .last_id = destination->last_id,
                          .in_doubt = in_doubt ? count : 0,
                          .unsent = in_doubt ? 0 : count,
                      });
    relayed_count(client, URDS_SEND_UNDELIVERABLE, count);
    atomic_fetch_add(&completions->undelivered, count);
    atomic_store(&completions->messages, destination->total_messages);
    atomic_store(&completions->bytes, destination->total_bytes);
}

void destinations_give_up(struct relayed_endpoint *client, bool in_doubt)
{
    assert(!relayed_is_attached(client));
    relay_ring_discard(&client->relay.rings[RELAY_OUTGOING]);
    relayed_collect_notices(client);
    relayed_drop_requests(client);
    for (uint32_t i = 0; i < client->destination_count; i++)
        give_up(client, client->destinations[i], in_doubt);
}

void destinations_free(struct relayed_endpoint *client)
{
    for (uint32_t i = 0; i < client->destination_count; i++) {
        remove_from_tree(client, client->destinations[i]);
        free(client->destinations[i]);
    }
    undelivered_take(&client->undelivered, NULL);
}
