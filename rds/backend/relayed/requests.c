/* Requests through the gateway. A transfer's data waits in the stage while the gateway moves it. */
#include <errno.h>
#include <stdlib.h>

#include "rds/backend/relayed/client.h"
#include "rds/base/error.h"

/* A request whose notice the program has yet to read. */
struct errand {
    struct cds_list_head node; /* in the client's list once it has ended */
    struct urds_notice notice;
    struct span *span;
    uint32_t transfer, buffer_count;
    struct urds_buffer buffers[];
};

static struct staged_region *region_of(const struct urds_region *region)
{
    return (struct staged_region *)region;
}

static bool holds(const struct client *client, const struct urds_buffer *buffer)
{
    const struct staged_region *region = region_of(buffer->region);

    if (!region || region->client != client)
        return false;

    uintptr_t start = (uintptr_t)buffer->data - (uintptr_t)region->memory;

    return start <= region->length && buffer->length <= region->length - start;
}

/* Returns the length of the transfer. */
static int measure(const struct client *client, const struct urds_request *request)
{
    uint64_t length = 0;

    if (request->offer &&
        (region_of(request->offer)->client != client || !region_of(request->offer)->flags))
        return explain(-EINVAL, "only a region of this endpoint that grants access can be offered");
    for (uint32_t i = 0; request->transfer && i < request->buffer_count; i++) {
        if (!holds(client, &request->buffers[i]))
            return explain(-EFAULT, "buffer %u does not lie in a region of this endpoint", i);
        length += request->buffers[i].length;
    }
    if (length > KERNEL_MAX_MESSAGE)
        return explain(-EMSGSIZE, "a transfer of %llu bytes is above kernel RDS's limit of %u",
                       (unsigned long long)length, KERNEL_MAX_MESSAGE);
    return (int)length;
}

static void copy_buffers(const struct client *client, const struct errand *errand)
{
    uint8_t *staged = client->relay.bounce + errand->span->offset;

    for (const struct urds_buffer *buffer = errand->buffers;
         buffer < errand->buffers + errand->buffer_count; staged += buffer++->length) {
        if (errand->transfer == URDS_TRANSFER_READ)
            memcpy(buffer->data, staged, buffer->length);
        else
            memcpy(staged, buffer->data, buffer->length);
    }
}

static int begin_errand(struct client *client, const struct urds_request *request,
                        struct relay_envelope *envelope)
{
    uint32_t count = request->transfer ? request->buffer_count : 0;
    struct errand *errand = malloc(sizeof(*errand) + count * sizeof(errand->buffers[0]));

    if (!errand)
        return explain(-ENOMEM, "no memory for a request");
    *errand = (struct errand){
        .notice.token = request->token, .transfer = request->transfer, .buffer_count = count};
    if (count && !(errand->span = client_take_span(client, envelope->transfer_length))) {
        free(errand);
        return -ENOMEM;
    }
    for (uint32_t i = 0; i < count; i++) {
        errand->buffers[i] = request->buffers[i];
        region_of(request->buffers[i].region)->users++;
    }
    if (count)
        envelope->bounce_offset = errand->span->offset;
    if (count && request->transfer == URDS_TRANSFER_WRITE)
        copy_buffers(client, errand);
    while (client->errands[client->next_ticket])
        client->next_ticket = (client->next_ticket + 1) % RELAY_REQUEST_IDS;
    client->errands[client->next_ticket] = errand;
    client->errand_count++;
    envelope->request_id = client->next_ticket + 1;
    return 0;
}

int client_request(void *state, const struct urds_request *request)
{
    struct client *client = state;
    bool wants_notice = request->transfer || (request->flags & URDS_NOTIFY);
    struct relay_envelope envelope = {.length = (uint32_t)request->length};
    void *payload;
    int result = measure(client, request);

    if (result < 0)
        return result;
    if (request->transfer) {
        envelope.transfer = (uint8_t)request->transfer;
        envelope.silent = (request->flags & URDS_SILENT) != 0;
        envelope.transfer_length = (uint32_t)result;
        envelope.key = (uint32_t)request->cookie;
        envelope.remote_address = (request->cookie >> 32) + min_u64(request->offset, UINT32_MAX);
    }
    if ((result = client_reserve(client, &request->peer, request->length, &payload)))
        return result;
    if (wants_notice && client->errand_count == RELAY_REQUEST_IDS) {
        client_block(client, client->reserved_for, envelope.length);
        result = -EAGAIN;
    }
    if (!result && request->offer &&
        !(result = client_publish_region(region_of(request->offer), true)))
        envelope.cookie = client_region_cookie(region_of(request->offer));
    if (result || (wants_notice && (result = begin_errand(client, request, &envelope)))) {
        client->reserved_for = NULL;
        return result;
    }
    if (request->length)
        memcpy(payload, request->data, request->length);
    return client_commit(client, envelope);
}

static void end_errand(struct client *client, uint32_t index, enum urds_status status)
{
    struct errand *errand = client->errands[index];

    if (!errand)
        return;
    if (errand->transfer == URDS_TRANSFER_READ && status == URDS_STATUS_DONE)
        copy_buffers(client, errand);
    for (uint32_t i = 0; i < errand->buffer_count; i++)
        region_of(errand->buffers[i].region)->users--;
    client_give_span(client, errand->span);
    errand->notice.status = status;
    cds_list_add_tail(&errand->node, &client->ended);
    client->errands[index] = NULL;
}

void client_collect_notices(struct client *client)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_NOTICES];
    const struct relay_notice *notice;

    for (uint32_t left = client->errand_count;
         left && (notice = relay_ring_peek(ring, sizeof(*notice))); left--) {
        end_errand(client, (notice->request_id - 1) % RELAY_REQUEST_IDS, notice->status);
        relay_ring_consume(ring, sizeof(*notice));
    }
}

void client_drop_errands(struct client *client)
{
    for (uint32_t i = 0; client->errand_count && i < RELAY_REQUEST_IDS; i++)
        end_errand(client, (client->next_ticket + 1 + i) % RELAY_REQUEST_IDS, URDS_STATUS_DROPPED);
}

int client_next_notices(void *state, struct urds_notice *notices, unsigned count)
{
    struct client *client = state;
    struct errand *errand, *next;
    unsigned filled = 0;

    client_collect_notices(client);
    if (list_is_empty(&client->ended))
        return -EAGAIN;
    cds_list_for_each_entry_safe(errand, next, &client->ended, node) {
        if (filled == count)
            break;
        notices[filled++] = errand->notice;
        client->errand_count--;
        cds_list_del(&errand->node);
        free(errand);
    }
    return (int)filled;
}
