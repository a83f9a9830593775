/* Requests that will end in a notice: transfers, and sends with URDS_NOTIFY.
 *
 * Every request has a record in the send queue. The record of a transfer, and every message behind
 * it, is held until the transfer has ended, though later transfers may start. So the owner of a
 * region never receives the message of a transfer that a new link might have to repeat. */
#pragma once

#include "rds/engine/region.h"

#define OPEN_REQUESTS 4096U /* per peer */
#define TRANSFER_WINDOW 64U /* begun on a link and not ended */

/* A request moves from one of its peer's lists to the engine's notices, and then to the engine's
 * spare_requests. */
struct request {
    struct cds_list_head node;
    uint64_t sequence, token;
    enum urds_status status;
    uint8_t *record;
    struct transfer transfer;
    uint32_t capacity;            /* of both arrays */
    struct urds_region **regions; /* the region of each local buffer */
};

/* This is allocated at a peer's first request. */
struct requests {
    struct cds_list_head transfers, awaiting_ack; /* oldest first */
    struct request *unposted;                     /* the first transfer that is not fully posted */
    /* `posted` counts the transfers before that one, and `open` counts all requests. */
    uint32_t posted, open;
    /* The sequence numbers of the last transfer begun on this link, and of the last one queued. */
    uint64_t last_begun, last_transfer;
    bool sender_waits;
};

/* ---- submit.c ---- */

/* The caller has checked the flags and the counts. Fails through explain(), or with -EAGAIN. */
int request_submit(struct engine *engine, const struct urds_request *given);

/* ---- request.c ---- */

/* Returns a request with room for this many local buffers, or NULL if out of memory. */
struct request *request_take(struct engine *engine, uint32_t sges);
void request_give(struct engine *engine, struct request *request);
/* Ends a transfer, and allows its record to be sent. */
void request_end_transfer(struct peer *peer, struct request *request, enum urds_status status);
/* Ends the requests whose message has been acknowledged. */
void requests_note_ack(struct peer *peer);
/* Ends the requests with a sequence number above `after` and up to `last`, whose records are about
 * to be discarded. None of them may have a transfer on a working link. */
void requests_discard(struct peer *peer, uint64_t after, uint64_t last, enum urds_status status);
/* The link has closed. Every transfer that has not ended will start again on the next one. */
void requests_rewind(struct peer *peer);
/* The whole of requests->unposted has now been posted. */
void requests_note_posted(struct requests *requests);
unsigned requests_read_notices(struct engine *engine, struct urds_notice *notices, unsigned count);
/* Frees all notices and spare requests. The engine must have no peers left. */
void requests_destroy(struct engine *engine);

/* Returns the last message that can no longer be cancelled. */
static inline uint64_t requests_last_begun(const struct peer *peer)
{
    return peer->requests ? max_u64(peer->started, peer->requests->last_begun) : peer->started;
}

/* Returns the last message that must not go to a restarted peer. It may have arrived already, or
 * its key may now refer to other memory. */
static inline uint64_t requests_last_tied_to_session(const struct peer *peer)
{
    return peer->requests ? max_u64(peer->started, peer->requests->last_transfer) : peer->started;
}

static inline struct request *request_oldest_transfer(const struct requests *requests)
{
    return cds_list_entry(requests->transfers.next, struct request, node);
}
