/* Sending and receiving through the rings. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "rds/backend/relayed/client.h"
#include "rds/base/addr.h"
#include "rds/base/error.h"

struct destination *client_find(struct client *client, const struct urds_addr *addr)
{
    struct destination **found = tfind(addr, &client->destination_tree, addr_compare);

    return found ? *found : NULL;
}

static struct relay_completions *tally_of(const struct client *client,
                                          const struct destination *destination)
{
    return &client->relay.control->completions[destination->index];
}

uint64_t client_under_way(const struct client *client, const struct destination *destination)
{
    return destination->messages - atomic_load(&tally_of(client, destination)->messages);
}

int client_check_peer(const struct client *client, const struct urds_addr *peer)
{
    char from[URDS_ADDR_TEXT], to[URDS_ADDR_TEXT];

    if (relay_can_reach(&client->attr.local, peer))
        return 0;
    return explain(-EINVAL,
                   "%s cannot be a kernel peer of %s: it must be another address of the same "
                   "family, and a port other than 1",
                   urds_addr_text(peer, to), urds_addr_host(&client->attr.local, from));
}

/* A new one, or at the limit one that has nothing under way. */
static struct destination *spare_destination(struct client *client)
{
    uint32_t count = client->destination_count;
    struct destination *spare;

    if (count < min_u32(client->attr.max_peers, RELAY_FLOWS) &&
        (spare = calloc(1, sizeof(*spare)))) {
        spare->index = client->destination_count++;
        CDS_INIT_LIST_HEAD(&spare->blocked);
        return client->destinations[spare->index] = spare;
    }
    for (uint32_t i = 0; i < count; i++) {
        spare = client->destinations[(client->last_id + i) % count];
        if (!client_under_way(client, spare) && list_is_empty(&spare->blocked)) {
            tdelete(spare, &client->destination_tree, addr_compare);
            spare->sent = spare->sent_bytes = spare->received = spare->received_bytes = 0;
            return spare;
        }
    }
    return NULL;
}

static int find_or_add(struct client *client, const struct urds_addr *to,
                       struct destination **found)
{
    int result = (*found = client_find(client, to)) ? 0 : client_check_peer(client, to);

    if (*found || result)
        return result;
    *found = spare_destination(client);
    if (*found) {
        (*found)->addr = *to;
        if (tsearch(*found, &client->destination_tree, addr_compare))
            return 0;
    }
    return explain(-ENOSPC,
                   "%u destinations have messages under way; wait for some, with urds_flush",
                   client->destination_count);
}

/* As with a kernel's socket, one message may take a destination past its limit. */
static bool has_room(struct client *client, const struct destination *destination, uint32_t length)
{
    uint64_t bytes = destination->bytes - atomic_load(&tally_of(client, destination)->bytes);
    const struct relay_ring *ring = &client->relay.rings[RELAY_OUTGOING];

    return bytes < client->attr.send_buffer &&
           relay_ring_unread(ring) + align8(relay_record_size(length)) <= ring->size;
}

void client_block(struct client *client, struct destination *destination, uint32_t length)
{
    destination->blocked_length = length;
    list_add_once(&destination->blocked, &client->blocked);
    atomic_fetch_add(&client->relay.control->counters[URDS_SEND_QUEUE_FULL], 1);
}

bool client_is_writable(struct client *client, bool forget)
{
    struct destination *destination, *next;
    bool writable = false;

    if (client->errand_count == RELAY_REQUEST_IDS)
        return false;
    cds_list_for_each_entry_safe(destination, next, &client->blocked, blocked) {
        if (!has_room(client, destination, destination->blocked_length))
            continue;
        writable = true;
        if (forget)
            cds_list_del_init(&destination->blocked);
    }
    return writable;
}

int client_reserve(void *state, const struct urds_addr *to, size_t length, void **data)
{
    struct client *client = state;
    struct destination *destination;

    client->reserved_for = NULL;
    if (length > KERNEL_MAX_MESSAGE)
        return explain(-EMSGSIZE,
                       "a message of %zu bytes is above kernel RDS's limit of %u; split it", length,
                       KERNEL_MAX_MESSAGE);
    client_tend(client, false);

    int result = find_or_add(client, to, &destination);

    if (result)
        return result;
    client->reserved = has_room(client, destination, (uint32_t)length)
                           ? relay_ring_reserve(&client->relay.rings[RELAY_OUTGOING],
                                                relay_record_size((uint32_t)length))
                           : NULL;
    if (!client->reserved) {
        client_block(client, destination, (uint32_t)length);
        return -EAGAIN;
    }
    client->reserved_for = destination;
    client->reserved_length = length;
    *data = client->reserved + sizeof(struct relay_envelope);
    return 0;
}

