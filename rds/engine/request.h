/* Requests that will end in a notice.
 *
 * Every request has a record in the outbox. One with a transfer is held there, and the messages
 * behind it too, until the transfer has ended, while later transfers go ahead. So the owner of a
 * region never hears of a transfer that a new link might have to repeat. */
#pragma once

#include "rds/engine/region.h"

#define OPEN_REQUESTS 4096U /* per peer */
#define TRANSFER_WINDOW 64U /* begun on a link and not ended */

/* It moves from a peer's list to the engine's notices, and then to its spares. */
struct request {
    struct cds_list_head node;
    uint64_t sequence, token;
    enum urds_status status;
    uint8_t *record;
    struct transfer transfer;
    uint32_t capacity;            /* of both arrays */
    struct urds_region **regions; /* of each piece */
};

/* A peer has these from its first request on. */
struct requests {
    struct cds_list_head transfers, awaiting_ack; /* oldest first */
    struct request *unposted;                     /* the first transfer that has not wholly left */
    uint32_t posted, open;                        /* transfers before that one; all requests */
    uint64_t last_begun, last_transfer;           /* sequences; the first is of this link */
    bool sender_waits;
};

/* ---- submit.c ---- */

/* What must hold of a request on any endpoint. The caller of request_submit has checked it. */
int request_check(const struct urds_request *given);
/* Fails through explain(), or with -EAGAIN. */
int request_submit(struct engine *engine, const struct urds_request *given);

/* ---- request.c ---- */

/* A request with room for so many pieces, or NULL. */
struct request *request_take(struct engine *engine, uint32_t pieces);
void request_give(struct engine *engine, struct request *request);
/* Ends a transfer and lets its record go. */
void request_end_transfer(struct peer *peer, struct request *request, enum urds_status status);
/* Ends those whose message has been acknowledged. */
void requests_note_ack(struct peer *peer);
/* Ends those with a sequence above the first and up to the second, whose records are about to be
 * discarded. None has a transfer on a working link. */
void requests_discard(struct peer *peer, uint64_t after, uint64_t last, enum urds_status status);
/* The link is closed: every transfer that has not ended begins again on the next. */
void requests_rewind(struct peer *peer);
/* Starts what transfers it can. False if the link had no room. */
bool requests_post(struct peer *peer);
unsigned requests_read_notices(struct engine *engine, struct urds_notice *notices, unsigned count);
/* The engine has no peers left. */
void requests_destroy(struct engine *engine);

/* The last message that a cancel must leave alone. */
static inline uint64_t requests_last_begun(const struct peer *peer)
{
    return peer->requests ? max_u64(peer->started, peer->requests->last_begun) : peer->started;
}

/* The last message that must not go to a restarted peer, where a key may mean other memory. */
static inline uint64_t requests_last_bound(const struct peer *peer)
{
    return peer->requests ? max_u64(peer->started, peer->requests->last_transfer) : peer->started;
}

static inline struct request *request_oldest_transfer(const struct requests *requests)
{
    return cds_list_entry(requests->transfers.next, struct request, node);
}
