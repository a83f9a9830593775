#include "rds/engine/send.h"

#include <errno.h>

#include "rds/base/error.h"
#include "rds/engine/receive.h"
#include "rds/engine/request.h"
#include "rds/engine/session.h"

#define POLLS_FOR_ROOM 4

static int find_or_add_peer(struct engine *engine, const struct urds_addr *to, struct peer **found)
{
    struct urds_addr key = peer_key(engine, to);

    *found = peer_find(engine, &key);
    return *found ? 0 : session_add_peer(engine, &key, found);
}

int send_prepare_slowly(struct engine *engine, const struct urds_addr *to, size_t length,
                        struct peer **found)
{
    if (length > URDS_MAX_MESSAGE)
        return explain(-EMSGSIZE, "a message of %zu bytes is above the limit of %u; split it",
                       length, URDS_MAX_MESSAGE);

    int result = find_or_add_peer(engine, to, found);

    if (result || chain_has_room(&(*found)->send_queue, record_size(length)))
        return result;
    /* Acknowledgements may be waiting behind messages that the program has not asked for. */
    if ((*found)->writer_blocked)
        receive_drain(engine, POLLS_FOR_ROOM);
    return send_queue_grow(*found, length);
}

void send_defer(struct peer *peer, uint8_t *record, unsigned flags)
{
    if (!peer->unsent.at)
        peer->unsent = (struct chain_cursor){.at = record, .block = peer->send_queue.last};
    if (flags & URDS_MORE) {
        transmit_soon(peer);
        return;
    }
    transmit(peer);
    /* A program that only sends never polls, so look for new credits and room here. */
    if (peer->unsent.at)
        receive_peek(peer->engine);
}

void send_held_messages(struct engine *engine)
{
    struct cds_list_head *first = engine->due.next;

    if (first == &engine->due)
        return;
    transmit_due(engine);
    if (cds_list_entry(first, struct peer, due)->unsent.at)
        receive_peek(engine);
}

/* A message that has started on a working link must stay. The device may still be reading it, and
 * the peer may hold its first fragments. */
uint64_t send_cancel(struct peer *peer)
{
    if (peer_is_linked(peer)) {
        uint64_t kept = requests_last_begun(peer);

        requests_discard(peer, kept, peer->last_queued, URDS_STATUS_CANCELLED);
        return send_queue_truncate(peer, kept);
    }

    struct send_queue_summary summary = send_queue_summary(peer, peer->last_queued);

    requests_discard(peer, peer->acked, peer->last_queued, URDS_STATUS_CANCELLED);
    send_queue_discard(peer, peer->last_queued);
    return summary.started + summary.unstarted;
}