static void ring_if_asleep(struct client *client)
{
    _Atomic uint32_t *asleep = &client->relay.control->gateway_asleep;

    if (client_is_attached(client) && atomic_load(asleep) && atomic_exchange(asleep, 0))
        relay_send_doorbell(client->socket.fd);
}

int client_commit(struct client *client, struct relay_envelope envelope)
{
    struct destination *destination = client->reserved_for;
    struct relay_ring *ring = &client->relay.rings[RELAY_OUTGOING];
    size_t size = relay_record_size(envelope.length);

    if (!destination || envelope.length > client->reserved_length)
        return explain(-EINVAL, "no reservation of %u bytes stands; reserve again",
                       envelope.length);
    client->reserved_for = NULL;
    envelope.peer = destination->addr;
    envelope.flow = destination->index;
    envelope.id = destination->last_id = ++client->last_id;
    if (!client_under_way(client, destination))
        destination->first_id = envelope.id;
    destination->messages++;
    destination->bytes += size;
    destination->sent++;
    destination->sent_bytes += envelope.length;
    atomic_fetch_add(&client->relay.control->counters[URDS_SEND_QUEUED], 1);
    atomic_fetch_add(&client->relay.control->counters[URDS_SEND_BYTES], envelope.length);

    /* If the gateway went since the reservation, the ring has moved on from there. */
    uint8_t *record = relay_ring_reserved(ring);

    if (record != client->reserved)
        memmove(record, client->reserved, size);
    memcpy(record, &envelope, sizeof(envelope));
    relay_ring_commit(ring, size);
    ring_if_asleep(client);
    return 0;
}

void client_abandon(struct client *client, bool in_doubt)
{
    relay_ring_discard(&client->relay.rings[RELAY_OUTGOING]);
    client_collect_notices(client);
    client_drop_errands(client);
    for (uint32_t i = 0; i < client->destination_count; i++) {
        const struct destination *destination = client->destinations[i];
        struct relay_completions *tally = tally_of(client, destination);
        uint64_t count = client_under_way(client, destination);
        uint64_t after = atomic_load(&tally->acknowledged_id);

        if (!count)
            continue;
        client_add_event(
            client, destination,
            (struct urds_event){
                .type = URDS_EVENT_UNDELIVERABLE,
                .first_id = after < destination->first_id ? destination->first_id : after + 1,
                .last_id = destination->last_id,
                .in_doubt = in_doubt ? count : 0,
                .unsent = in_doubt ? 0 : count,
            });
        atomic_fetch_add(&client->relay.control->counters[URDS_SEND_UNDELIVERABLE], count);
        atomic_fetch_add(&tally->undelivered, count);
        atomic_store(&tally->messages, destination->messages);
        atomic_store(&tally->bytes, destination->bytes);
    }
}

void client_forget_destinations(struct client *client)
{
    for (uint32_t i = 0; i < client->destination_count; i++)
        tdelete(client->destinations[i], &client->destination_tree, addr_compare);
    for (uint32_t i = 0; i < client->destination_count; i++)
        free(client->destinations[i]);
}

void client_end_loan(void *state)
{
    struct client *client = state;
    struct relay_ring *ring = &client->relay.rings[RELAY_INCOMING];
    _Atomic uint64_t *relief = &client->relay.control->low_water;

    if (!client->loan)
        return;
    relay_ring_consume(ring, client->loan);
    client->loan = 0;

    uint64_t position = atomic_load(relief);

    if (position && ring->position >= position && atomic_exchange(relief, 0) &&
        client_is_attached(client))
        relay_send_doorbell(client->socket.fd);
}

bool client_is_readable(struct client *client)
{
    return relay_ring_peek(&client->relay.rings[RELAY_INCOMING],
                           align8(client->loan) + sizeof(struct relay_envelope));
}

ssize_t client_borrow(struct client *client, struct urds_addr *from, size_t room, const void **data)
{
    struct relay_envelope envelope;
    const uint8_t *payload;

    client_end_loan(client);
    client_tend(client, false);

    int result = relay_peek(&client->relay.rings[RELAY_INCOMING], &envelope, &payload);

    if (result)
        return result == -EAGAIN ? result : explain(result, "the gateway wrote a malformed record");
    if (envelope.length > room)
        return explain(-EMSGSIZE,
                       "the next message has %u bytes, and the buffer %zu; give more room",
                       envelope.length, room);
    client_collect_notices(client); /* the message may speak of a READ that has ended */
    if (envelope.key)
        client_key_used(client, envelope.key);

    struct destination *known = client_find(client, &envelope.peer);

    if (known) {
        known->received++;
        known->received_bytes += envelope.length;
    }
    if (from)
        *from = envelope.peer;
    client->received_cookie = envelope.cookie;
    client->loan = relay_record_size(envelope.length);
    *data = payload;
    return envelope.length;
}
