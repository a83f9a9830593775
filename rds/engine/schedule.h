/* Calls that only mark a peer as needing attention. The engine acts on the mark at its next poll or
 * run, so any file may make these calls at any time. link_failed, which transport.h declares, is
 * one of them. */
#pragma once

#include "rds/engine/engine.h"

/* Sends at the next poll. By then, a message may have carried the acknowledgement and credits
 * anyway. */
static inline void transmit_soon(struct peer *peer)
{
    list_add_once(&peer->due, &peer->engine->due);
}

static inline void transmit_control_soon(struct peer *peer)
{
    peer->control_owed = true;
    transmit_soon(peer);
}

/* Asks the peer to acknowledge everything that is queued now, as soon as it has received it. */
void transmit_ask_for_ack(struct peer *peer);

/* Enables or disables the receive fast path for a peer, after a change in its state. */
void receive_update_plain(struct peer *peer);
/* Ignores all further frames on the peer's current link. */
void receive_stop(struct peer *peer);
/* Fails the link of a peer that broke the protocol, and ignores the rest of its frames. */
COLD void receive_reject(struct peer *peer, const char *violation);
