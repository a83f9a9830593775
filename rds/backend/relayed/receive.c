/* Receiving on a relayed endpoint: reading messages from the incoming ring. */
#include "rds/backend/relayed/endpoint.h"

/* While the endpoint's port is congested, the gateway asks to be woken once we have read up to a
 * low-water mark, so that it can tell the kernels to send again. */
void relayed_release(struct urds_endpoint *endpoint)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    struct relay_ring *ring = &client->relay.rings[RELAY_INCOMING];
    _Atomic uint64_t *low_water = &client->relay.control->low_water;

    if (!client->borrowed_size)
        return;
    relay_ring_consume(ring, client->borrowed_size);
    client->borrowed_size = 0;

    uint64_t mark = atomic_load(low_water);

    if (mark && ring->position >= mark && atomic_exchange(low_water, 0) &&
        relayed_is_attached(client))
        relay_send_doorbell(client->socket.fd);
}

bool relayed_is_readable(struct relayed_endpoint *client)
{
    return relay_ring_peek(&client->relay.rings[RELAY_INCOMING],
                           align8(client->borrowed_size) + sizeof(struct relay_envelope));
}

static void note_received(struct relayed_endpoint *client, const struct relay_envelope *envelope)
{
    struct destination *known = destination_find(client, &envelope->peer);

    relayed_collect_notices(client); /* the message may refer to a READ of ours that has ended */
    if (envelope->key)
        relayed_key_used(client, envelope->key);
    if (known) {
        known->received++;
        known->received_bytes += envelope->length;
    }
    client->received_cookie = envelope->cookie;
}

static ssize_t borrow(struct relayed_endpoint *client, struct urds_addr *from, size_t room,
                      const void **data)
{
    struct relay_envelope envelope;
    const uint8_t *payload;

    relayed_release(&client->base);
    relayed_poll_gateway(client);

    int result = relay_peek(&client->relay.rings[RELAY_INCOMING], &envelope, &payload);

    if (result)
        return result == -EAGAIN ? result : explain(result, "the gateway wrote a malformed record");
    if (envelope.length > room)
        return refuse_short_buffer(envelope.length, room);
    note_received(client, &envelope);
    if (from)
        *from = envelope.peer;
    client->borrowed_size = relay_record_size(envelope.length);
    *data = payload;
    return envelope.length;
}

ssize_t relayed_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data)
{
    return borrow(relayed_of(endpoint), from, SIZE_MAX, data);
}

ssize_t relayed_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                     size_t room)
{
    const void *payload = NULL;
    ssize_t length = borrow(relayed_of(endpoint), from, room, &payload);

    if (length > 0 && payload)
        memcpy(data, payload, (size_t)length);
    relayed_release(endpoint);
    return length;
}
