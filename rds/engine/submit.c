/* Checking and accepting an extended send. */
#include <stdlib.h>

#include "rds/base/error.h"
#include "rds/engine/copy.h"
#include "rds/engine/receive.h"
#include "rds/engine/request.h"
#include "rds/engine/send.h"

static bool lies_in_its_region(const struct engine *engine, const struct urds_buffer *buffer)
{
    if (!buffer->region || buffer->region->engine != engine)
        return false;

    const struct registration *whole = &buffer->region->shared;
    uintptr_t offset = (uintptr_t)buffer->data - (uintptr_t)whole->memory;

    return offset <= whole->length && buffer->length <= whole->length - offset;
}

static int add_sge(struct request *request, const struct urds_buffer *buffer)
{
    struct transfer *transfer = &request->transfer;
    struct registration *registration = region_for_buffers(buffer->region);

    if (buffer->length > URDS_MAX_TRANSFER - transfer->length)
        return explain(-EMSGSIZE, "a transfer is above the limit of %u bytes; split it",
                       URDS_MAX_TRANSFER);
    request->regions[transfer->sge_count] = buffer->region;
    transfer->sges[transfer->sge_count++] = (struct sge){
        .registration = registration, .data = buffer->data, .length = (uint32_t)buffer->length};
    transfer->length += (uint32_t)buffer->length;

    /* While the device is missing, the request waits as a message would. */
    int result = region_register_memory(buffer->region->engine, registration);

    return result == -ENETDOWN ? 0 : result;
}

static int read_transfer(const struct engine *engine, const struct urds_request *given,
                         struct request *request)
{
    struct transfer *transfer = &request->transfer;

    *transfer = (struct transfer){
        .writes = given->transfer == URDS_TRANSFER_WRITE,
        .key = (uint32_t)given->cookie,
        /* No region is longer than this limit, which keeps the sum from wrapping around to a valid
         * address. */
        .address = (given->cookie >> 32) + min_u64(given->offset, UINT32_MAX),
        .sges = transfer->sges,
    };
    if (!given->transfer)
        return 0;
    for (uint32_t i = 0; i < given->buffer_count; i++) {
        const struct urds_buffer *buffer = &given->buffers[i];

        if (!lies_in_its_region(engine, buffer))
            return explain(-EFAULT, "buffer %u does not lie in a region of this endpoint", i);

        int result = buffer->length ? add_sge(request, buffer) : 0;

        if (result)
            return result;
    }
    return 0;
}

static int make_room_for_request(struct peer *peer)
{
    if (!peer->requests) {
        peer->requests = calloc(1, sizeof(*peer->requests));
        if (!peer->requests)
            return explain(-ENOMEM, "no memory to queue a request");
        CDS_INIT_LIST_HEAD(&peer->requests->transfers);
        CDS_INIT_LIST_HEAD(&peer->requests->awaiting_ack);
    }
    if (peer->requests->open < OPEN_REQUESTS)
        return 0;
    peer->requests->sender_waits = true;
    peer->engine->counters[URDS_SEND_QUEUE_FULL]++;
    receive_drain(peer->engine, 1);
    return -EAGAIN;
}

/* Returns the record, which has not been sent yet. */
static uint8_t *queue_message(struct peer *peer, const struct urds_request *given)
{
    uint8_t *record = peer->send_queue.tail;
    struct wire_header *header = (struct wire_header *)record;

    if (given->length)
        memcpy(send_payload(peer), given->data, given->length);
    send_commit(peer->engine, peer, (uint32_t)given->length, URDS_MORE);
    if (given->transfer || given->offer)
        extension_write(header,
                        (struct extension){
                            .kind = given->flags & URDS_SILENT ? EXTENSION_VOID : EXTENSION_MESSAGE,
                            .key = given->transfer ? (uint32_t)given->cookie : 0,
                            .address = given->offer ? region_cookie(given->offer) : 0,
                        });
    if (given->transfer)
        header->flags |= RECORD_HELD;
    else if (given->flags & URDS_NOTIFY)
        header->flags |= WIRE_ACK_REQUIRED;
    return record;
}

static void queue_request(struct peer *peer, struct request *request)
{
    struct requests *requests = peer->requests;

    request->sequence = peer->last_queued;
    requests->open++;
    peer->engine->open_requests++;
    if (!request->transfer.length) {
        cds_list_add_tail(&request->node, &requests->awaiting_ack);
        peer->awaits_ack = true;
        return;
    }
    for (uint32_t i = 0; i < request->transfer.sge_count; i++)
        request->regions[i]->users++;
    cds_list_add_tail(&request->node, &requests->transfers);
    requests->last_transfer = request->sequence;
    if (!requests->unposted)
        requests->unposted = request;
    if (peer->is_self)
        request_end_transfer(peer, request, copy_locally(peer->engine, &request->transfer));
}

/* request is NULL if no notice is wanted. */
static int accept_send(struct engine *engine, const struct urds_request *given,
                       struct request *request)
{
    struct peer *peer;
    int result = request ? read_transfer(engine, given, request) : 0;

    if (result || (result = send_prepare(engine, &given->peer, given->length, &peer)) ||
        (request && (result = make_room_for_request(peer))) ||
        (given->offer && (result = region_renew(given->offer))))
        return result;

    uint8_t *record = queue_message(peer, given);

    if (request) {
        request->record = record;
        request->token = given->token;
        queue_request(peer, request);
    }
    if (!(given->flags & URDS_MORE))
        send_held_messages(engine);
    return 0;
}

int request_submit(struct engine *engine, const struct urds_request *given)
{
    if (given->offer && (given->offer->engine != engine || !given->offer->shared.access))
        return explain(-EINVAL, "an offered region must be this endpoint's, and registered with "
                                "URDS_REGION_READ or URDS_REGION_WRITE");
    if (!given->transfer && !(given->flags & URDS_NOTIFY))
        return accept_send(engine, given, NULL);

    struct request *request = request_take(engine, given->transfer ? given->buffer_count : 0);

    if (!request)
        return explain(-ENOMEM, "no memory to queue a request");

    int result = accept_send(engine, given, request);

    if (result)
        request_give(engine, request);
    return result;
}
