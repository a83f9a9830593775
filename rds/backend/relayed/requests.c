/* Requests on a relayed endpoint. A transfer's data passes through a bounce buffer in the shared
 * memory, because the gateway cannot reach the program's own buffers. */
#include <assert.h>

#include "rds/backend/relayed/endpoint.h"

/* Gathers a WRITE's data into the bounce buffer, or scatters a READ's data from it. */
static void copy_buffers(const struct relayed_endpoint *client, const struct request_slot *slot)
{
    const struct pending_request *pending = slot->pending;
    uint8_t *bounced = client->relay.bounce + slot->bounce->offset;

    for (uint32_t i = 0; i < pending->buffer_count; bounced += pending->buffers[i++].length) {
        const struct urds_buffer *buffer = &pending->buffers[i];

        if (pending->transfer == URDS_TRANSFER_READ)
            memcpy(buffer->data, bounced, buffer->length);
        else
            memcpy(bounced, buffer->data, buffer->length);
    }
}

/* Sets the envelope's request id, and its bounce buffer if it has a transfer. */
static int open_request(struct relayed_endpoint *client, const struct urds_request *request,
                        struct relay_envelope *envelope)
{
    assert(client->requests.open_count < RELAY_REQUEST_IDS);
    while (client->request_slots[client->next_request_slot].pending)
        client->next_request_slot = (client->next_request_slot + 1) % RELAY_REQUEST_IDS;

    struct request_slot *slot = &client->request_slots[client->next_request_slot];

    slot->bounce = NULL;
    if (request->transfer && !(slot->bounce = bounce_alloc(client, envelope->transfer_length)))
        return -ENOMEM;
    slot->pending = request_queue_add(&client->requests, request);
    if (!slot->pending) {
        bounce_free(client, slot->bounce);
        return -ENOMEM;
    }
    if (slot->bounce)
        envelope->bounce_offset = slot->bounce->offset;
    if (slot->bounce && request->transfer == URDS_TRANSFER_WRITE)
        copy_buffers(client, slot);
    envelope->request_id = client->next_request_slot + 1;
    return 0;
}

static struct relay_envelope envelope_for(const struct urds_request *request,
                                          uint32_t transfer_length)
{
    struct relay_envelope envelope = {.length = (uint32_t)request->length};

    if (request->transfer) {
        envelope.transfer = (uint8_t)request->transfer;
        envelope.silent = (request->flags & URDS_SILENT) != 0;
        envelope.transfer_length = transfer_length;
        envelope.key = (uint32_t)request->cookie;
        envelope.remote_address = (request->cookie >> 32) + min_u64(request->offset, UINT32_MAX);
    }
    return envelope;
}

int relayed_send_request(struct urds_endpoint *endpoint, const struct urds_request *request)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    struct relayed_region *offer = (struct relayed_region *)request->offer;
    bool wants_notice = request->transfer || (request->flags & URDS_NOTIFY);
    struct destination *destination;
    int result = backend_check_regions(endpoint, request);

    if (result < 0)
        return result;
    if (request->transfer && IN6_ARE_ADDR_EQUAL(&request->peer.ip, &endpoint->attr.local.ip))
        return explain(-EOPNOTSUPP, "a gateway cannot READ or WRITE at the endpoint's own address; "
                                    "send the data as a message");

    struct relay_envelope envelope = envelope_for(request, (uint32_t)result);

    if ((result = relayed_prepare_send(client, &request->peer, envelope.length, wants_notice,
                                       &destination)) ||
        (offer && (result = relayed_offer_region(client, offer))) ||
        (wants_notice && (result = open_request(client, request, &envelope))))
        return result;
    envelope.cookie = offer ? relayed_cookie(offer) : 0;
    return relayed_enqueue(client, destination, envelope, request->data);
}

static void end_request(struct relayed_endpoint *client, uint32_t index, enum urds_status status)
{
    struct request_slot *slot = &client->request_slots[index % RELAY_REQUEST_IDS];

    if (!slot->pending)
        return;
    if (slot->pending->transfer == URDS_TRANSFER_READ && status == URDS_STATUS_DONE)
        copy_buffers(client, slot);
    bounce_free(client, slot->bounce);
    request_queue_end(&client->requests, slot->pending, status);
    slot->pending = NULL;
}

void relayed_collect_notices(struct relayed_endpoint *client)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_NOTICES];
    const struct relay_notice *notice;

    for (uint32_t left = client->requests.open_count;
         left && (notice = relay_ring_peek(ring, sizeof(*notice))); left--) {
        end_request(client, notice->request_id - 1, notice->status);
        relay_ring_consume(ring, sizeof(*notice));
    }
}

/* Slots are taken in rotation, so the oldest request follows the slot that was taken last. */
void relayed_drop_requests(struct relayed_endpoint *client)
{
    for (uint32_t i = 1; client->requests.open_count && i <= RELAY_REQUEST_IDS; i++)
        end_request(client, client->next_request_slot + i, URDS_STATUS_DROPPED);
    assert(!client->requests.open_count);
}

int relayed_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices,
                         unsigned count)
{
    struct relayed_endpoint *client = relayed_of(endpoint);

    relayed_poll_gateway(client);
    relayed_collect_notices(client);
    return request_queue_read_notices(&client->requests, notices, count);
}
