#include "rds/engine/request.h"

#include <assert.h>
#include <stdlib.h>

#include "rds/engine/schedule.h"
#include "rds/engine/send_queue.h"

static struct request *request_at(struct cds_list_head *node)
{
    return cds_list_entry(node, struct request, node);
}

/* The two arrays follow the request. */
struct request *request_take(struct engine *engine, uint32_t sges)
{
    struct request *request = NULL;

    if (!cds_list_empty(&engine->spare_requests))
        request = request_at(list_pop(&engine->spare_requests));
    if (request && request->capacity >= sges)
        return request;
    free(request);
    request = malloc(sizeof(*request) + sges * (sizeof(struct sge) + sizeof(void *)));
    if (!request)
        return NULL;
    request->capacity = sges;
    request->transfer.sges = (struct sge *)(request + 1);
    request->regions = (struct urds_region **)(request->transfer.sges + sges);
    return request;
}

void request_give(struct engine *engine, struct request *request)
{
    cds_list_add(&request->node, &engine->spare_requests);
}

/* The request itself becomes the notice, so a notice can never be lost for lack of memory. */
static void complete_request(struct peer *peer, struct request *request, enum urds_status status)
{
    struct engine *engine = peer->engine;
    struct requests *requests = peer->requests;

    assert(requests->open && engine->open_requests);
    for (uint32_t i = 0; i < request->transfer.sge_count; i++)
        request->regions[i]->users--;
    request->status = status;
    cds_list_del(&request->node);
    cds_list_add_tail(&request->node, &engine->notices);
    requests->open--;
    engine->open_requests--;
    engine->writable |= requests->sender_waits;
    requests->sender_waits = false;
    peer->awaits_ack = !cds_list_empty(&requests->awaiting_ack);
}

static void step_past_unposted(struct requests *requests)
{
    struct cds_list_head *next = requests->unposted->node.next;

    requests->unposted = next == &requests->transfers ? NULL : request_at(next);
}

void requests_note_posted(struct requests *requests)
{
    step_past_unposted(requests);
    requests->posted++;
}

void request_end_transfer(struct peer *peer, struct request *request, enum urds_status status)
{
    struct wire_header *header = (struct wire_header *)request->record;

    if (request == peer->requests->unposted)
        step_past_unposted(peer->requests);
    else
        peer->requests->posted--;
    header->flags &= (uint8_t)~RECORD_HELD;
    if (status != URDS_STATUS_DONE)
        extension_write(header, (struct extension){.kind = EXTENSION_VOID});
    complete_request(peer, request, status);
    /* This is progress, so restart the give-up time, even if a refusal is about to break the
     * link. */
    peer->failing_since = peer->engine->now;
    peer->failures = 0;
    transmit_soon(peer);
}

void transfer_ended(struct link *link, enum urds_status status)
{
    request_end_transfer(link->peer, request_oldest_transfer(link->peer->requests), status);
}

void requests_note_ack(struct peer *peer)
{
    while (peer->awaits_ack) {
        struct request *oldest = request_at(peer->requests->awaiting_ack.next);

        if (oldest->sequence > peer->acked)
            return;
        complete_request(peer, oldest, URDS_STATUS_DONE);
    }
}

static void discard_from(struct peer *peer, struct cds_list_head *list, uint64_t after,
                         uint64_t last, enum urds_status status)
{
    struct request *request, *next;

    cds_list_for_each_entry_safe(request, next, list, node) {
        if (request->sequence <= after || request->sequence > last)
            continue;
        if (request == peer->requests->unposted)
            step_past_unposted(peer->requests);
        complete_request(peer, request, status);
    }
}

void requests_discard(struct peer *peer, uint64_t after, uint64_t last, enum urds_status status)
{
    struct requests *requests = peer->requests;

    if (!requests)
        return;
    discard_from(peer, &requests->transfers, after, last, status);
    discard_from(peer, &requests->awaiting_ack, after, last, status);
    if (requests->last_transfer <= last)
        requests->last_transfer = min_u64(requests->last_transfer, after);
}

void requests_rewind(struct peer *peer)
{
    struct requests *requests = peer->requests;
    struct request *request;

    if (!requests)
        return;
    cds_list_for_each_entry(request, &requests->transfers, node)
        request->transfer.sges_done = request->transfer.sge_offset = request->transfer.done = 0;
    requests->unposted =
        cds_list_empty(&requests->transfers) ? NULL : request_oldest_transfer(requests);
    requests->posted = 0;
    requests->last_begun = 0;
}

unsigned requests_read_notices(struct engine *engine, struct urds_notice *notices, unsigned count)
{
    unsigned filled = 0;

    while (filled < count && !cds_list_empty(&engine->notices)) {
        struct request *request = request_at(list_pop(&engine->notices));

        notices[filled++] =
            (struct urds_notice){.token = request->token, .status = request->status};
        request_give(engine, request);
    }
    return filled;
}

void requests_destroy(struct engine *engine)
{
    struct request *request, *next;

    cds_list_splice(&engine->notices, &engine->spare_requests);
    cds_list_for_each_entry_safe(request, next, &engine->spare_requests, node)
        free(request);
}
