/* Turning a peer's waiting messages, acknowledgements and credits into frames. */
#pragma once

#include "rds/engine/engine.h"

/* Sends what the peer's credits and its link allow. */
void transmit(struct peer *peer);
void transmit_due(struct engine *engine);
/* Has the peer acknowledge all that is queued as soon as it has it. */
void transmit_ask_for_ack(struct peer *peer);

/* Sends at the next poll, by when a message may have carried the same news for free. */
static inline void transmit_soon(struct peer *peer)
{
    list_add_once(&peer->due, &peer->engine->due);
}

static inline void transmit_control_soon(struct peer *peer)
{
    peer->control_owed = true;
    transmit_soon(peer);
}

/* Every frame carries the acknowledgement and the new credits. */
ALWAYS_INLINE void stamp_header(const struct peer *peer, struct wire_header *header)
{
    header->ack = htobe64(peer->last_received);
    header->credits_granted = peer->grant;
}

ALWAYS_INLINE void note_stamp_sent(struct peer *peer)
{
    peer->ack_sent = peer->last_received;
    peer->grant = 0;
}
