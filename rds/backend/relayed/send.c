/* Sending on a relayed endpoint: writing messages to the outgoing ring, and holding senders back.
 */
#include "rds/backend/relayed/endpoint.h"

static uint64_t ring_space_for(uint32_t length)
{
    return align8(relay_record_size(length));
}

/* As with a kernel socket, the last message may take a destination past send_buffer. Space in the
 * ring is kept free for a reservation, because its commit must not fail. */
static bool has_room(const struct relayed_endpoint *client, const struct destination *destination,
                     uint32_t length, bool needs_request_id)
{
    const struct relay_ring *ring = &client->relay.rings[RELAY_OUTGOING];
    uint64_t reserved = client->reserved_for ? ring_space_for(client->reserved_length) : 0;

    return destination_outstanding_bytes(client, destination) < client->base.attr.send_buffer &&
           relay_ring_unread(ring) + reserved + ring_space_for(length) <= ring->size &&
           (!needs_request_id || client->requests.open_count < RELAY_REQUEST_IDS);
}

void relayed_check_room(struct relayed_endpoint *client)
{
    struct destination *each, *next;

    cds_list_for_each_entry_safe(each, next, &client->blocked, blocked) {
        if (has_room(client, each, each->blocked_length, each->blocked_on_request_id)) {
            cds_list_del_init(&each->blocked);
            client->writable = true;
        }
    }
}

int relayed_prepare_send(struct relayed_endpoint *client, const struct urds_addr *to,
                         uint32_t length, bool needs_request_id, struct destination **found)
{
    relayed_poll_gateway(client);
    if (needs_request_id)
        relayed_collect_notices(client);

    int result = destination_get(client, to, found);

    if (result)
        return result;

    struct destination *destination = *found;

    if (client->reserved_for == destination)
        client->reserved_for = NULL;
    if (has_room(client, destination, length, needs_request_id))
        return 0;
    destination->blocked_length = length;
    destination->blocked_on_request_id = needs_request_id;
    list_add_once(&destination->blocked, &client->blocked);
    relayed_count(client, URDS_SEND_QUEUE_FULL, 1);
    return -EAGAIN;
}

static void wake_gateway(struct relayed_endpoint *client)
{
    _Atomic uint32_t *asleep = &client->relay.control->gateway_asleep;

    if (relayed_is_attached(client) && atomic_load(asleep) && atomic_exchange(asleep, 0))
        relay_send_doorbell(client->socket.fd);
}

int relayed_enqueue(struct relayed_endpoint *client, struct destination *destination,
                    struct relay_envelope envelope, const void *data)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_OUTGOING];
    size_t size = relay_record_size(envelope.length);
    uint8_t *record = relay_ring_reserve(ring, size);

    if (!record)
        return explain(-EPROTO, "the gateway has corrupted the endpoint's ring of messages");
    envelope.peer = destination->addr;
    envelope.flow = destination->slot;
    envelope.id = destination->last_id = ++client->last_id;
    if (!destination_outstanding(client, destination))
        destination->first_id = envelope.id;
    destination->total_messages++;
    destination->total_bytes += size;
    destination->sent++;
    destination->sent_bytes += envelope.length;
    relayed_count(client, URDS_SEND_QUEUED, 1);
    relayed_count(client, URDS_SEND_BYTES, envelope.length);
    memcpy(record, &envelope, sizeof(envelope));
    if (envelope.length)
        memcpy(record + sizeof(envelope), data, envelope.length);
    relay_ring_commit(ring, size);
    wake_gateway(client);
    return 0;
}

int relayed_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
                 size_t length, unsigned flags)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    const struct relay_envelope envelope = {.length = (uint32_t)length};
    struct destination *destination;

    (void)flags; /* a gateway that is awake gets no doorbell, so URDS_MORE would save nothing */
    return relayed_prepare_send(client, to, envelope.length, false, &destination)
               ?: relayed_enqueue(client, destination, envelope, data);
}

/* The reserved bytes cannot lie in the ring, because messages to other peers may be sent first. */
int relayed_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                    void **data)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    struct destination *destination;

    client->reserved_for = NULL;
    if (!client->outgoing && !(client->outgoing = malloc(endpoint->ops->max_message)))
        return explain(-ENOMEM, "no memory for a reservation");

    int result = relayed_prepare_send(client, to, (uint32_t)length, false, &destination);

    if (result)
        return result;
    client->reserved_for = destination;
    client->reserved_length = (uint32_t)length;
    *data = client->outgoing;
    return 0;
}

int relayed_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    struct destination *destination = client->reserved_for;

    (void)flags;
    if (!destination || length > client->reserved_length)
        return backend_refuse_commit(length);
    client->reserved_for = NULL;
    return relayed_enqueue(client, destination, (struct relay_envelope){.length = (uint32_t)length},
                           client->outgoing);
}
