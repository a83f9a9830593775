/* The sender's half of a rendezvous. docs/internals/protocol.md has the rules.
 *
 * A large message is queued in a block that the peer can reach, and a frame with no payload
 * announces it. Such a block belongs to one link, and is never used for another, so its key gives a
 * peer only its own messages. Whatever cannot be announced goes in frames, as does every replay. */
#pragma once

#include "rds/engine/engine.h"

/* Returns an empty block for a message of this length, or NULL if the message is to go in frames.
 */
struct queue_block *announce_take_block(struct peer *peer, size_t length);
/* If the next record to send can be announced, builds the frame for that and returns true. */
bool announce_next(struct peer *peer, struct wire_header *frame);
/* Revokes the keys of all the peer's blocks. Their messages will go in frames. The peer must not be
 * able to complete a READ that it has begun. */
void announce_revoke(struct peer *peer);
/* Sends new messages in frames for a while. */
void announce_pause(struct peer *peer);
/* Frees the spare blocks of a peer that has stopped needing them. */
void announce_sweep(struct peer *peer);
